"""Teach by the rules against the store: within each reporter's bounds, and so that it can be taken back."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from filterd.bayes import Model, Personal
from filterd.config import Config
from filterd.errors import InputError, TemporaryError
from filterd.learning.draft import Draft, Trial
from filterd.learning.evidence import Evidence
from filterd.learning.local_model import LocalModel
from filterd.learning.samples import Sample
from filterd.learning.selection import Selection
from filterd.learning.teaching_rules import ADMINISTRATOR, GUESSER, Clock, Reporter, Result, TeachingRun
from filterd.learning.writer import Writer
from filterd.store import lessons, mailbox_notes
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Source

QUOTA_DAYS = 30
QUOTA_OF_CLASS = 0.01  # of the administrator's lessons, once that is more than `user_quota`
AGREED_QUOTAS = 10  # How many times `user_quota` a user has for reports that other users agree with.
KEPT_FOR_NEWS = 0.2  # Of a mailbox's quota.
LONGEST_NAME = 320
NOT_A_USER = "the user must be a mail address or a login name"


class _StoreBook:
    """The stored lessons on the messages of one change, and the draft of that change."""

    def __init__(self, local: LocalModel, draft: Draft, trial: Trial, stored: Iterable[Lesson]) -> None:
        self._local, self._draft, self._trial = local, draft, trial
        self._stored: dict[str, dict[str, Lesson]] = {}  # by message, then by reporter
        for lesson in stored:
            self._stored.setdefault(lesson.identity, {})[lesson.reporter] = lesson

    @property
    def model(self) -> Model:
        return self._trial.model

    @property
    def personal(self) -> Personal | None:
        return self._trial.personal

    def lesson(self, identity: str, reporter: Reporter) -> Lesson | None:
        about = self._stored.get(identity, {})
        if reporter.source in (Source.GUESS, Source.MAILBOX):  # They yield to anyone's word, and count once.
            said = next((lesson for lesson in about.values() if lesson.now.source is not Source.GUESS), None)
            return said or (self.guess(identity) if reporter is GUESSER else None)
        names = self._local.personal.names_of(reporter.name)
        return next((about[name] for name in names if name in about), None)

    def guess(self, identity: str) -> Lesson | None:
        return self._stored.get(identity, {}).get(GUESSER.name)

    def evidence(self, identity: str) -> list[Lesson]:
        return [one for one in self._stored.get(identity, {}).values() if one.now.source is Source.MAILBOX]

    def add(self, lesson: Lesson) -> None:
        self._draft.add(lesson)
        self._stored.setdefault(lesson.identity, {})[lesson.reporter] = lesson

    def remove(self, *old: Lesson) -> None:
        self._draft.remove(*old)
        for lesson in old:
            del self._stored[lesson.identity][lesson.reporter]


class Teacher:
    def __init__(self, db: Connection, local: LocalModel, writer: Writer, config: Config) -> None:
        self._db, self._local, self._writer, self._config = db, local, writer, config
        self._clock = Clock()

    def learn(
        self, taught: Sequence[tuple[str, Sample]], reporter: Reporter, batch: str = "", weight: float = 1.0
    ) -> list[Result]:
        """All or none of them are stored when this returns."""
        self._config.check_labels(label for label, _ in taught)

        def plan(draft: Draft) -> list[Result]:
            self._admit(reporter)
            run = self._run(draft, [sample for _, sample in taught], reporter, batch)
            run.weight = weight
            if reporter.is_bounded:
                draft.rate = reporter.name, self._config.reports_per_hour
                run.quota = self._quota_left(
                    draft, reporter, {label: self._quota(label) for label, _ in taught}
                )
            if reporter.source is Source.USER:
                run.spare = (AGREED_QUOTAS - 1) * self._config.user_quota
            return [run.teach(*one) for one in taught]

        return self._writer.change(plan)

    def learn_evidence(
        self, found: Sequence[tuple[Evidence, Sample]], user: str, batch: str, quota: int
    ) -> list[Result]:
        """From a user's mailbox, which may add `quota` lessons of each side in a month."""
        reporter = Reporter(Source.MAILBOX, user)

        def plan(draft: Draft) -> list[Result]:
            self._admit(reporter)
            run = self._run(draft, [sample for _, sample in found], reporter, batch)
            run.quota = self._quota_left(draft, reporter, {evidence.label: quota for evidence, _ in found})
            run.spare = int(quota * KEPT_FOR_NEWS)
            return [run.weigh_evidence(*one) for one in found]

        return self._writer.change(plan)

    def _run(self, draft: Draft, samples: list[Sample], reporter: Reporter, batch: str) -> TeachingRun:
        local = self._local
        stored, change_id = lessons.about_as_of(self._db, [sample.identity for sample in samples])
        if change_id != local.position.change_id:
            local.catch_up()  # A lesson cannot be taken out of a model that has yet to get it.
        if reporter.source is Source.USER:
            local.load_personal(reporter.name)
        trial = Trial(local, draft, [sample.features for sample in samples], reporter.name)
        book = _StoreBook(local, draft, trial, stored)
        run = TeachingRun(book, self._clock, reporter, batch, tag_at=self._config.tag_at)
        if reporter.source in (Source.USER, Source.MAILBOX):
            run.reports = local.recent.read([Source.USER], self._config.labels)
        return run

    def _admit(self, reporter: Reporter) -> None:
        if not reporter.is_bounded:
            return
        name = reporter.name
        if not name or len(name) > LONGEST_NAME or not name.isprintable() or name == GUESSER.name:
            raise InputError(NOT_A_USER)
        if self._local.paused:
            raise TemporaryError("filterd is paused, and takes no reports until it resumes")

    def _quota(self, label: str) -> int:
        """Measured against the administrator's lessons, which no user can add to."""
        trusted = self._local.head.by_share("count").get((Source.ADMINISTRATOR, label), 0)
        return max(self._config.user_quota, int(QUOTA_OF_CLASS * trusted))

    def _quota_left(self, draft: Draft, reporter: Reporter, quotas: dict[str, int]) -> Counter[str]:
        """How many more lessons of each label may count in the shared model."""
        since = int((time.time() - QUOTA_DAYS * 86400) * 1e6)
        room: Counter[str] = Counter()
        for label, most in quotas.items():
            span = lessons.under_quota(reporter.name, reporter.source, label, since)
            used = lessons.count(self._db, span)
            room[label] = most - used
            if used < most:
                draft.ceilings.append((span, used))
        return room

    def _keep_away(self, found: Iterable[Lesson]) -> None:
        """A Sieve script may have reported a move that `filterd sync` has yet to see."""
        marks = [
            mailbox_notes.undone(
                str(self._config.aliases.user(lesson.reporter)), lesson.identity, lesson.now.label
            )
            for lesson in found
            if lesson.now.source is Source.USER
        ]
        mailbox_notes.set_marks(self._db, marks)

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
            self._keep_away(found)
            draft.remove(*found)
            known = {lesson.identity for lesson in found}
            return [Result.FORGOTTEN if identity in known else Result.UNKNOWN for identity in identities]

        return self._writer.change(plan)

    def undo(self, keys: Sequence[str], chosen: Selection) -> int:
        """Take back the chosen teachings. Where one replaced a label that is not chosen, that label returns."""

        def plan(draft: Draft) -> int:
            found = [lesson for lesson in lessons.get(self._db, keys).values() if chosen.touches(lesson)]
            self._keep_away(lesson for lesson in found if chosen.has(lesson, lesson.now))
            for lesson in found:
                draft.remove(lesson)
                if kept := chosen.leaves(lesson):
                    draft.add(
                        replace(lesson, now=kept[-1], earlier=tuple(kept[:-1]), revision=lessons.random_id())
                    )
            return len(found)

        return self._writer.change(plan)
