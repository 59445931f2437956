"""What one report does to the lessons. The daemon and `filterd evaluate` both teach by these rules."""

import time
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from filterd.bayes import Model, Personal, Weights
from filterd.learning.samples import Sample
from filterd.store.lesson import Lesson, Source, Teaching

MOST_EARLIER = 8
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

    def personal(self, user: str) -> Personal | None: ...

    def lesson(self, identity: str, reporter: Reporter) -> Lesson | None:
        """The one that this reporter's word on that message would replace."""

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

    def teach(self, label: str, sample: Sample) -> Result:
        book, reporter = self.book, self.reporter
        old = book.lesson(sample.identity, reporter)
        # Only a report replaces what someone has said; a guess or a sent message does not.
        if old and old.now.source is reporter.source:
            if old.now.label == label:
                return Result.UNCHANGED
        elif old and reporter.source in (Source.GUESS, Source.OUTGOING):
            return Result.UNCHANGED
        is_shared = self.quota is None or self.quota[label] > 0
        if not is_shared and reporter.source is Source.OUTGOING:
            return Result.UNCHANGED

        features, earlier = sample.features, tuple[Teaching, ...]()
        if old:
            book.remove(old)
            # The same features, so that going back to the old label restores the old counts exactly.
            features, past = old.features, (*old.earlier, old.now)
            earlier = past[:1] + past[1:][1 - MOST_EARLIER :]
        elif guess := book.lesson(sample.identity, GUESSER):
            book.remove(guess)
        model, personal, private = book.model, 0, 0
        if reporter.source is Source.USER:
            own = book.personal(reporter.name) or Personal()
            personal = max(1, model.personal_weight(label, features, own))
            private = 0 if is_shared else model.weigh(label, features, own).hard
        weights = model.weigh(label, features) if is_shared else Weights(0, 0)
        if self.quota is not None:
            self.quota[label] -= 1

        spam_side = int(label in model.settings.spam_classes)
        now = Teaching(
            label, reporter.source, self.clock.tick(), self.batch, *weights, personal, private, spam_side
        )
        book.add(Lesson(sample.identity, reporter.name, features, now, earlier, sender=sample.sender))
        return Result.RELABELLED if old else Result.LEARNED
