"""The logs of who did what. Users have their own, so that they cannot crowd out what staff did."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from filterd.store.connection import Connection
from filterd.store.logins import key

STAFF, USERS = "audit_staff", "audit_users"
MOST_ENTRIES = 10_000  # in each
MOST_SECONDS = 180 * 86400
PAGE = 500


class Entry(NamedTuple):
    id: str
    who: str
    role: str
    client: str
    action: str
    user: str  # whose mail, list or lessons it was
    detail: str

    @property
    def time(self) -> float:
        return int(self.id.partition("-")[0]) / 1000


def add(db: Connection, log: str, entry: Entry) -> None:
    db.run(
        "audit", json.dumps(entry[1:]), MOST_ENTRIES, _oldest(), flags="allow-oom", more_keys=(key(db, log),)
    )


def expire(db: Connection) -> None:
    with db.client() as client:
        for log in STAFF, USERS:
            client.xtrim(key(db, log), minid=_oldest(), approximate=False)


def newest_first(db: Connection, log: str, before: str | None = None) -> Iterator[Entry]:
    while True:
        with db.client() as client:
            page = client.xrevrange(key(db, log), f"({before}" if before else "+", "-", PAGE)
        yield from (Entry(name.decode(), *json.loads(fields[b"entry"])) for name, fields in page)
        if len(page) < PAGE:
            return
        before = page[-1][0].decode()


def remove(db: Connection, log: str, entries: Sequence[Entry]) -> None:
    with db.client() as client:
        if entries:
            client.xdel(key(db, log), *(entry.id for entry in entries))


def _oldest() -> int:
    return int((time.time() - MOST_SECONDS) * 1000)
