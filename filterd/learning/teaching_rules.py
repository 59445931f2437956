"""What one report does to the lessons. The daemon and `filterd evaluate` both teach by these rules."""

import time
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np

from filterd.bayes import UNIT, Model, Personal, Weights
from filterd.learning import agreement
from filterd.learning.agreement import Votes
from filterd.learning.campaigns import Reports
from filterd.learning.evidence import Evidence
from filterd.learning.samples import Sample
from filterd.store.lesson import Lesson, Source, Teaching

MOST_EARLIER = 8
NOTHING = Weights(0, 0)
LONGEST_NUDGE = 1_000_000  # microseconds


class Reporter(NamedTuple):
    source: Source
    name: str = ""

    @property
    def is_bounded(self) -> bool:
        return self.source not in (Source.ADMINISTRATOR, Source.GUESS)


ADMINISTRATOR = Reporter(Source.ADMINISTRATOR)
GUESSER = Reporter(Source.GUESS, "(guess)")


class Result(StrEnum):
    LEARNED = "learned"
    RELABELLED = "relabelled"
    UNCHANGED = "unchanged"
    FORGOTTEN = "forgotten"
    UNKNOWN = "unknown"


class Book(Protocol):
    """Where lessons are kept. What is added or removed is in `model` at once."""

    @property
    def model(self) -> Model: ...

    @property
    def personal(self) -> Personal | None:
        """The reporter's own model."""

    def lesson(self, identity: str, reporter: Reporter) -> Lesson | None:
        """The one that this reporter's word on that message would replace."""

    def guess(self, identity: str) -> Lesson | None: ...

    def evidence(self, identity: str) -> list[Lesson]:
        """What was learned of that message from anyone's mailbox."""

    def add(self, lesson: Lesson) -> None: ...

    def remove(self, *old: Lesson) -> None: ...


class Clock:
    """Microseconds, and never the same twice, so that lessons keep their order."""

    def __init__(self) -> None:
        self._last = 0

    def tick(self) -> int:
        now = time.time_ns() // 1000
        # Further behind than that, the system's clock was wrong before and has been set right.
        self._last = self._last + 1 if 0 <= self._last - now < LONGEST_NUDGE else now
        return self._last


@dataclass
class TeachingRun:
    """One reporter teaching some messages."""

    book: Book
    clock: Clock
    reporter: Reporter
    batch: str = ""
    quota: Counter[str] | None = None  # How many more lessons of each label count in the shared model.
    spare: int = 0  # How many beyond that if enough users agree; or, of evidence, how many must be news.
    reports: Reports = field(default_factory=Reports)  # the users' recent ones
    tag_at: float = 0.0
    weight: float = 1.0  # Of each lesson. Only a guess has less.

    def teach(self, label: str, sample: Sample) -> Result:
        book, reporter = self.book, self.reporter
        old = book.lesson(sample.identity, reporter)
        # Only a report replaces what someone has said; a guess or a sent message does not.
        if old and old.now.source is reporter.source:
            if old.now.label == label:
                return Result.UNCHANGED
        elif old and reporter.source in (Source.GUESS, Source.OUTGOING):
            return Result.UNCHANGED
        if not self._has_room(label) and reporter.source is Source.OUTGOING:
            return Result.UNCHANGED

        features, earlier, was = sample.features, tuple[Teaching, ...](), None
        if old:
            was = book.model.score(features) if old.now.source is Source.MAILBOX else None
            book.remove(old)
            # The same features, so that going back to the old label restores the old counts exactly.
            features = features if np.array_equal(features, old.features) else old.features
            past = (*old.earlier, old.now)
            earlier = past[:1] + past[1:][1 - MOST_EARLIER :]
        elif guess := book.guess(sample.identity):
            book.remove(guess)
        if reporter is ADMINISTRATOR:
            book.remove(*book.evidence(sample.identity))

        if reporter.source is Source.USER:
            now = self._report(label, Sample(sample.identity, features), was)
        else:
            now = self._teaching(
                label,
                book.model.weigh(label, features).times(self.weight) if self._has_room(label) else NOTHING,
            )
        features = np.array(features)  # Without the message's portions, since caches keep the lesson.
        book.add(
            lesson := Lesson(sample.identity, reporter.name, features, now, earlier, sender=sample.sender)
        )
        if reporter.source is Source.USER:
            self.reports.add(lesson)
        return Result.RELABELLED if old and was is None else Result.LEARNED

    def _report(self, label: str, sample: Sample, was: float | None) -> Teaching:
        """It counts in full for its reporter, who alone gets what the shared counts leave out."""
        model, features = self.book.model, sample.features
        own = self.book.personal or Personal()
        votes = Votes.among(self.reports.like(features), self.reporter.name, model.settings.sign(label) > 0)
        weights = NOTHING
        if self._has_room(label, self.spare if votes.users >= agreement.DECISIVE else 0):
            if votes.users > 1:
                self.book.remove(*self.book.evidence(sample.identity))
            weights = agreement.shared_weights(model, label, features, votes, self.tag_at, was)
        private = (
            0 if weights.plain == UNIT else max(0, model.weigh(label, features, own).hard - weights.hard)
        )
        personal = max(1, model.personal_weight(label, features, own))
        return self._teaching(label, weights)._replace(personal=personal, private=private)

    def weigh_evidence(self, evidence: Evidence, sample: Sample) -> Result:
        """It yields to anyone's word on the message, and to any user's on its campaign."""
        book, label, features = self.book, evidence.label, evidence.features(sample.features)
        if book.lesson(sample.identity, self.reporter) or not self._has_room(label):
            return Result.UNCHANGED
        if any(report.is_spam != (label == "spam") for report in self.reports.like(features)):
            return Result.UNCHANGED
        if not (weights := evidence.weights(book.model, features)):
            return Result.UNCHANGED
        # The last of the quota is kept for mail that the model did not know already.
        if not weights.hard and not self._has_room(label, -self.spare):
            return Result.UNCHANGED
        if guess := book.guess(sample.identity):
            book.remove(guess)
        sender = "" if evidence is Evidence.SENT else sample.sender
        book.add(
            Lesson(
                sample.identity, self.reporter.name, features, self._teaching(label, weights), sender=sender
            )
        )
        return Result.LEARNED

    def _has_room(self, label: str, more: int = 0) -> bool:
        return self.quota is None or self.quota[label] + more > 0

    def _teaching(self, label: str, weights: Weights) -> Teaching:
        if self.quota is not None and weights.plain:
            self.quota[label] -= 1
        spam_side = int(label in self.book.model.settings.spam_classes)
        return Teaching(label, self.reporter.source, self.clock.tick(), self.batch, *weights, 0, 0, spam_side)
