"""filterd history"""

import argparse
import json
from itertools import islice

from filterd.cli import common
from filterd.config import Config
from filterd.mail.addresses import user_of
from filterd.policy.decision import Verdict
from filterd.policy.marking import as_text
from filterd.store import records

SHOWN = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--recipient", "--to", metavar="ADDRESS")
    parser.add_argument(
        "--sender", "--from", metavar="ADDRESS", help="envelope or From address, or a @domain"
    )
    parser.add_argument("--message-id", metavar="ID")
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
    user = as_text(user_of(args.recipient, config.aliases)) if args.recipient else ""
    sender = as_text((args.sender or "").strip().lower())
    message_id = (args.message_id or "").strip().strip("<>")

    def matches(record: records.Record) -> bool:
        senders = record["sender"].lower(), record["author"].lower()
        is_spam = record["verdict"] == Verdict.SPAM
        return (
            args.verdict in (None, record["verdict"])
            and (
                not sender or sender in senders or any(s.endswith("@" + sender.lstrip("@")) for s in senders)
            )
            and message_id in ("", record["message_id"].strip("<>"))
            and (not args.disagree or record["other"] == ("ham" if is_spam else "spam"))
        )

    limit = args.limit if args.limit is not None else 0 if args.json else SHOWN
    with common.store(config) as db:
        found = filter(matches, records.search(db, user, args.since or 0, args.until, message_id or sender))
        found = islice(found, limit if limit > 0 else None)  # type: ignore[assignment]
        if args.json:
            for record in found:
                print(json.dumps({"time": common.local_time(records.time_of(record["id"])), **record}))
            return 0
        rows = [_row(record) for record in found]
    if not rows:
        common.say("no record matches" if config.history else "history is off")
        return 0
    common.print_table(("time", "id", "verdict", "score", "from", "to", "message-id"), reversed(rows))
    if len(rows) == limit:
        common.say(f"these are the newest {limit}; --limit 0 shows all")
    return 0


def _row(record: records.Record) -> tuple[str, ...]:
    verdict = record["verdict"] + (f" (other: {record['other']})" if record["other"] else "")
    when, sender = common.local_time(records.time_of(record["id"])), record["author"] or record["sender"]
    return (
        when,
        record["id"],
        verdict,
        f"{record['score']:.2f}",
        sender,
        ",".join(record["users"]),
        record["message_id"],
    )
