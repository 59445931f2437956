"""filterd lessons"""

import argparse
import json

from filterd.bayes import UNIT
from filterd.cli import common
from filterd.config import Config
from filterd.learning.selection import Selection
from filterd.mail.addresses import user_of
from filterd.store.lesson import Lesson, Source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--json", action="store_true", help="a JSON line per lesson")


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reporter", "--user", metavar="ADDRESS", help="from this user or trap")
    parser.add_argument(
        "--source", choices=[source.value for source in Source], help="from this kind of teacher"
    )
    parser.add_argument("--label", metavar="CLASS", help="of this class")
    parser.add_argument("--import", dest="batch", metavar="ID", help="from this run of `filterd train`")
    parser.add_argument("--message", metavar="HASH", help="on this message, as the listing names it")
    common.add_time_range(parser)


def selection(args: argparse.Namespace, config: Config) -> Selection:
    reporter = None if args.reporter is None else user_of(args.reporter, config.aliases)
    label = next((label for label in config.labels if label.lower() == str(args.label).lower()), args.label)
    return Selection(reporter, args.source, label, args.batch, args.message, args.since, args.until)


def run(args: argparse.Namespace, config: Config) -> int:
    with common.store(config) as db:
        found = [_facts(lesson) for lesson in selection(args, config).find(db)]
    found.sort(key=lambda row: row[0])
    if args.json:
        for _, facts in found:
            print(json.dumps(facts))
    elif found:
        common.print_table(
            list(found[0][1]), ([value or "-" for value in facts.values()] for _, facts in found)
        )
    else:
        common.say("no lesson matches")
    return 0


def _facts(lesson: Lesson) -> tuple[int, dict[str, object]]:
    now = lesson.now
    return now.time, {
        "time": common.local_time(now.time / 1e6),
        "label": now.label,
        "source": now.source,
        "reporter": lesson.reporter,
        "shared_weight": round(now.plain / UNIT, 2),
        "import": now.batch,
        "message": lesson.identity,
    }
