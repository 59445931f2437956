"""filterd train"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from filterd import corpus
from filterd.app.engine import Engine
from filterd.cli import common, progress, sources
from filterd.config import Config, values
from filterd.errors import InputError
from filterd.learning.samples import Sample, in_bulk
from filterd.learning.teacher import ADMINISTRATOR, GUESSER, Reporter, Result, check_labels
from filterd.store.lessons import PAGE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    parser.add_argument(
        "--class",
        dest="classes",
        metavar=("NAME PATH", "PATH"),
        nargs="+",
        action="append",
        default=[],
        help="mail of a class that is named in the config, such as phishing",
    )
    parser.add_argument(
        "--unlabelled",
        metavar="PATH",
        nargs="+",
        action="extend",
        default=[],
        help="unsorted ham and spam: guess its labels, and learn the surest (needs the lab extra)",
    )
    parser.add_argument("--max-age", metavar="AGE", help="leave out mail older than this, such as 180d")
    parser.add_argument("--dry-run", action="store_true", help="count what would be learned, and stop")
    parser.add_argument("--user", metavar="ADDRESS", help="teach as this user, not as the administrator")
    parser.add_argument("--id", nargs="+", action="extend", help="reverse the verdict with this X-Filterd-Id")
    parser.add_argument(
        "--as", dest="label", metavar="CLASS", help="with --id: teach this class, whatever the verdict"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    if args.id:
        return _correct(args, config)
    if args.label:
        raise InputError("--as goes with --id")
    found = _labelled(args, config)
    items = _recent(found.items, args.max_age)
    check_labels((str(item.label) for item in items), config)
    if args.unlabelled:
        _guess(args, config, items, found)
    elif not items:
        raise InputError("found no message to learn")
    elif args.dry_run:
        print(f"would learn {_tally(str(item.label) for item in items)}")
    else:
        with common.engine(config) as engine:
            teach(engine, _read(engine, items, found), engine.reporter(args.user))
    if found.problems:
        common.say(f"{common.plural(found.problems, 'file')} could not be read")
    return 1 if found.problems else 0


def _labelled(args: argparse.Namespace, config: Config) -> sources.Sources:
    named = [(label, path) for label, *paths in args.classes for path in paths]
    if any(len(words) < 2 for words in args.classes):
        raise InputError("--class takes a name and then the mail, as in `--class phishing ~/Maildir/.Phish`")
    check_labels((label for label, _ in named), config)
    if [*sources.paths(args), *(path for _, path in named), *args.unlabelled].count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    found = sources.load(args) if sources.paths(args) or not (named or args.unlabelled) else sources.Sources()
    own: dict[Path, corpus.Item] = {}
    for label, path in named:
        for item in corpus.messages(path, label, problem=found.problem, note=found.note):
            if (other := own.setdefault(Path(item.name).resolve(), item)).label != label:
                raise InputError(f"{path} holds mail that is given both as {other.label} and as {label}")
    if own:  # A class's folder often lies inside the mailbox that is given as ham.
        found.items = [item for item in found.items if Path(item.name).resolve() not in own] + [*own.values()]
    return found


def _read(engine: Engine, items: list[corpus.Item], found: sources.Sources) -> Iterator[tuple[str, Sample]]:
    # A lesson's weight depends on what came before, so the classes must arrive mixed.
    shown = progress.bar(corpus.interleave(items), "Learning")
    mail = ((str(item.label), raw) for item, raw in common.readable(shown, found))
    return in_bulk(engine.tokenizer, engine.config.subject_tag, mail)


def _guess(
    args: argparse.Namespace, config: Config, items: list[corpus.Item], found: sources.Sources
) -> None:
    from filterd.lab import em

    if args.user:
        raise InputError("--unlabelled teaches the shared model, so it does not go with --user")
    mailbox = common.listed(args.unlabelled)
    found.problems += mailbox.problems
    if not (unlabelled := _recent(mailbox.items, args.max_age)):
        raise InputError("found no unlabelled message")
    with common.engine(config) as engine:
        labelled = list(_read(engine, items, found))
        guesser = em.Guesser(engine, labelled, (sample for _, sample in _read(engine, unlabelled, found)))
        if guesser.lacks_spam:
            common.say("too little of the unlabelled mail looks like your spam, so nothing is guessed")
        guesses = guesser.guess(lambda rounds: progress.bar(rounds, "Guessing", " rounds"))
        if args.dry_run:
            for verb, taught in ("learn", labelled), ("guess", guesses):
                print(f"would {verb} {_tally(label for label, _ in taught) or 'nothing'}")
            return
        teach(engine, labelled, ADMINISTRATOR)
        # An earlier run may have guessed at a message that this one doubts.
        doubted = list({one.identity for one in guesser.samples} - {one.identity for _, one in guesses})
        for at in range(0, len(doubted), PAGE):
            engine.teacher.forget(doubted[at : at + PAGE], GUESSER)
        teach(engine, guesses, GUESSER)
    print(f"left {common.plural(len(doubted), 'doubtful message')} unlabelled")
    if guesses:
        common.say(
            "some guesses will be wrong: look at what is tagged before you reject or discard any of it"
        )


def _tally(labels: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {label}" for label, count in sorted(Counter(labels).items()))


def teach(engine: Engine, taught: Iterable[tuple[str, Sample]], reporter: Reporter) -> None:
    """Store the lessons as one import, and say what came of it, even if it is cut short."""
    batch = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    results: Counter[tuple[Result, str]] = Counter()
    taught, engine.writer.evicted = iter(taught), 0
    try:
        while page := list(islice(taught, PAGE)):
            results.update(
                zip(engine.teacher.learn(page, reporter, batch), (label for label, _ in page), strict=True)
            )
            engine.writer.fold_if_due(engine.writer.head, bulk=True)
    finally:
        for result, verb in (
            (Result.LEARNED, "guessed" if reporter is GUESSER else "learned"),
            (Result.RELABELLED, "relabelled as"),
            (Result.UNCHANGED, "already knew"),
        ):
            if parts := [
                f"{count:,} {label}" for (kind, label), count in sorted(results.items()) if kind is result
            ]:
                print(corpus.printable(f"{verb} {', '.join(parts)}"))
        if engine.writer.evicted:
            print(f"evicted {common.plural(engine.writer.evicted, 'old lesson')} to stay inside the budget")
        if any(result is not Result.UNCHANGED for result, _ in results):
            print(f"to take it back: filterd undo --import {batch}")
    if not engine.local.model.trained:
        common.say("the model is still untrained: it needs both ham and spam")


def _recent(items: list[corpus.Item], age: str | None) -> list[corpus.Item]:
    if not age or not items:
        return items
    try:
        oldest = time.time() - values.seconds(f"{age}d" if age.isdigit() else age)
    except ValueError as error:
        raise InputError(f"--max-age: {error}") from None
    kept = [item for item in items if (item.time() or oldest) >= oldest]
    common.say(f"left out {common.plural(len(items) - len(kept), 'message')} older than {age}")
    return kept


def _correct(args: argparse.Namespace, config: Config) -> int:
    if sources.paths(args) or args.classes or args.unlabelled:
        raise InputError("--id takes no files; name the class with --as")
    with common.engine(config) as engine:
        taught = []
        for record_id in args.id:
            record, features = common.record(engine.db, record_id)
            label = args.label or ("ham" if record["verdict"] == "spam" else "spam")
            print(
                f"{record['id']} was {record['verdict']}; {'would teach' if args.dry_run else 'teaching'} it as {label}"
            )
            taught.append((label, Sample(record["identity"], features)))
        if not args.dry_run:
            teach(engine, taught, engine.reporter(args.user))
    return 0
