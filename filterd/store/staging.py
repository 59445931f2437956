"""Build a whole new model beside the live one, then switch to it at once."""

import re
from itertools import chain
from types import TracebackType
from typing import Self

from filterd.errors import TemporaryError
from filterd.store import lessons, replicas, tables
from filterd.store.connection import Connection
from filterd.store.head import Head, read_head
from filterd.store.lesson import Lesson, Step, removals
from filterd.store.snapshot import Edits

LIFE_SECONDS = 3600
JOURNAL_BYTES = 32 << 20
SPACE = "staged-"
REPLICA_ROUNDS = 12  # A replica has a whole model to take in first.


def discard_all(db: Connection) -> None:
    """Remove what killed commands have staged. One that still runs fails, and changes nothing."""
    start = db.keys.meta.removesuffix("meta") + SPACE
    with db.client() as client:
        node = db.node(client)
        # At once, so that a running command cannot switch to what is left.
        if keys := set(node.scan_iter(re.sub(r"[][*?\\]", r"\\\g<0>", start) + "*", count=5000)):
            node.unlink(*keys)


class Staging:
    def __init__(self, live: Connection) -> None:
        self._live = live
        self._db = live.beside(SPACE + lessons.random_id())
        self._head = Head({})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._clear()

    @property
    def head(self) -> Head:
        return self._head

    @property
    def count(self) -> int:
        return sum(self._head.by_share("count").values())

    def play(self, edits: Edits) -> None:
        if edits is None:
            self._clear()
            self._head = Head({})
            return
        final: dict[str, Lesson | None] = {lesson.key: lesson if sign > 0 else None for sign, lesson in edits}
        steps = removals(lessons.get(self._db, list(final)).values())
        steps += [Step(1, lesson) for lesson in final.values() if lesson]
        try:
            self._head = lessons.commit(self._db, self._head.position.epoch, steps)
        except lessons.Conflict:
            raise self._lost() from None
        if self._head.number("journal_bytes") > JOURNAL_BYTES:
            self.fold()
        self._db.run("expire", LIFE_SECONDS, flags="allow-oom")

    def fold(self) -> None:
        tables.fold(self._db, insist=True)

    def switch(self, live_id: str = "any", fields: dict[str, str] | None = None) -> bool:
        """False if the live store has moved on from that change ID. `fields` go into the new head."""
        # Even an empty model has one change, so that its change ID is its own.
        self.play([])
        staged = read_head(self._db)
        if staged.position != self._head.position:
            raise self._lost()
        arguments = live_id, staged.position.epoch, staged.number("format"), *chain(*(fields or {}).items())
        with replicas.confirmed(self._live, REPLICA_ROUNDS) as live:
            return bool(live.run("switch", *arguments, flags="allow-oom", more_keys=self._db.keys))

    def _clear(self) -> None:
        self._db.run("expire", 0, flags="allow-oom")

    @staticmethod
    def _lost() -> TemporaryError:
        return TemporaryError("Redis lost the staged data; nothing was changed, so try again")
