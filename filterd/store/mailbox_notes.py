"""What `filterd sync` keeps between passes: each user's ledger and sweeps, and marks on what not to learn."""

import json
import struct
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from filterd.store.connection import Connection

KEEP_SECONDS = 90 * 86400  # For a mark, a sweep, and the ledger of a mailbox that no pass finds any more.

_TIME = struct.Struct("<d")


class Stored(NamedTuple):
    time: float  # when the pass that wrote it began; 0 if there has been none
    ledger: bytes


class Sweep(NamedTuple):
    """A move of ours into Junk. It is stored before it is made, so that it never passes for a report."""

    delivery: int
    key: int  # of the copy in the inbox
    batch: str
    time: float
    folder: str  # that it came from
    record_id: str
    is_undone: bool = False


class LastPass(NamedTuple):
    time: float  # when it ended; 0 if there has been none
    seconds: float
    mailboxes: int
    unreadable: int
    totals: dict[str, int]  # of all passes so far


def ledger(db: Connection, user: str) -> Stored:
    with db.client() as client:
        data = client.hget(db.keys.ledgers, user)
    return Stored(_TIME.unpack_from(data)[0], data[_TIME.size :]) if data else Stored(0, b"")


def put_ledger(db: Connection, user: str, old: Stored, new: Stored) -> None:
    """Unless it is no longer `old`: then another pass, an erase or a restore knows better."""
    expected = _TIME.pack(old.time) if old.time else b""
    db.run("put_ledger", user, expected, _TIME.pack(new.time) + new.ledger, flags="")


def users(db: Connection) -> list[str]:
    with db.client() as client:
        return [name.decode() for name in {*client.hkeys(db.keys.ledgers), *client.hkeys(db.keys.sweeps)}]


def drop_stale(db: Connection, but: Iterable[str]) -> None:
    for user in set(users(db)).difference(but):
        if ledger(db, user).time < time.time() - KEEP_SECONDS:
            _drop(db, user)


def sweeps(db: Connection, user: str) -> dict[int, Sweep]:
    """By delivery."""
    with db.client() as client:
        found = [Sweep(*fields) for fields in json.loads(client.hget(db.keys.sweeps, user) or "[]")]
    return {sweep.delivery: sweep for sweep in found}


def add_sweeps(db: Connection, user: str, new: Iterable[Sweep]) -> None:
    every = sweeps(db, user) | {sweep.delivery: sweep for sweep in new}
    kept = [sweep for sweep in every.values() if sweep.time > time.time() - KEEP_SECONDS]
    with db.client() as client:
        client.hset(db.keys.sweeps, user, json.dumps(kept))


def undone(user: str, identity: str, label: str) -> str:
    """The mark on a report that was taken back. A pass may not yet have seen the move that made it."""
    return _mark("undone", user, identity, label)


def own_move(user: str, identity: str, label: str) -> str:
    """The mark on a move of ours, which the IMAP server's Sieve script will report as the user's."""
    return _mark("moved", user, identity, label)


def erased(name: str) -> str:
    """The mark on a user or an `@domain`, whose mailbox may still be there."""
    return _mark("erased", name)


def _mark(*words: str) -> str:
    return xxh3_64_hexdigest("\t".join(words).encode(errors="replace"))


def set_marks(db: Connection, marks: Sequence[str]) -> None:
    if marks:
        db.run("set_marks", time.time(), time.time() - KEEP_SECONDS, *marks, flags="allow-oom")


def marked_at(db: Connection, marks: Sequence[str]) -> list[float]:
    """0 for one that is not set."""
    if not marks:
        return []
    with db.client() as client:
        return [at or 0.0 for at in client.zmscore(db.keys.marks, marks)]


def erase(db: Connection, name: str, is_theirs: Callable[[str], bool]) -> None:
    set_marks(db, [erased(name)])
    for user in filter(is_theirs, users(db)):
        _drop(db, user)


def _drop(db: Connection, user: str) -> None:
    with db.client() as client:
        client.hdel(db.keys.ledgers, user)
        client.hdel(db.keys.sweeps, user)


def last_pass(db: Connection) -> LastPass:
    with db.client() as client:
        return LastPass(*json.loads(client.get(db.keys.last_pass) or "[0, 0, 0, 0, {}]"))


def put_last_pass(db: Connection, last: LastPass) -> None:
    with db.client() as client:
        client.set(db.keys.last_pass, json.dumps(last))


def size(db: Connection) -> int:
    """About how many bytes the ledgers take."""
    with db.client() as client:
        return int(db.node(client).memory_usage(db.keys.ledgers, samples=0) or 0)


def dump(db: Connection) -> Iterator[bytes]:
    """For a backup: each is a line of JSON, and then a ledger if it is a user's.

    They are read before the lessons. A ledger that was newer than those would hide moves from the next pass.
    """
    for user in users(db):
        stored = ledger(db, user)
        about = {"user": user, "time": stored.time, "sweeps": list(sweeps(db, user).values())}
        yield json.dumps(about).encode() + b"\n" + stored.ledger
    with db.client() as client:
        marks = {mark.decode(): at for mark, at in client.zscan_iter(db.keys.marks, count=5000)}
    if marks:
        yield json.dumps({"marks": marks}).encode() + b"\n"


def drop_ledgers(db: Connection) -> None:
    """The next pass is a first one. It still knows which of the mail in Junk we put there."""
    with db.client() as client:
        client.unlink(db.keys.ledgers)


def load(db: Connection, notes: Iterable[bytes], replace: bool) -> None:
    """The ledgers go back to where the lessons are, so the next pass sees again what has happened since.

    Sweeps and marks are only added to: the mail that we moved is still where we put it.
    """
    drop_ledgers(db)
    for note in notes:
        line, _, rows = note.partition(b"\n")
        about = json.loads(line)
        if about.get("marks"):
            with db.client() as client:
                client.zadd(db.keys.marks, about["marks"], gt=True)
        if about.get("time"):
            put_ledger(db, about["user"], Stored(0, b""), Stored(about["time"], rows))
        if about.get("sweeps"):
            since = sweeps(db, about["user"]).values()
            add_sweeps(db, about["user"], [*(Sweep(*fields) for fields in about["sweeps"]), *since])
