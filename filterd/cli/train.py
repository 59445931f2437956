"""filterd train"""

import argparse
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from filterd import corpus
from filterd.app import ADMINISTRATOR, App, Pass, Result
from filterd.app.imports import Import, Taught
from filterd.cli import common, mailboxes, progress, sources
from filterd.config import Config, values
from filterd.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    mailboxes.add_arguments(parser)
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
        help="unsorted ham and spam: guess its labels, and learn the surest",
    )
    parser.add_argument("--max-age", metavar="AGE", help="leave out mail older than this, such as 180d")
    parser.add_argument("--dry-run", action="store_true", help="count what would be learned, and stop")
    parser.add_argument(
        "--user", metavar=common.USER, help="teach as this user or domain, not as the administrator"
    )
    parser.add_argument("--id", nargs="+", action="extend", help="reverse the verdict with this X-Filterd-Id")
    parser.add_argument(
        "--as", dest="label", metavar="CLASS", help="with --id: teach this class, whatever the verdict"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    if args.id:
        return _correct(args, config)
    if args.label:
        raise InputError("--as goes with --id")
    if mailboxes.are_named(args):
        return _from_mailboxes(args, mailboxes.chosen(args, config))
    found = _labelled(args, config)
    items = _recent(found.items, args.max_age)
    config.check_labels(str(item.label) for item in items)
    if args.unlabelled:
        _guess(args, config, items, found)
    elif not items:
        raise InputError("found no message to learn")
    elif args.dry_run:
        print(f"would learn {_tally(str(item.label) for item in items)}")
    else:
        with common.app(config) as app:
            _teach(app, app.imports.start(ADMINISTRATOR, args.user), _read(app, items, found))
    if found.problems:
        common.say(f"{common.plural(found.problems, 'file')} could not be read")
    return 1 if found.problems else 0


def _from_mailboxes(args: argparse.Namespace, config: Config) -> int:
    if sources.paths(args) or args.classes or args.unlabelled:
        raise InputError("--maildirs and --imap go with no other mail; teach that in a run of its own")
    run, since = Pass(args.dry_run, common.say), _oldest(args.max_age) if args.max_age else 0
    with common.app(config) as app:
        mail = app.sync.sorted_mail(ADMINISTRATOR, run, since, mailboxes.bar)
        if not (first := next(mail, None)):
            raise InputError("found no message to learn: none is in Junk, and none has been read and kept")
        mail = chain([first], mail)
        if args.dry_run:
            print(f"would learn {_tally(label for label, _ in mail)}")
        else:
            _teach(app, app.imports.start(ADMINISTRATOR, args.user), app.imports.read(mail))
    return mailboxes.exit_status(run)


def _labelled(args: argparse.Namespace, config: Config) -> sources.Sources:
    named = [(label, path) for label, *paths in args.classes for path in paths]
    if any(len(words) < 2 for words in args.classes):
        raise InputError("--class takes a name and then the mail, as in `--class phishing ~/Maildir/.Phish`")
    config.check_labels(label for label, _ in named)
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


def _read(app: App, items: list[corpus.Item], found: sources.Sources) -> Iterator[Taught]:
    # A lesson's weight depends on what came before, so the classes must arrive mixed.
    shown = progress.bar(corpus.interleave(items), "Learning")
    mail = ((str(item.label), raw) for item, raw in common.readable(shown, found))
    return app.imports.read(mail)


def _guess(
    args: argparse.Namespace, config: Config, items: list[corpus.Item], found: sources.Sources
) -> None:
    if args.user:
        raise InputError("--unlabelled teaches the shared model, so it does not go with --user")
    mailbox = common.listed(args.unlabelled)
    found.problems += mailbox.problems
    if not (unlabelled := _recent(mailbox.items, args.max_age)):
        raise InputError("found no unlabelled message")
    with common.app(config) as app:
        labelled = list(_read(app, items, found))
        guesses = app.imports.guess(
            ADMINISTRATOR,
            labelled,
            (sample for _, sample in _read(app, unlabelled, found)),
            lambda rounds: progress.bar(rounds, "Guessing", " rounds"),
        )
        if guesses.lacks_spam:
            common.say("too little of the unlabelled mail looks like your spam, so nothing is guessed")
        if args.dry_run:
            for verb, taught in ("learn", labelled), ("guess", guesses.sure):
                print(f"would {verb} {_tally(label for label, _ in taught) or 'nothing'}")
            return
        _teach(app, app.imports.start(ADMINISTRATOR), labelled)
        _teach(app, app.imports.start_guesses(ADMINISTRATOR, guesses), guesses.sure, "guessed")
    print(f"left {common.plural(len(guesses.doubted), 'doubtful message')} unlabelled")


def _tally(labels: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {label}" for label, count in sorted(Counter(labels).items()))


def _teach(app: App, run: Import, taught: Iterable[Taught], learned: str = "learned") -> None:
    """Say what came of the import, even if it is cut short. Its ID comes first, in case it is killed."""
    common.say(f"starting; `filterd undo --import {run.id}` takes back what this import learns")
    try:
        run.learn(taught)
    finally:
        verbs = {
            Result.LEARNED: learned,
            Result.RELABELLED: "relabelled as",
            Result.UNCHANGED: "already knew",
        }
        for result, verb in verbs.items():
            counts = sorted((label, count) for (kind, label), count in run.results.items() if kind is result)
            if counts:
                print(
                    corpus.printable(f"{verb} {', '.join(f'{count:,} {label}' for label, count in counts)}")
                )
        if run.evicted:
            print(f"evicted {common.plural(run.evicted, 'old lesson')} to stay inside the budget")
        if any(result is not Result.UNCHANGED for result, _ in run.results):
            print(f"to take it back: filterd undo --import {run.id}")
    if app.has_model and not app.is_trained:
        common.say("the model is still untrained: it needs both ham and spam")


def _oldest(age: str) -> float:
    try:
        return time.time() - values.seconds(f"{age}d" if age.isdigit() else age)
    except ValueError as error:
        raise InputError(f"--max-age: {error}") from None


def _recent(items: list[corpus.Item], age: str | None) -> list[corpus.Item]:
    if not age or not items:
        return items
    oldest = _oldest(age)
    kept = [item for item in items if (item.time() or oldest) >= oldest]
    common.say(f"left out {common.plural(len(items) - len(kept), 'message')} older than {age}")
    return kept


def _correct(args: argparse.Namespace, config: Config) -> int:
    if sources.paths(args) or args.classes or args.unlabelled:
        raise InputError("--id takes no files; name the class with --as")
    with common.app(config) as app:
        taught = []
        for record_id in args.id:
            record = app.history.get(ADMINISTRATOR, record_id)
            label = args.label or ("ham" if record.verdict == "spam" else "spam")
            taught.append(app.imports.recorded(record, label))
            print(
                f"{record.id} was {record.verdict}; {'would teach' if args.dry_run else 'teaching'} it as {label}"
            )
        if not args.dry_run:
            _teach(app, app.imports.start(ADMINISTRATOR, args.user), taught)
    return 0
