"""Lessons as people look at them: totals by reporter and by import, and one reporter's newest."""

import heapq
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from filterd.app import paging
from filterd.app.access.actors import Actor
from filterd.app.history import History, HistoryQuery
from filterd.app.paging import Page
from filterd.app.parts import Parts
from filterd.app.summaries import Summaries
from filterd.store import lessons
from filterd.store.head import read_head
from filterd.store.history import Record
from filterd.store.lesson import Lesson

READ_SECONDS = 0.04
LOOKUP_SECONDS = 0.15  # for the records that say which messages the lessons are about
EVERY_LESSON = "share\t", "share\n"  # The range of the index that has each lesson once.


class Origin(NamedTuple):
    source: str
    reporter: str
    import_id: str


@dataclass
class Total:
    labels: Counter[str] = field(default_factory=Counter)
    latest: float = 0.0

    def add(self, other: "Total") -> None:
        self.labels.update(other.labels)
        self.latest = max(self.latest, other.latest)


class Totals(NamedTuple):
    """Each has the latest first."""

    reporters: list[tuple[Origin, Total]]
    imports: list[tuple[Origin, Total]]
    is_whole: bool  # False while the lessons are still being read


class Report(NamedTuple):
    time: float
    label: str
    source: str
    message: str  # its identity
    record: Record | None  # A lesson holds no text, so only the history knows the sender and the subject.


class LessonReview:
    def __init__(self, parts: Parts, history: History) -> None:
        self._parts, self._history, db = parts, history, parts.db
        self._summaries = Summaries(
            db, db.keys.catalog, EVERY_LESSON, self._summarize, lambda: read_head(db).position.epoch
        )

    def summarize(self) -> bool:
        """One short step. True once there is no more to read."""
        return all(stretch.summary is not None for stretch in self._summaries.current(READ_SECONDS))

    def totals(self, actor: Actor) -> Totals:
        self._parts.rights.require_administrator(actor)
        stretches = self._summaries.current(READ_SECONDS)
        reporters: dict[Origin, Total] = {}
        imports: dict[Origin, Total] = {}
        for stretch in stretches:
            for origin, total in (stretch.summary or {}).items():
                reporters.setdefault(origin._replace(import_id=""), Total()).add(total)
                if origin.import_id:
                    imports.setdefault(Origin("", "", origin.import_id), Total()).add(total)
        is_whole = all(stretch.summary is not None for stretch in stretches)
        return Totals(_latest_first(reporters), _latest_first(imports), is_whole)

    def reports(self, actor: Actor, user: str, cursor: str | None, size: int) -> Page[Report]:
        """What was learned in one user's name, newest first."""
        parts, before = self._parts, cursor or "9" * 16
        names = [*map(str, parts.aliases.names_of(parts.rights.user(actor, user)))]
        spans = [lessons.by_reporter(name)._replace(last=f"(by\t{name}\t{before}") for name in names]
        each = [lessons.walk(parts.db, span, newest_first=True, page=size) for span in spans]
        page = paging.first(heapq.merge(*each, key=_place, reverse=True), size, _place)
        records = self._records(actor, user, page.items)
        reports = [
            Report(one.now.time / 1e6, one.now.label, one.now.source, one.identity, records.get(one.identity))
            for one in page.items
        ]
        return Page(reports, page.next)

    def label(self, actor: Actor, user: str, identity: str) -> str | None:
        """What that message was last learned as in the user's name."""
        names = self._parts.aliases.names_of(self._parts.rights.user(actor, user))
        found = lessons.get(self._parts.db, [f"{identity}{name}" for name in names]).values()
        return max(found, key=_place).now.label if found else None

    def _records(self, actor: Actor, user: str, taught: list[Lesson]) -> dict[str, Record]:
        wanted, found = {lesson.identity for lesson in taught}, dict[str, Record]()
        query, deadline = HistoryQuery(recipient=user), time.monotonic() + LOOKUP_SECONDS
        for record in paging.every(
            lambda at: self._history.search(actor, query, at, seconds=LOOKUP_SECONDS / 4)
        ):
            if record.identity in wanted:
                found.setdefault(record.identity, record)
            if len(found) == len(wanted) or time.monotonic() > deadline:
                break
        return found

    def _summarize(self, entries: list[str]) -> dict[Origin, Total]:
        totals: dict[Origin, Total] = {}
        for lesson in lessons.get(self._parts.db, [entry.rpartition("\t")[2] for entry in entries]).values():
            now = lesson.now
            total = totals.setdefault(Origin(now.source, lesson.reporter, now.batch), Total())
            total.add(Total(Counter([now.label]), now.time / 1e6))
        return totals


def _place(lesson: Lesson) -> str:
    return f"{lesson.now.time:016d}\t{lesson.key}"


def _latest_first(totals: dict[Origin, Total]) -> list[tuple[Origin, Total]]:
    return sorted(totals.items(), key=lambda item: item[1].latest, reverse=True)
