"""Teach by the rules against the store: within each reporter's bounds, and so that it can be taken back."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from filterd.bayes import Model, Personal
from filterd.config import Config
from filterd.errors import InputError, TemporaryError
from filterd.learning.local_model import LocalModel
from filterd.learning.samples import Sample
from filterd.learning.selection import Selection
from filterd.learning.teaching_rules import ADMINISTRATOR, GUESSER, Clock, Reporter, Result, TeachingRun
from filterd.learning.writer import Draft, Writer
from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Source

QUOTA_DAYS = 30
QUOTA_OF_CLASS = 0.01  # of the administrator's lessons, once that is more than `user_quota`
LONGEST_NAME = 320
NOT_A_USER = "the user must be a mail address or a login name"


class _StoreBook:
    """The stored lessons that one change can touch, and the draft of that change."""

    def __init__(self, local: LocalModel, draft: Draft, stored: dict[tuple[str, str], Lesson]) -> None:
        self._local, self._draft, self._stored = local, draft, stored

    @property
    def model(self) -> Model:
        return self._local.model

    def personal(self, user: str) -> Personal | None:
        return self._local.personal.get(user)

    def lesson(self, identity: str, reporter: Reporter) -> Lesson | None:
        return self._stored.get((identity, reporter.name))

    def add(self, lesson: Lesson) -> None:
        self._draft.add(lesson)
        self._stored[lesson.identity, lesson.reporter] = lesson

    def remove(self, *old: Lesson) -> None:
        self._draft.remove(*old)
        for lesson in old:
            self._stored.pop((lesson.identity, lesson.reporter), None)


class Teacher:
    def __init__(self, db: Connection, local: LocalModel, writer: Writer, config: Config) -> None:
        self._db, self._local, self._writer, self._config = db, local, writer, config
        self._clock = Clock()

    def learn(
        self, taught: Sequence[tuple[str, Sample]], reporter: Reporter, batch: str = ""
    ) -> list[Result]:
        """All or none of them are stored when this returns."""
        self._config.check_labels(label for label, _ in taught)

        def plan(draft: Draft) -> list[Result]:
            self._admit(reporter)
            stored = self._replaceable([sample.identity for _, sample in taught], reporter)
            quota = self._quota_left(draft, reporter, {label for label, _ in taught})
            if reporter.source is Source.USER:
                self._local.load_personal(reporter.name)
            run = TeachingRun(_StoreBook(self._local, draft, stored), self._clock, reporter, batch, quota)
            with draft.writing():
                return self._local.in_turns(lambda one: run.teach(*one), taught)

        return self._writer.change(plan)

    def _replaceable(self, identities: list[str], reporter: Reporter) -> dict[tuple[str, str], Lesson]:
        """By message and by the name of the reporter whose word stands or falls with it."""
        if reporter is GUESSER:  # A guess yields to anyone's word.
            return {(lesson.identity, GUESSER.name): lesson for lesson in lessons.about(self._db, identities)}
        with self._local.lock:
            names = [*reversed(self._local.personal.names_of(reporter.name)), GUESSER.name]
        found = lessons.get(self._db, [identity + name for identity in identities for name in names])
        return {
            (lesson.identity, GUESSER.name if lesson.reporter == GUESSER.name else reporter.name): lesson
            for lesson in found.values()
        }

    def _admit(self, reporter: Reporter) -> None:
        if not reporter.is_bounded:
            return
        name = reporter.name
        if not name or len(name) > LONGEST_NAME or not name.isprintable() or name == GUESSER.name:
            raise InputError(NOT_A_USER)
        if self._local.paused:
            raise TemporaryError("filterd is paused, and takes no reports until it resumes")

    def _quota_left(self, draft: Draft, reporter: Reporter, labels: set[str]) -> Counter[str] | None:
        """How many more lessons of each label may count in the shared model. None is no limit."""
        if not reporter.is_bounded:
            return None
        draft.rate = reporter.name, self._config.reports_per_hour
        # Measured against the administrator's lessons, which no user can add to.
        trusted = self._local.head.by_share("count")
        since = int((time.time() - QUOTA_DAYS * 86400) * 1e6)
        room: Counter[str] = Counter()
        for label in labels:
            most = max(
                self._config.user_quota, int(QUOTA_OF_CLASS * trusted.get((Source.ADMINISTRATOR, label), 0))
            )
            span = lessons.under_quota(reporter.name, reporter.source, label, since)
            used = lessons.count(self._db, span)
            room[label] = most - used
            if used < most:
                draft.ceilings.append((span, used))
        return room

    def forget(self, identities: Sequence[str], reporter: Reporter) -> list[Result]:
        """A user's or a domain's own lessons on these messages go. For the administrator, everyone's do."""

        def plan(draft: Draft) -> list[Result]:
            self._admit(reporter)
            found = lessons.about(self._db, identities)
            if reporter is not ADMINISTRATOR:
                user_of = self._config.aliases.user
                found = [
                    lesson for lesson in found if user_of(reporter.name).covers(user_of(lesson.reporter))
                ]
            with draft.writing():
                draft.remove(*found)
            known = {lesson.identity for lesson in found}
            return [Result.FORGOTTEN if identity in known else Result.UNKNOWN for identity in identities]

        return self._writer.change(plan)

    def undo(self, keys: Sequence[str], chosen: Selection) -> int:
        """Take back the chosen teachings. Where one replaced a label that is not chosen, that label returns."""

        def plan(draft: Draft) -> int:
            found = [lesson for lesson in lessons.get(self._db, keys).values() if chosen.touches(lesson)]
            with draft.writing():
                for lesson in found:
                    draft.remove(lesson)
                    if kept := chosen.leaves(lesson):
                        draft.add(
                            replace(
                                lesson, now=kept[-1], earlier=tuple(kept[:-1]), revision=lessons.random_id()
                            )
                        )
            return len(found)

        return self._writer.change(plan)
