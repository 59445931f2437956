"""The two deliberate ways in which a store's budget changes: by command, and to hold a restored backup."""

import math
from dataclasses import replace
from typing import BinaryIO, NamedTuple

from filterd.config import Config
from filterd.learning import budget
from filterd.learning.writer import Writer
from filterd.store import maintenance, tables
from filterd.store.connection import Connection
from filterd.store.head import Head, read_head

MB = 1 << 20
HEADROOM = 1.1  # so that the next lesson does not evict either


class Resize(NamedTuple):
    before: int
    after: int
    losses: list[tuple[budget.Share, int]]  # each share that would be over, and about how many would go
    fields: dict[str, str]


def plan(head: Head, config: Config, size: int | None) -> Resize:
    """What it would take to have this budget."""
    before = budget.total(head)
    after = size or config.budget or before
    fields = {"budget": str(after)}
    if after != before:
        fields["budget_before"] = str(before)
    losses = [
        (share, math.ceil(share.lessons * (1 - share.allowed * budget.EVICT_TO / share.used)))
        for share in budget.shares(replace(head, fields=head.fields | fields))
        if share.used > share.allowed
    ]
    return Resize(before, after, losses, fields)


def carry_out(db: Connection, writer: Writer, resize: Resize) -> int:
    """Returns how many lessons were evicted."""
    maintenance.set_fields(db, resize.fields)
    if evicted := writer.evict():
        tables.fold(db)
    return evicted


def restore(
    db: Connection, config: Config, file: BinaryIO, name: str, discard: bool
) -> tuple[int, int | None]:
    """Returns the number of lessons, and the budget if it had to be raised to hold them."""
    live = read_head(db)
    fields = budget.to_record(live, config.budget)
    raised = None

    def make_room(staged: Head) -> dict[str, str]:
        nonlocal raised
        head = Head(staged.fields | fields)
        if (needed := budget.needed(head)) > budget.total(head):
            raised = math.ceil(needed * HEADROOM / MB) * MB
            return fields | {"budget": str(raised)}
        return fields

    return maintenance.restore(db, file, name, discard, make_room), raised
