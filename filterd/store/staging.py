"""Build a whole new model beside the live one, then switch to it at once."""

from types import TracebackType
from typing import Self

from filterd.errors import TemporaryError
from filterd.store import lessons, tables
from filterd.store.connection import Connection
from filterd.store.head import FORMAT, Head, read_head
from filterd.store.lesson import Lesson, Step, removals
from filterd.store.snapshot import Edits

LIFE_SECONDS = 3600
JOURNAL_BYTES = 32 << 20


class Staging:
    def __init__(self, live: Connection) -> None:
        self._live = live
        self._db = live.beside("staged-" + lessons.new_tag())
        self._head = Head({})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._clear()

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

    def switch(self, live_tag: str = "any") -> bool:
        """False if the live store has moved on from that tag."""
        # Even an empty model has one change, so that its tag is its own.
        self.play([])
        staged = read_head(self._db)
        if staged.position != self._head.position:
            raise self._lost()
        epoch = staged.position.epoch
        return bool(
            self._live.run("switch", live_tag, epoch, FORMAT, flags="allow-oom", more_keys=self._db.keys)
        )

    def _clear(self) -> None:
        self._db.run("expire", 0, flags="allow-oom")

    @staticmethod
    def _lost() -> TemporaryError:
        return TemporaryError("Redis lost the staged data; nothing was changed, so try again")
