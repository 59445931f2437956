"""filterd status"""

import argparse
import json

from filterd import corpus
from filterd.app import ADMINISTRATOR
from filterd.cli import common, mailboxes
from filterd.config import Config

MB = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="one JSON object")


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config, warn=False) as app:
        status = app.overview.status(ADMINISTRATOR)
    if args.json:
        facts = {
            "store": status.store,
            "trained": status.trained,
            "paused": status.paused,
            "alarms": status.alarms,
            "events": config.events,
            "training": config.training,
            "lessons": status.lessons,
            "features": status.features,
            "changes": status.changes,
            "budget_bytes": status.budget_bytes,
            "shares": [share._asdict() for share in status.shares],
            "history": status.history._asdict(),
            "held": status.held._asdict(),
            "sync": status.last_sync._asdict() | {"ledger_bytes": status.ledger_bytes},
            "redis_bytes": status.redis_bytes,
        }
        print(json.dumps(facts))
        return 0
    state = (
        "trained" if status.trained else "untrained: mail passes unscored until it has learned ham and spam"
    )
    lessons = (f"{count:,} {corpus.printable(label)}" for label, count in status.lessons.items())
    print(corpus.printable(f"store     {status.store}, using {status.redis_bytes / MB:.1f} MB"))
    for alarm in status.alarms:
        print(corpus.printable(f"ALARM     {alarm}"))
    if status.paused:
        print("paused    mail passes untagged until `filterd resume`")
    print(f"model     {state} ({config.events}, {config.training})")
    print(f"lessons   {', '.join(lessons)}")
    print(f"features  {status.features:,}")
    print(f"history   {common.plural(status.history.records, 'record') if config.history else 'off'}")
    if status.held.messages or config.policy().holds:
        room = f"{status.held.bytes / MB:,.1f} of {config.held_size / MB:,.0f} MB"
        print(f"held      {common.plural(status.held.messages, 'message')}, using {room}")
    if (last := status.last_sync).time:
        read = f"read {last.mailboxes - last.unreadable:,} of {mailboxes.count(last.mailboxes)}"
        print(
            f"sync      {read} at {common.local_time(last.time)}; its ledgers take {status.ledger_bytes / MB:.1f} MB"
        )
    print(f"budget    {status.budget_bytes / MB:,.0f} MB\n")
    rows = [(s.source, s.label, f"{s.lessons:,}", f"{s.used / s.allowed:.0%}") for s in status.shares]
    if rows:
        common.print_table(("source", "class", "lessons", "share used"), rows)
    return 0
