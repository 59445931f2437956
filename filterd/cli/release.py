"""filterd release"""

import argparse

from filterd import corpus
from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.cli.main import add_settings
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="as `filterd held` shows it")
    parser.add_argument("--discard", action="store_true", help="delete it, and deliver nothing")
    add_settings(parser, {"relay": "NEXT_HOP"})


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config) as app:
        one = (app.held.discard if args.discard else app.held.release)(ADMINISTRATOR, args.id)
        common.note(app, "discard" if args.discard else "release", one.user, one.record_id)
    print(f"{'discarded' if args.discard else 'released'} {one.id} for {corpus.printable(one.recipient)}")
    return 0
