"""The count tables: shards of summed columns, plus the journal's changes since each was written.

Learning appends to the journal, which costs Redis the same however many features a message has.
Folding adds the journal into the shards, a few at a time, so that nobody has to wait for it.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from filterd.store import columns, journal
from filterd.store.columns import Columns
from filterd.store.connection import Connection
from filterd.store.head import Head, Position, StoreUnusable, read_head

SHARDS = 64
SHARDS_PER_CALL = 4
BYTES_PER_CALL = 1 << 20
ATTEMPTS = 8
LEAST_FOLDED = 4 << 20


class Mark(NamedTuple):
    """The last change that a shard includes."""

    change: int
    change_id: str

    @classmethod
    def parse(cls, text: bytes | None) -> "Mark":
        change, _, change_id = (text or b"0 ").decode().partition(" ")
        return cls(int(change), change_id)

    def __str__(self) -> str:
        return f"{self.change} {self.change_id}"


def load(db: Connection) -> tuple[Position, Columns]:
    """The whole tables as they were at one position, while learning and folding go on."""
    gaps = 0
    while gaps < ATTEMPTS:
        epoch = read_head(db).position.epoch
        marks, parts = zip(*_shards(db), strict=True)
        try:
            position, missing = _missing(db, list(marks))
        except journal.Gap:
            # A restore or a rebuild that came in between is no sign of damage.
            gaps += read_head(db).position.epoch == epoch
            continue
        if read_head(db).position.epoch == epoch:
            return Position(epoch, *position), columns.total([*parts, *missing])
    raise StoreUnusable("the tables in Redis do not fit its journal; run `filterd verify --rebuild`")


def is_due(head: Head, budget: int, bulk: bool = False) -> bool:
    """Folding rewrites every shard, so it waits until the journal is worth that."""
    most = budget // 64
    return head.number("journal_bytes") > (
        most if bulk else min(most, max(LEAST_FOLDED, head.number("table_bytes") // 8))
    )


def fold(db: Connection, insist: bool = False) -> None:
    """Move the journal into the shards. Unless told to insist, leave it to whoever is already at it."""
    if not db.run("lease", "take", flags="allow-oom") and not insist:
        return None
    try:
        for _ in range(ATTEMPTS if insist else 1):
            try:
                return _fold(db)
            except journal.Gap:
                continue
        if insist:
            raise StoreUnusable("cannot fold the journal into the tables; run `filterd verify --rebuild`")
    finally:
        db.run("lease", "give", flags="allow-oom")


def _fold(db: Connection) -> None:
    with db.client() as client:
        marks = [
            Mark.parse(mark) for mark in client.hmget(db.keys.tables, [f"mark{n}" for n in range(SHARDS)])
        ]
    target, missing = _missing(db, marks)
    ready: list[tuple[int, str, bytes]] = []
    for number, (mark, part) in enumerate(_shards(db)):
        if mark != marks[number]:
            raise journal.Gap
        if mark != target:
            summed = columns.total([part, missing[number]]) if part else missing[number]
            ready.append((number, str(mark), columns.encode(summed)))
        # Each call waits for the disk, so small shards go together.
        if ready and (number == SHARDS - 1 or sum(len(data) for _, _, data in ready) > BYTES_PER_CALL):
            if not db.run("fold", *target, *chain(*ready), flags="allow-oom"):
                raise journal.Gap
            ready = []
    db.run("trim", *target, SHARDS, flags="allow-oom")


def _shards(db: Connection) -> Iterator[tuple[Mark, Columns]]:
    for first in range(0, SHARDS, SHARDS_PER_CALL):
        names = [f"{kind}{n}" for n in range(first, first + SHARDS_PER_CALL) for kind in ("mark", "shard")]
        with db.client() as client:
            reply = client.hmget(db.keys.tables, names)
        for mark, data in zip(reply[::2], reply[1::2], strict=True):
            yield Mark.parse(mark), columns.decode(data) if data else {}


def _missing(db: Connection, marks: list[Mark]) -> tuple[Mark, list[Columns]]:
    """The present, and what each shard lacks to get there."""
    oldest = min(marks)
    changes = list(journal.since(db, Position("", *oldest)))
    history = [oldest, *(Mark(change.position.change, change.position.change_id) for change in changes)]
    if not set(marks) <= set(history):
        raise journal.Gap
    lacking = {}
    for mark in set(marks):  # one, unless a fold is half done
        steps = (step for change in changes[mark.change - oldest.change :] for step in change.steps)
        lacking[mark] = columns.split(columns.of_steps(steps), SHARDS)
    return history[-1], [lacking[mark][number] for number, mark in enumerate(marks)]
