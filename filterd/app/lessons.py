"""List what was learned, from whom and when, and take it back."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from filterd.app import paging
from filterd.app.access.actors import Actor
from filterd.app.paging import Page
from filterd.app.parts import Parts
from filterd.bayes import UNIT
from filterd.errors import InputError
from filterd.learning.selection import Selection
from filterd.store import lessons
from filterd.store.lesson import Lesson


@dataclass(frozen=True)
class LessonQuery:
    """A lesson must meet every condition that is given."""

    reporter: str | None = None  # a user, a trap or an @domain
    source: str | None = None
    label: str | None = None
    import_id: str | None = None
    message: str | None = None  # its identity, or the start of that
    since: float | None = None
    until: float | None = None


class LessonInfo(NamedTuple):
    time: float
    label: str
    source: str
    reporter: str
    shared_weight: float  # 1 is a full lesson
    import_id: str
    message: str


class UndoPlan(NamedTuple):
    query: LessonQuery
    keys: list[str]
    # By source, reporter and class. The class is None where it is an earlier label that was chosen.
    counts: Counter[tuple[str, str, str | None]]
    returning: int  # lessons that go back to an earlier label


class Lessons:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def search(
        self, actor: Actor, query: LessonQuery, cursor: str | None = None, size: int = 10 * paging.SIZE
    ) -> Page[LessonInfo]:
        """Oldest first."""
        found = self._selection(actor, query).find(
            self._parts.db, start=int((cursor or "0").partition(" ")[0])
        )
        page = paging.first((lesson for lesson in found if _place(lesson) > (cursor or "")), size, _place)
        return Page([*map(_info, page.items)], page.next)

    def plan_undo(self, actor: Actor, query: LessonQuery) -> UndoPlan:
        if query == LessonQuery() or "" in (query.reporter, query.import_id, query.message):
            raise InputError(
                "say which lessons, with --reporter, --source, --label, --import, --message or --since"
            )
        chosen = self._selection(actor, query)
        keys, counts, returning = [], Counter[tuple[str, str, str | None]](), 0
        for lesson in chosen.find(self._parts.db, replaced_too=True):
            keys.append(lesson.key)
            is_current = chosen.has(lesson, lesson.now)
            counts[lesson.now.source, lesson.reporter, lesson.now.label if is_current else None] += 1
            returning += is_current and bool(chosen.leaves(lesson))
        return UndoPlan(query, keys, counts, returning)

    def undo(self, actor: Actor, plan: UndoPlan) -> int:
        """Takes back no more than the plan showed, and returns how many lessons that was."""
        chosen, keys = self._selection(actor, plan.query), plan.keys
        pages = (keys[at : at + lessons.PAGE] for at in range(0, len(keys), lessons.PAGE))
        return sum(self._parts.teacher.undo(page, chosen) for page in pages)

    def _selection(self, actor: Actor, query: LessonQuery) -> Selection:
        parts = self._parts
        whose = [parts.rights.user(actor, query.reporter)] if query.reporter else parts.rights.scope(actor)
        reporters = None
        if whose is not None:
            # A lesson keeps the name that it was taught under, which may since have become an alias.
            users = {name: parts.aliases.user(name) for name in lessons.reporters(parts.db)}
            reporters = frozenset(
                name for name, user in users.items() if any(own.covers(user) for own in whose)
            )
        labels = {label.lower(): label for label in parts.config.labels}
        label = query.label and labels.get(query.label.lower(), query.label)
        return Selection(
            reporters, query.source, label, query.import_id, query.message, query.since, query.until
        )


def _place(lesson: Lesson) -> str:
    return f"{lesson.now.time:016d} {lesson.key}"


def _info(lesson: Lesson) -> LessonInfo:
    now = lesson.now
    weight = round(now.plain / UNIT, 2)
    return LessonInfo(
        now.time / 1e6, now.label, now.source, lesson.reporter, weight, now.batch, lesson.identity
    )
