"""Choose lessons by who taught them, as what, and when."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.head import read_head
from filterd.store.lesson import Lesson, Teaching

MOST_REPORTERS_APART = 20  # The lessons of more are found sooner by going through everyone's.


@dataclass(frozen=True)
class Selection:
    reporters: frozenset[str] | None = None
    source: str | None = None
    label: str | None = None
    batch: str | None = None
    identity: str | None = None  # or its first characters
    since: float | None = None
    until: float | None = None

    def has(self, lesson: Lesson, teaching: Teaching) -> bool:
        return (
            (self.reporters is None or lesson.reporter in self.reporters)
            and self.source in (None, teaching.source)
            and self.label in (None, teaching.label)
            and self.batch in (None, teaching.batch)
            and lesson.identity.startswith(self.identity or "")
            and (self.since is None or teaching.time >= self.since * 1e6)
            and (self.until is None or teaching.time < self.until * 1e6)
        )

    def leaves(self, lesson: Lesson) -> list[Teaching]:
        return [teaching for teaching in (*lesson.earlier, lesson.now) if not self.has(lesson, teaching)]

    def touches(self, lesson: Lesson) -> bool:
        return len(self.leaves(lesson)) <= len(lesson.earlier)

    def find(self, db: Connection, replaced_too: bool = False, start: int = 0) -> Iterator[Lesson]:
        """Oldest first, from the microsecond `start`.

        With `replaced_too`, also lessons whose earlier label is chosen, which a later undo could bring back.
        """
        start = max(start, int((self.since or 0) * 1e6))
        if self.reporters is not None and len(self.reporters) <= MOST_REPORTERS_APART:
            spans = [lessons.by_reporter(reporter, start) for reporter in self.reporters]
        else:
            spans = [
                lessons.in_share(source, label, start)
                for source, label in read_head(db).by_share("count")
                if replaced_too or (self.source in (None, source) and self.label in (None, label))
            ]
        found = heapq.merge(*(lessons.walk(db, span) for span in spans), key=lambda x: (x.now.time, x.key))
        return (x for x in found if (self.touches(x) if replaced_too else self.has(x, x.now)))
