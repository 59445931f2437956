"""filterd lists"""

import argparse
import json

from filterd.app import ADMINISTRATOR, paging
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", metavar=common.USER, help="only this user's or domain's own list")
    parser.add_argument("--json", action="store_true", help="a JSON line per entry")


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config) as app:
        entries = list(paging.every(lambda cursor: app.lists.search(ADMINISTRATOR, args.user, cursor)))
    if args.json:
        for entry in entries:
            print(json.dumps(entry._asdict()))
    elif entries:
        rows = ((entry.kind, entry.sender, entry.owner or "the whole site") for entry in entries)
        common.print_table(("list", "sender", "for"), rows)
    else:
        common.say("no sender is listed")
    return 0
