"""filterd held"""

import argparse
import dataclasses
import json

from filterd.app import ADMINISTRATOR, Held, HeldQuery, paging
from filterd.app.held.held_mail import describe
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipient", "--to", metavar=common.USER)
    parser.add_argument("--sender", "--from", metavar=common.USER, help="in the envelope or in From")
    parser.add_argument("--subject", metavar="TEXT", help="some of it, in any letter case")
    common.add_time_range(parser)
    parser.add_argument("--json", action="store_true", help="a JSON line per message and recipient")


def run(args: argparse.Namespace, config: Config) -> int:
    query = HeldQuery(**{field.name: getattr(args, field.name) for field in dataclasses.fields(HeldQuery)})
    with common.app(config) as app:
        found = paging.every(lambda cursor: app.held.search(ADMINISTRATOR, query, cursor))
        if args.json:
            for one in found:
                times = {"time": common.local_time(one.time), "expires": common.local_time(one.expires)}
                print(json.dumps(describe(one) | times))
            return 0
        rows = [_row(one) for one in found]
    if rows:
        common.print_table(("time", "id", "score", "from", "to", "subject"), reversed(rows))
    else:
        common.say("no mail is held" if query == HeldQuery() else "no held mail matches")
    return 0


def _row(one: Held) -> tuple[str, ...]:
    sender = one.author or one.sender
    return common.local_time(one.time), one.id, f"{one.score:.2f}", sender, one.recipient, one.subject[:60]
