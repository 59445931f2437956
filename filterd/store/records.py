"""What filterd decided about recent messages: features, addresses and verdict, never the body."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from filterd.store.connection import Connection
from filterd.store.lesson import Features

PAGE = 1000
# What Redis spends beyond the data: on a record's two hash fields, and on each of its index entries.
RECORD_OVERHEAD, ENTRY_OVERHEAD = 240, 170


class Record(TypedDict):
    id: str
    identity: str
    users: list[str]  # the recipients, each under the one name that filterd knows them by
    sender: str
    author: str
    message_id: str
    score: float
    shared_score: float
    model_score: float
    tag_at: float
    verdict: str
    action: str
    rules: list[str]
    other: str  # another filter's verdict, if it gave one
    tokens: list[tuple[str, float]]


def new_id() -> str:
    """The time in milliseconds, so that records sort by age, then 80 bits that nobody can guess."""
    return f"{time.time_ns() // 1_000_000:012x}{os.urandom(10).hex()}"


def time_of(record_id: str) -> float:
    return int(record_id[:12], 16) / 1000


def _id_at(seconds: float) -> str:
    return f"{max(0, int(seconds * 1000)):012x}"


def add(db: Connection, records: Sequence[tuple[Record, Features]], most_bytes: int) -> None:
    args: list[Any] = [RECORD_OVERHEAD, ENTRY_OVERHEAD]
    for record, features in records:
        args += record["id"], json.dumps(record), features.astype("<u4", copy=False).tobytes()
    if db.run("records", "add", *args, flags="") > most_bytes:
        expire(db, most_bytes, time.time())


def expire(db: Connection, most_bytes: int, most_seconds: float) -> None:
    """Drop the oldest records, in steps short enough not to stall Redis."""
    before = _id_at(time.time() - most_seconds)
    while db.run("records", "expire", RECORD_OVERHEAD, ENTRY_OVERHEAD, most_bytes, before, flags="allow-oom"):
        pass


def remove(db: Connection, ids: Sequence[str], keep: Sequence[Record] = ()) -> None:
    """Drop records, or for those in `keep` replace what they say."""
    kept = {record["id"]: json.dumps(record) for record in keep}
    args = [word for record_id in ids for word in (record_id, kept.get(record_id, ""))]
    db.run("records", "remove", RECORD_OVERHEAD, ENTRY_OVERHEAD, *args, flags="allow-oom")


def size(db: Connection) -> tuple[int, int]:
    """How many records there are, and their bytes."""
    with db.client() as client:
        return client.hlen(db.keys.records), int(client.get(db.keys.record_bytes) or 0)


def get(db: Connection, record_id: str) -> tuple[Record, Features] | None:
    with db.client() as client:
        record, features = (
            client.hget(db.keys.records, record_id),
            client.hget(db.keys.record_features, record_id),
        )
    return (json.loads(record), np.frombuffer(features, "<u4")) if record and features else None


def search(
    db: Connection, user: str = "", since: float = 0, until: float | None = None, text: str = ""
) -> Iterator[Record]:
    """Records newest first, of one recipient or of all. `text` passes over those that cannot match, unparsed."""
    start = f"({user}\t{_id_at(until)}" if until is not None else f"({user}\n"
    needle = json.dumps(text)[1:-1].lower().encode()
    while True:
        with db.client() as client:
            entries = client.zrevrangebylex(db.keys.record_index, start, f"[{user}\t{_id_at(since)}", 0, PAGE)
            found = client.hmget(db.keys.records, [entry[-32:] for entry in entries]) if entries else []
        yield from json.loads(
            b"[%s]" % b",".join([r for r in found if r and (not needle or needle in r.lower())])
        )
        if len(entries) < PAGE:
            return
        start = "(" + entries[-1].decode()
