"""filterd history"""

import argparse
import dataclasses
import json
from itertools import islice

from filterd.app import ADMINISTRATOR, Action, HistoryQuery, Record, Verdict, paging
from filterd.app.history import describe
from filterd.cli import common
from filterd.config import Config

SHOWN = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipient", "--to", metavar=common.USER)
    parser.add_argument("--sender", "--from", metavar=common.USER, help="in the envelope or in From")
    parser.add_argument("--subject", metavar="TEXT", help="some of it, in any letter case")
    parser.add_argument("--message-id", metavar="ID")
    parser.add_argument("--queue-id", metavar="ID", help="as in the mail server's log")
    parser.add_argument("--client", metavar="IP", help="the sending host")
    parser.add_argument("--verdict", choices=[verdict.value for verdict in Verdict])
    parser.add_argument(
        "--disagree", action="store_true", help="where, in observe mode, the other filter differed"
    )
    common.add_time_range(parser)
    parser.add_argument(
        "--limit", type=int, metavar="N", help=f"the newest N. Default: {SHOWN}, or all with --json"
    )
    parser.add_argument("--json", action="store_true", help="a JSON line per message")


def run(args: argparse.Namespace, config: Config) -> int:
    query = HistoryQuery(
        **{field.name: getattr(args, field.name) for field in dataclasses.fields(HistoryQuery)}
    )
    limit = args.limit if args.limit is not None else 0 if args.json else SHOWN
    size = min(limit, paging.SIZE) if limit > 0 else paging.SIZE
    with common.app(config) as app:
        every = paging.every(lambda cursor: app.history.search(ADMINISTRATOR, query, cursor, size))
        found = islice(every, limit if limit > 0 else None)
        if args.json:
            for record in found:
                print(json.dumps({"time": common.local_time(record.time), **describe(record)}))
            return 0
        rows = [_row(record) for record in found]
    if not rows:
        common.say("no record matches" if config.history else "history is off")
        return 0
    common.print_table(
        ("time", "id", "verdict", "score", "from", "to", "subject", "message-id"), reversed(rows)
    )
    if len(rows) == limit:
        common.say(f"these are the newest {limit}; --limit 0 shows all")
    return 0


def _row(record: Record) -> tuple[str, ...]:
    verdict = record.verdict + (f" (other: {record.other})" if record.other else "")
    verdict += " (held)" if record.action == Action.HOLD else ""
    return (
        common.local_time(record.time),
        record.id,
        verdict,
        f"{record.score:.2f}",
        record.author or record.sender,
        ",".join(record.users),
        record.subject[:40],
        record.message_id,
    )
