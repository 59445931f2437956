"""filterd erase"""

import argparse

from filterd import corpus
from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("user", metavar=common.USER)
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config) as app:
        user = app.erasure.whom(ADMINISTRATOR, args.user)
        whose = f"all users of {user.domain}" if user.is_domain else str(user)
        print(f"This removes every lesson from {corpus.printable(whose)}, and their mail from the history.")
        if count := app.held.count(ADMINISTRATOR, args.user):
            print(f"It deletes their {common.plural(count, 'held message')}.")
        if not config.redis:
            print("Damaged store files that were kept go too.")
        if not common.confirmed(args):
            return 1
        lessons, records, held = app.erasure.erase(ADMINISTRATOR, args.user)
        common.note(app, "erase")  # Not of whom, which would be a trace of them.
    print(f"erased {common.plural(lessons, 'lesson')} and {common.plural(records, 'record')}")
    if held:
        print(f"erased {common.plural(held, 'held message')}")
    return 0
