"""Keep, in this process, a summary of each stretch of a long index in the store.

Counting a stretch costs Redis almost nothing, so one is read again only when its count has changed.
Those who write to the index do no extra work for this, and the store holds nothing more.
"""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from filterd.store import ranges
from filterd.store.connection import Connection

T = TypeVar("T")

STRETCH = 1000  # entries


@dataclass(frozen=True)
class Stretch(Generic[T]):
    low: str
    high: str  # left out
    count: int = 0
    summary: T | None = None  # None if the stretch is yet to be read
    oldest: str = ""  # entry


class Summaries(Generic[T]):
    def __init__(
        self,
        db: Connection,
        key: str,
        whole: ranges.Range,
        summarize: Callable[[list[str]], T],
        edition: Callable[[], object],
    ) -> None:
        """`edition` changes when entries may have changed without changing in number."""
        self._db, self._key, self._whole = db, key, whole
        self._summarize, self._edition = summarize, edition
        self._known: list[Stretch[T]] = []
        self._known_edition: object = None
        self._lock = threading.Lock()

    def current(self, seconds: float) -> list[Stretch[T]]:
        """The whole index, in order. It reads for about that long, and leaves the rest for the next call."""
        with self._lock:
            self._drop_changed()
            deadline = time.monotonic() + seconds
            stretches = [part for stretch in self._with_gaps() for part in self._read(stretch, deadline)]
            self._known = [stretch for stretch in stretches if stretch.summary is not None]
            return stretches

    def _drop_changed(self) -> None:
        if (edition := self._edition()) != self._known_edition:
            self._known, self._known_edition = [], edition
        counts = ranges.counts(self._db, self._key, [(one.low, one.high) for one in self._known])
        self._known = [one for one, count in zip(self._known, counts, strict=True) if one.count == count]
        # As many may have expired from the oldest stretch as were added to it.
        if self._known and [self._known[0].oldest] != self._first_of(self._known[0]):
            del self._known[0]

    def _first_of(self, stretch: Stretch[T]) -> list[str]:
        return ranges.first(self._db, self._key, (stretch.low, stretch.high), 1)

    def _with_gaps(self) -> Iterator[Stretch[T]]:
        low, high = self._whole
        for stretch in self._known:
            if low < stretch.low:
                yield Stretch(low, stretch.low)
            yield stretch
            low = stretch.high
        if low < high:
            yield Stretch(low, high)

    def _read(self, stretch: Stretch[T], deadline: float) -> Iterator[Stretch[T]]:
        while stretch.summary is None and time.monotonic() < deadline:
            entries = ranges.first(self._db, self._key, (stretch.low, stretch.high), STRETCH + 1)
            end = entries.pop() if len(entries) > STRETCH else stretch.high
            if entries:
                yield Stretch(stretch.low, end, len(entries), self._summarize(entries), entries[0])
            if end == stretch.high:
                return
            stretch = Stretch(end, stretch.high)
        yield stretch
