"""Turn reports into lessons: whose they are, what they weigh, and how they are taken back."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from filterd.bayes import Personal, Weights
from filterd.config import Config
from filterd.errors import InputError, TemporaryError
from filterd.learning.local_model import LocalModel
from filterd.learning.samples import Sample
from filterd.learning.selection import Selection
from filterd.learning.writer import Draft, Writer
from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Source, Teaching

PULL_DAYS = 30
PULL_SHARE = 0.01  # of the class's lessons, once that is more than `user_pull`
MOST_EARLIER = 8
LONGEST_NAME = 320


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


def check_labels(labels: Iterable[str], config: Config) -> None:
    if unknown := sorted(set(labels) - set(config.labels)):
        known = ", ".join(config.labels)
        raise InputError(
            f"unknown class {unknown[0]!r}; use one of {known}, or add it to [classes] in the config"
        )


class Teacher:
    def __init__(self, db: Connection, local: LocalModel, writer: Writer, config: Config) -> None:
        self._db, self._local, self._writer, self._config = db, local, writer, config
        self._clock = 0

    def learn(
        self, taught: Sequence[tuple[str, Sample]], reporter: Reporter, batch: str = ""
    ) -> list[Result]:
        """All or none of them are stored when this returns."""
        check_labels({label for label, _ in taught}, self._config)

        def plan(draft: Draft) -> list[Result]:
            self._admit(reporter)
            identities = [sample.identity for _, sample in taught]
            if reporter is GUESSER:
                # A guess yields to anyone's word.
                stored = {
                    lesson.identity + GUESSER.name: lesson for lesson in lessons.about(self._db, identities)
                }
            else:
                stored = lessons.get(
                    self._db, [i + name for i in identities for name in (reporter.name, GUESSER.name)]
                )
            room = self._room_to_pull(draft, reporter, {label for label, _ in taught})
            if reporter.source is Source.USER:
                self._local.load_personal(reporter.name)
            with draft.writing():
                return self._local.in_turns(
                    lambda one: self._teach(draft, stored, room, *one, reporter, batch), taught
                )

        return self._writer.change(plan)

    def _teach(
        self,
        draft: Draft,
        stored: dict[str, Lesson],
        room: Counter[str] | None,
        label: str,
        sample: Sample,
        reporter: Reporter,
        batch: str,
    ) -> Result:
        old = stored.get(sample.identity + reporter.name)
        # Only a report replaces what someone has said; a guess or a sent message does not.
        if old and old.now.source is reporter.source:
            if old.now.label == label:
                return Result.UNCHANGED
        elif old and reporter.source in (Source.GUESS, Source.OUTGOING):
            return Result.UNCHANGED
        pulls = room is None or room[label] > 0
        if not pulls and reporter.source is Source.OUTGOING:
            return Result.UNCHANGED

        features, earlier = sample.features, tuple[Teaching, ...]()
        if old:
            draft.remove(old)
            # The same features, so that going back to the old label restores the old counts exactly.
            features, past = old.features, (*old.earlier, old.now)
            earlier = past[:1] + past[1:][1 - MOST_EARLIER :]
        elif guess := stored.pop(sample.identity + GUESSER.name, None):
            draft.remove(guess)
        model, personal, private = self._local.model, 0, 0
        if reporter.source is Source.USER:
            own = self._local.personal.get(reporter.name) or Personal()
            personal = max(1, model.personal_weight(label, features, own))
            private = 0 if pulls else model.weigh(label, features, own).hard
        weights = model.weigh(label, features) if pulls else Weights(0, 0)
        if room is not None:
            room[label] -= 1

        spam_side = int(label in model.settings.spam_classes)

        # Never the same time twice, so that lessons keep their order.
        self._clock = max(time.time_ns() // 1000, self._clock + 1)
        now = Teaching(label, reporter.source, self._clock, batch, *weights, personal, private, spam_side)
        lesson = Lesson(sample.identity, reporter.name, features, now, earlier)
        draft.add(lesson)
        stored[lesson.key] = lesson
        return Result.RELABELLED if old else Result.LEARNED

    def _admit(self, reporter: Reporter) -> None:
        if not reporter.is_bounded:
            return
        name = reporter.name
        if not name or len(name) > LONGEST_NAME or not name.isprintable() or name == GUESSER.name:
            raise InputError("the user must be a mail address or a login name")
        if self._local.paused:
            raise TemporaryError("filterd is paused, and takes no reports until it resumes")

    def _room_to_pull(self, draft: Draft, reporter: Reporter, labels: set[str]) -> Counter[str] | None:
        """How many more lessons of each label may count in the shared model. None is no limit."""
        if not reporter.is_bounded:
            return None
        draft.rate = reporter.name, self._config.reports_per_hour
        # Measured against the administrator's lessons, which no user can add to.
        trusted = self._local.head.by_share("count")
        since = int((time.time() - PULL_DAYS * 86400) * 1e6)
        room: Counter[str] = Counter()
        for label in labels:
            most = max(
                self._config.user_pull, int(PULL_SHARE * trusted.get((Source.ADMINISTRATOR, label), 0))
            )
            span = lessons.pulling(reporter.name, reporter.source, label, since)
            used = lessons.count(self._db, span)
            room[label] = most - used
            if used < most:
                draft.ceilings.append((span, used))
        return room

    def forget(self, identities: Sequence[str], reporter: Reporter) -> list[Result]:
        """A user's own lessons on these messages go. For the administrator, everyone's do."""

        def plan(draft: Draft) -> list[Result]:
            self._admit(reporter)
            if reporter is ADMINISTRATOR:
                found = lessons.about(self._db, identities)
            else:
                found = list(
                    lessons.get(self._db, [identity + reporter.name for identity in identities]).values()
                )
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
                                lesson, now=kept[-1], earlier=tuple(kept[:-1]), revision=lessons.new_tag()
                            )
                        )
            return len(found)

        return self._writer.change(plan)
