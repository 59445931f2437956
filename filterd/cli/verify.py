"""filterd verify"""

import argparse

from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rebuild", action="store_true", help="first make the tables again from the lessons")
    parser.add_argument("--accept-loss", action="store_true", help="end the alert about damaged files")


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config, warn=False) as app:
        if args.rebuild:
            print(
                f"rebuilt the tables from {common.plural(app.maintenance.rebuild(ADMINISTRATOR), 'lesson')}"
            )
        count, faults = app.maintenance.verify(ADMINISTRATOR)
        if args.accept_loss:
            app.maintenance.accept_loss(ADMINISTRATOR)
        for damage in app.maintenance.damage(ADMINISTRATOR):
            common.say(damage)
    for fault in faults:
        print(f"fault: {fault}")
    print(
        "to mend it: filterd verify --rebuild"
        if faults
        else f"ok: the tables are the sum of {common.plural(count, 'lesson')}"
    )
    return 1 if faults else 0
