"""filterd lessons"""

import argparse
import json

from filterd.app import ADMINISTRATOR, LessonQuery, Source, paging
from filterd.app.lessons import LessonInfo
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_selection(parser)
    parser.add_argument("--json", action="store_true", help="a JSON line per lesson")


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reporter", "--user", metavar=common.USER, help="from this user, trap or domain")
    parser.add_argument(
        "--source", choices=[source.value for source in Source], help="from this kind of teacher"
    )
    parser.add_argument("--label", metavar="CLASS", help="of this class")
    parser.add_argument("--import", dest="batch", metavar="ID", help="from this run of `filterd train`")
    parser.add_argument("--message", metavar="HASH", help="on this message, as the listing names it")
    common.add_time_range(parser)


def query_of(args: argparse.Namespace) -> LessonQuery:
    return LessonQuery(
        args.reporter, args.source, args.label, args.batch, args.message, args.since, args.until
    )


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config) as app:
        pages = paging.every(lambda cursor: app.lessons.search(ADMINISTRATOR, query_of(args), cursor))
        found = [*map(_facts, pages)]
    if args.json:
        for facts in found:
            print(json.dumps(facts))
    elif found:
        common.print_table(list(found[0]), ([value or "-" for value in facts.values()] for facts in found))
    else:
        common.say("no lesson matches")
    return 0


def _facts(lesson: LessonInfo) -> dict[str, object]:
    return {
        "time": common.local_time(lesson.time),
        "label": lesson.label,
        "source": lesson.source,
        "reporter": lesson.reporter,
        "shared_weight": lesson.shared_weight,
        "import": lesson.import_id,
        "message": lesson.message,
    }
