"""What filterd decided about recent messages: addresses, subject, verdict and features, never the body."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson

from filterd.store.connection import Connection
from filterd.store.lesson import Features

FIRST_PAGE, PAGE = 100, 1000  # Most callers want only the newest few.
ID_LENGTH = 32
AFTER_ALL = "g"  # Sorts after every ID.
EVERY_RECORD = "\t", f"\t{AFTER_ALL}"  # The range of the index that has each record once.
FEATURES_KEEP = 0.25  # Of the size. Features go before records do, down to this much.

Packed = tuple[str, bytes, bytes]  # A record's ID, the record and its message's features, as they are stored.


class Record(NamedTuple):
    """One verdict on one message. It is stored as a JSON array in this order, so new fields go last."""

    id: str
    users: list[str]  # who got this verdict, and the readers of shared addresses among them
    addressed: list[str]  # the sender's other names for them, such as an alias
    identity: str
    verdict: str
    action: str
    score: float
    shared_score: float
    model_score: float
    tag_at: float
    findings: list[tuple[str, float, str]]  # name, points and reason; the model's follow from its scores
    tokens: list[tuple[str, float]]
    sender: str
    author: str
    message_id: str
    other: str = ""  # another filter's verdict, if it gave one
    subject: str = ""
    client: str = ""
    listener: str = ""
    queue_id: str = ""
    party: str = ""  # whose record a report on it counts for

    @property
    def time(self) -> float:
        return time_of(self.id)

    def encode(self) -> bytes:
        return _encode(self[1:])


class Passed(NamedTuple):
    """A scan has come down to this ID, so it could be taken up again from here."""

    id: str


class Size(NamedTuple):
    records: int
    bytes: int


def new_ids(count: int) -> list[str]:
    """The time in milliseconds, so that records sort by age, then 80 bits that nobody can guess."""
    now = time.time_ns() // 1_000_000
    return [f"{now:012x}{os.urandom(10).hex()}" for _ in range(count)]


def time_of(record_id: str) -> float:
    return int(record_id[:12], 16) / 1000


def id_at(seconds: float) -> str:
    """Sorts before every ID of that moment."""
    return f"{max(0, round(seconds * 1000)):012x}"


def pack(record: Record, features: Features) -> Packed:
    return record.id, record.encode(), features.astype("<u4", copy=False).tobytes()


def add(db: Connection, records: Sequence[tuple[Record, Features]], most_bytes: int) -> None:
    add_packed(db, [pack(*one) for one in records], most_bytes)


def add_packed(db: Connection, records: Sequence[Packed], most_bytes: int) -> None:
    if db.run("history", "add", *chain.from_iterable(records), flags="") > most_bytes:
        expire(db, most_bytes, time.time())


def expire(db: Connection, most_bytes: int, most_seconds: float) -> None:
    """Drop the oldest features and records, in steps short enough not to stall Redis."""
    limits = most_bytes, int(most_bytes * FEATURES_KEEP), id_at(time.time() - most_seconds)
    while db.run("history", "expire", *limits, flags="allow-oom"):
        pass


def rewrite(db: Connection, records: Sequence[Record]) -> None:
    """Replace what these records say. One that names no user any more is dropped."""
    args = [word for record in records for word in (record.id, record.encode() if record.users else b"")]
    db.run("history", "rewrite", *args, flags="allow-oom")


def size(db: Connection) -> Size:
    with db.client() as client:
        sizes = client.hmget(db.keys.history_sizes, ["records", "features"])
        return Size(client.hlen(db.keys.history), sum(int(part or 0) for part in sizes))


def get(db: Connection, record_id: str) -> Record | None:
    with db.client() as client:
        data = client.hget(db.keys.history, record_id)
    return Record(record_id, *orjson.loads(data)) if data else None


def get_all(db: Connection, ids: Sequence[str]) -> list[Record]:
    """Those that are still there, in the same order."""
    with db.client() as client:
        found = client.hmget(db.keys.history, ids)
    return _parsed((record_id.encode(), data) for record_id, data in zip(ids, found, strict=True) if data)


def rewrites(db: Connection) -> int:
    """How often records have been changed in place."""
    with db.client() as client:
        return int(client.hget(db.keys.history_sizes, "rewrites") or 0)


def features(db: Connection, record_id: str) -> Features | None:
    """None once they have made room for newer ones."""
    with db.client() as client:
        data = client.hget(db.keys.history_features, record_id)
    return np.frombuffer(data, "<u4") if data else None


def search(db: Connection, name: str = "") -> Iterator[Record]:
    """Every record of one recipient, or of all, newest first."""
    return (found for found in scan(db, name) if isinstance(found, Record))


def scan(
    db: Connection, name: str = "", low: str = "", high: str = AFTER_ALL, needles: Collection[str] = ()
) -> Iterator[Record | Passed]:
    """Records newest first, of one recipient or of all, with IDs from `low` and below `high`.

    `needles` are ASCII in lower case. A record that holds none of them is passed over without being parsed.
    """
    start, stop = f"({name}\t{high}", f"[{name}\t{low}"
    wanted = [_encode(needle)[1:-1] for needle in needles]
    page = FIRST_PAGE
    while True:
        with db.client() as client:
            entries = client.zrevrangebylex(db.keys.history_index, start, stop, 0, page)
            ids = [entry[-ID_LENGTH:] for entry in entries]
            found = client.hmget(db.keys.history, ids) if ids else []
        yield from _parsed(
            (record_id, data)
            for record_id, data in zip(ids, found, strict=True)
            if data and (not wanted or any(map(data.lower().__contains__, wanted)))
        )
        if len(entries) < page:
            return
        yield Passed(ids[-1].decode())
        start, page = "(" + entries[-1].decode(), PAGE


def _parsed(stored: Iterable[tuple[bytes, bytes]]) -> list[Record]:
    """One call to the parser for all of them is much the cheapest."""
    rows = b",".join(b'["%s",%s' % (record_id, data[1:]) for record_id, data in stored)
    return [Record(*fields) for fields in orjson.loads(b"[%s]" % rows)]


def _encode(value: object) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        return orjson.dumps(_mended(value))


def _mended(value: Any) -> Any:
    """With "?" for half a surrogate pair, which UTF-7 can give and UTF-8 cannot hold."""
    if isinstance(value, list | tuple):
        return [*map(_mended, value)]
    if isinstance(value, float):
        return float(value)  # Not NumPy's.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
