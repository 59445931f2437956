"""The console's staff logins, sessions, and counts of attempts. No password or token is stored in the clear."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from filterd.store.connection import Connection


class Staff(NamedTuple):
    password_hash: str
    domains: list[str]  # of a help desk; an administrator has none


class Ticket(NamedTuple):
    """A session or a one-time link. They are kept in text order, so one person's lie together, oldest first."""

    kind: str
    name: str
    expires: int
    digest: str

    def __str__(self) -> str:
        return f"{self.kind}\t{self.name}\t{self.expires:012d}\t{self.digest}"


def key(db: Connection, name: str) -> str:
    return db.keys.meta.removesuffix("meta") + name


def set_staff(db: Connection, login: str, staff: Staff) -> None:
    with db.client() as client:
        client.hset(key(db, "staff"), login, json.dumps(staff))


def remove_staff(db: Connection, login: str) -> bool:
    with db.client() as client:
        return bool(client.hdel(key(db, "staff"), login))


def staff(db: Connection, login: str) -> Staff | None:
    with db.client() as client:
        data = client.hget(key(db, "staff"), login)
    return Staff(*json.loads(data)) if data else None


def all_staff(db: Connection) -> dict[str, Staff]:
    with db.client() as client:
        found = client.hgetall(key(db, "staff"))
    return {login.decode(): Staff(*json.loads(data)) for login, data in sorted(found.items())}


def add_ticket(db: Connection, ticket: Ticket, most: int) -> None:
    """Past `most` of one kind and name, the oldest go."""
    _run(db, "ticket", ["sessions"], f"{ticket.kind}\t{ticket.name}", str(ticket), most)


def has_ticket(db: Connection, ticket: Ticket) -> bool:
    with db.client() as client:
        return client.zscore(key(db, "sessions"), str(ticket)) is not None


def take_ticket(db: Connection, ticket: Ticket) -> bool:
    """True for only one of those who try."""
    with db.client() as client:
        return bool(client.zrem(key(db, "sessions"), str(ticket)))


def drop_tickets(db: Connection, is_chosen: Callable[[Ticket], bool]) -> int:
    with db.client() as client:
        rows = (entry.decode().split("\t") for entry, _ in client.zscan_iter(key(db, "sessions"), count=1000))
        tickets = [Ticket(kind, name, int(expires), digest) for kind, name, expires, digest in rows]
        chosen = [str(ticket) for ticket in tickets if is_chosen(ticket)]
        return int(client.zrem(key(db, "sessions"), *chosen)) if chosen else 0


def count_attempt(db: Connection, limits: dict[str, int], seconds: int) -> int:
    """Count one against each name, unless one is at its limit. Then return the seconds until it is not."""
    return int(_run(db, "attempt", _attempt_keys(limits), seconds, *limits.values()))


def refund_attempt(db: Connection, limits: dict[str, int]) -> None:
    _run(db, "refund", _attempt_keys(limits))


def _attempt_keys(limits: dict[str, int]) -> list[str]:
    return [f"attempts:{name}" for name in limits]


def _run(db: Connection, verb: str, names: Sequence[str], *args: object) -> Any:
    # A full Redis is a time when an administrator must be able to log in.
    keys = tuple(key(db, name) for name in names)
    return db.run("logins", verb, len(keys), *args, flags="allow-oom", more_keys=keys)
