"""filterd explain"""

import argparse
import json
from typing import Any

from filterd import corpus
from filterd.app import ADMINISTRATOR
from filterd.app.history import describe
from filterd.cli import check, common
from filterd.config import Config
from filterd.errors import InputError

SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True)
    subject.add_argument("path", nargs="?", metavar="PATH", help=common.PATH_HELP)
    subject.add_argument("--id", help="explain a past verdict by its X-Filterd-Id, as it was then")
    parser.add_argument("--all", action="store_true", help=f"every token, not only the strongest {SHOWN}")
    parser.add_argument("--json", action="store_true", help="a JSON line per message")
    check.add_envelope(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    if args.id is not None:
        with common.app(config) as app:
            record = app.history.get(ADMINISTRATOR, args.id)
        facts = describe(record) | {"time": common.local_time(record.time)}
        _show(args, facts, record.model_score - record.shared_score, record.tokens)
        return 0
    found = common.listed([args.path])
    if not found.items and not found.problems:
        raise InputError(f"{args.path}: found no message")
    with common.app(config) as app:
        check.load_model(app)
        for item, raw in common.readable(found.items, found):
            checked = app.filtering.check(ADMINISTRATOR, raw, args.user, args.sender, args.client)
            shared = checked.shared_score
            facts = {"path": item.name, **checked.summary(), "shared_score": round(shared, 2)}
            tokens = checked.tokens(None if args.all else SHOWN)
            _show(args, facts, checked.model_score - shared, tokens)
    return 1 if found.problems else 0


def _show(
    args: argparse.Namespace, facts: dict[str, Any], personal: float, tokens: list[tuple[str, float]]
) -> None:
    if args.json:
        weights = [{"token": token, "weight": weight} for token, weight in tokens]
        print(json.dumps(facts | {"personal_share": round(personal, 2), "tokens": weights}))
        return
    rows = {
        "message": facts.get("path") or f"{facts['message_id']} at {facts['time']}",
        "from": facts.get("sender") or facts.get("author"),
        "to": ", ".join(facts.get("users", ())),
        "subject": facts.get("subject"),
        "client": facts.get("client"),
        "listener": facts.get("listener"),
        "queue ID": facts.get("queue_id"),
        "verdict": f"{facts['verdict']} ({facts['action']})",
        "score": f"{facts['score']:.2f}; spam from {facts['tag_at']:g}",
        "category": facts.get("category"),
        "shared": f"{facts['shared_score']:+.2f}",
        "personal": f"{personal:+.2f}",
        "rules": ", ".join(facts["rules"]),
    }
    for name, value in rows.items():
        if value:
            print(corpus.printable(f"{name:9} {value}"))
    if facts["findings"]:
        print("\n   points  finding")
    for finding in facts["findings"]:
        print(corpus.printable(f"{finding['points']:+9.2f}  {finding['name']}: {finding['reason']}"))
    if tokens:
        print("\n   weight  token")
    for token, weight in tokens:
        print(f"{weight:+9.3f}  {corpus.printable(token)}")
