"""filterd train"""

import argparse
import os
import time
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from tqdm import tqdm

from filterd import corpus
from filterd.cli import common, sources
from filterd.config import Config, values
from filterd.engine.engine import Engine
from filterd.engine.teacher import Reporter, Result, Sample, check_labels
from filterd.errors import InputError
from filterd.store.lessons import PAGE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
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
    found = sources.load(args)
    items = _recent(found.items, args.max_age) if args.max_age else found.items
    counts = Counter(str(item.label) for item in items)
    check_labels(counts, config)
    if not items:
        raise InputError("found no message to learn")
    if args.dry_run:
        print("would learn " + ", ".join(f"{count:,} {label}" for label, count in sorted(counts.items())))
        return 1 if found.problems else 0

    with common.engine(config) as engine:
        # A lesson's weight depends on what came before, so the classes must arrive mixed.
        progress = tqdm(corpus.interleave(items), unit=" messages", disable=None, leave=False)
        taught = ((str(item.label), engine.sample(raw)) for item, raw in common.readable(progress, found))
        teach(engine, taught, engine.reporter(args.user))
    if found.problems:
        common.say(f"{common.plural(found.problems, 'file')} could not be read")
    return 1 if found.problems else 0


def teach(engine: Engine, taught: Iterable[tuple[str, Sample]], reporter: Reporter) -> None:
    """Store the lessons as one import, and say what came of it, even if it is cut short."""
    batch = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
    results: Counter[tuple[Result, str]] = Counter()
    taught = iter(taught)
    try:
        while page := list(islice(taught, PAGE)):
            results.update(
                zip(engine.teacher.learn(page, reporter, batch), (label for label, _ in page), strict=True)
            )
            engine.writer.fold_if_due(engine.writer.head, bulk=True)
    finally:
        for result, verb in (
            (Result.LEARNED, "learned"),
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
    if not engine.copy.model.trained:
        common.say("the model is still untrained: it needs both ham and spam")


def _recent(items: list[corpus.Item], age: str) -> list[corpus.Item]:
    try:
        oldest = time.time() - values.seconds(f"{age}d" if age.isdigit() else age)
    except ValueError as error:
        raise InputError(f"--max-age: {error}") from None
    kept = [item for item in items if (item.time() or oldest) >= oldest]
    common.say(f"left out {common.plural(len(items) - len(kept), 'message')} older than {age}")
    return kept


def _correct(args: argparse.Namespace, config: Config) -> int:
    if args.spam or args.ham or args.index or args.table:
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
