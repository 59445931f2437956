"""filterd forget"""

import argparse
from collections import Counter
from itertools import islice

from filterd.cli import common
from filterd.config import Config
from filterd.learning.samples import as_taught
from filterd.learning.teacher import Result
from filterd.mail.identity import identity
from filterd.store.lessons import PAGE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=common.PATH_HELP)
    parser.add_argument("--user", metavar="ADDRESS", help="only this user's lessons. Default: everyone's")


def run(args: argparse.Namespace, config: Config) -> int:
    found, results = common.listed(args.paths), Counter[Result]()
    with common.engine(config) as engine:
        identities = (
            identity(as_taught(raw, config.subject_tag)) for _, raw in common.readable(found.items, found)
        )
        while page := list(islice(identities, PAGE)):
            results.update(engine.teacher.forget(page, engine.reporter(args.user)))
    unknown = f"; {results[Result.UNKNOWN]:,} had not been learned" if results[Result.UNKNOWN] else ""
    print(f"forgot {common.plural(results[Result.FORGOTTEN], 'message')}{unknown}")
    return 1 if found.problems else 0
