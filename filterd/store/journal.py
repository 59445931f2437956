"""The stream of changes. It is both the newest part of the tables and how copies hear of them."""

from collections.abc import Iterator
from typing import NamedTuple

from filterd.store.connection import Connection
from filterd.store.head import Head, Position, read_head
from filterd.store.lesson import Step, decode_steps

PAGE_BYTES = 4 << 20


class Gap(Exception):
    """The journal does not lead from that position to the present: it was trimmed, or history was replaced."""


class Change(NamedTuple):
    position: Position
    data: bytes

    @property
    def steps(self) -> Iterator[Step]:
        return decode_steps(self.data)


def read(db: Connection, after: Position | None, size: int = PAGE_BYTES) -> tuple[Head, list[Change]]:
    """The head, and a page of what follows `after`. The page is empty if nothing does."""
    if after is None:
        return read_head(db), []
    meta, entries = db.run("read", after.change + 1, size)
    head, changes = Head.parse(meta), []
    for number, (previous, change_id, data) in enumerate(entries, after.change + 1):
        if previous.decode() != after.change_id:
            break
        after = Position(head.position.epoch, number, change_id.decode())
        changes.append(Change(after, data))
    return head, changes


def since(db: Connection, position: Position) -> Iterator[Change]:
    """Every change from there to the present. Raises Gap."""
    while True:
        head, changes = read(db, position)
        yield from changes
        position = changes[-1].position if changes else position
        if position.change_id == head.position.change_id:
            return
        if not changes:
            raise Gap


def leads_from(db: Connection, position: Position) -> bool:
    head, changes = read(db, position, 1)
    return bool(changes) or head.position.change_id == position.change_id


def wait(db: Connection, after: Position, seconds: float) -> None:
    """Return when there is a later change, or after that long."""
    block = max(1, int(1000 * min(seconds, db.timeout / 2)))
    with db.client() as client:
        client.xread({db.keys.journal: f"{after.change}-0"}, count=1, block=block)
