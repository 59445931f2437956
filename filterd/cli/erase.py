"""filterd erase"""

import argparse

from filterd import corpus
from filterd.app import erasure
from filterd.cli import common
from filterd.config import Config
from filterd.errors import InputError
from filterd.mail.addresses import user_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("user", metavar="ADDRESS")
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    if not (user := user_of(args.user, config.aliases)):
        raise InputError("name the user to erase")
    with common.engine(config) as engine:
        print(f"This removes every lesson from {corpus.printable(user)}, and their mail from the history.")
        if not config.redis:
            print("Damaged store files that were kept go too.")
        if not common.confirmed(args):
            return 1
        lessons, records = erasure.erase(engine, user)
    print(f"erased {common.plural(lessons, 'lesson')} and {common.plural(records, 'record')}")
    return 0
