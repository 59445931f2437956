"""filterd status"""

import argparse
import json
from collections import Counter

from filterd import corpus
from filterd.cli import common
from filterd.config import Config
from filterd.learning import alarms
from filterd.learning.opening import describe
from filterd.store import records, redis_admin

MB = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="one JSON object")


def run(args: argparse.Namespace, config: Config) -> int:
    with common.engine(config) as engine:
        head, model = engine.local.head, engine.local.model
        shares, budget = engine.writer.shares(head), engine.writer.limit(head)
        (recorded, history_bytes), (redis_bytes, _) = records.size(engine.db), redis_admin.memory(engine.db)
        standing = alarms.standing(engine.db, config, head)
    lessons = Counter(dict.fromkeys(config.labels, 0))
    for share in shares:
        lessons[share.label] += share.lessons

    if args.json:
        status = {
            "store": describe(config),
            "trained": model.trained,
            "paused": head.paused,
            "alarms": standing,
            "events": config.events,
            "training": config.training,
            "lessons": lessons,
            "features": model.size,
            "changes": head.position.change,
            "budget_bytes": budget,
            "shares": [share._asdict() for share in shares],
            "history": {"records": recorded, "bytes": history_bytes},
            "redis_bytes": redis_bytes,
        }
        print(json.dumps(status))
        return 0
    state = (
        "trained" if model.trained else "untrained: mail passes unscored until it has learned ham and spam"
    )
    print(corpus.printable(f"store     {describe(config)}, using {redis_bytes / MB:.1f} MB"))
    for alarm in standing:
        print(corpus.printable(f"ALARM     {alarm}"))
    if head.paused:
        print("paused    mail passes untagged until `filterd resume`")
    print(f"model     {state} ({config.events}, {config.training})")
    print(
        "lessons   " + ", ".join(f"{count:,} {corpus.printable(label)}" for label, count in lessons.items())
    )
    print(f"features  {model.size:,}")
    print(f"history   {common.plural(recorded, 'record') if config.history else 'off'}")
    print(f"budget    {budget / MB:,.0f} MB\n")
    rows = [(s.source, s.label, f"{s.lessons:,}", f"{s.used / s.allowed:.0%}") for s in shares]
    if rows:
        common.print_table(("source", "class", "lessons", "share used"), rows)
    return 0
