"""filterd verify"""

import argparse

from filterd.cli import common
from filterd.config import Config
from filterd.store import maintenance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rebuild", action="store_true", help="first make the tables again from the lessons")


def run(args: argparse.Namespace, config: Config) -> int:
    with common.store(config) as db:
        if args.rebuild:
            print(f"rebuilt the tables from {common.plural(maintenance.rebuild(db), 'lesson')}")
        count, faults = maintenance.verify(db)
    for fault in faults:
        print(f"fault: {fault}")
    print(
        "to mend it: filterd verify --rebuild"
        if faults
        else f"ok: the tables are the sum of {common.plural(count, 'lesson')}"
    )
    return 1 if faults else 0
