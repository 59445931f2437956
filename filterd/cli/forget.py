"""filterd forget"""

import argparse
from collections import Counter

from filterd.app import ADMINISTRATOR, Result
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=common.PATH_HELP)
    parser.add_argument("--user", metavar=common.USER, help="only this user's lessons. Default: everyone's")


def run(args: argparse.Namespace, config: Config) -> int:
    found = common.listed(args.paths)
    with common.app(config) as app:
        raws = (raw for _, raw in common.readable(found.items, found))
        results = Counter(app.teaching.forget(ADMINISTRATOR, raws, args.user))
        common.note(app, "forget", args.user or "", results[Result.FORGOTTEN])
    unknown = f"; {results[Result.UNKNOWN]:,} had not been learned" if results[Result.UNKNOWN] else ""
    print(f"forgot {common.plural(results[Result.FORGOTTEN], 'message')}{unknown}")
    return 1 if found.problems else 0
