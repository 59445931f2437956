"""filterd verify"""

import argparse

from filterd.cli import common
from filterd.config import Config
from filterd.learning import alarms
from filterd.store import maintenance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rebuild", action="store_true", help="first make the tables again from the lessons")
    parser.add_argument("--accept-loss", action="store_true", help="end the alert about damaged files")


def run(args: argparse.Namespace, config: Config) -> int:
    with common.store(config) as db:
        if args.rebuild:
            print(f"rebuilt the tables from {common.plural(maintenance.rebuild(db), 'lesson')}")
        count, faults = maintenance.verify(db)
        if args.accept_loss:
            maintenance.accept_loss(db)
        for damage in alarms.damage(db):
            common.say(damage)
    for fault in faults:
        print(f"fault: {fault}")
    print(
        "to mend it: filterd verify --rebuild"
        if faults
        else f"ok: the tables are the sum of {common.plural(count, 'lesson')}"
    )
    return 1 if faults else 0
