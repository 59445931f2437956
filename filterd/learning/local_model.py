"""This process's copy of the tables, which scoring reads without asking Redis."""

import heapq
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from filterd.bayes import Model, Settings
from filterd.config import Config
from filterd.learning.personal import MOST_LESSONS, PersonalModels, UserLessons
from filterd.senders.reputation import Reputation
from filterd.store import journal, lessons, tables
from filterd.store.connection import Connection
from filterd.store.head import Head, Position, StoreLost, mark_lost
from filterd.store.lesson import Lesson, Source, Step

T = TypeVar("T")
R = TypeVar("R")

TURN = 16  # lessons


class LocalModel:
    """Hold `lock` to use `model`, `personal` or `reputation`. It is never held while waiting for Redis."""

    def __init__(self, db: Connection, config: Config) -> None:
        self._db, self._labels, self._configured = db, config.labels, config.bayes()
        self._aliases = config.aliases
        self.lock = threading.RLock()
        self.model = Model(self._configured)
        self.personal = PersonalModels(config.aliases)
        self.reputation = Reputation(config.aliases)
        self.position = Position()
        self.head = Head({})
        self.loaded = self.paused = False
        self.is_followed = False  # whether a thread keeps it current, and others may be scoring
        self.confirmed = time.monotonic()  # when it was last known to be current
        self._reading = threading.Lock()
        self._reading_personal = threading.Lock()
        # Our own changes, by change ID, that are in the model already but not yet seen in the journal.
        self._ahead: dict[str, list[Step]] = {}
        self._stored: set[str] = set()  # those of them that Redis has acknowledged

    def catch_up(self) -> None:
        """Bring the copy level with the store. On an error the copy stays usable as it was."""
        with self._reading:
            while True:
                asked, stored = time.monotonic(), self._stored.copy()
                head, changes = journal.read(self._db, self.position)
                if head.lost or self._has_vanished(head):
                    self.paused = head.paused if "paused" in head.fields else self.paused
                    if not head.lost:
                        mark_lost(self._db)
                    raise StoreLost
                self.head, self.paused = head, head.paused
                has_gap = not changes and head.position.change_id != self.position.change_id
                if has_gap or not self.loaded or self._settings() != self.model.settings:
                    self._reload()
                    continue
                for change in changes:
                    self._follow(change)
                if self.position.change_id == head.position.change_id:
                    self._calibrate(self.model)
                    self.confirmed = asked
                    # Stored before we asked, yet not in the journal: a failover has lost it.
                    for change_id in stored:
                        self.fall_back(change_id)
                    self._stored -= stored
                    return

    def _settings(self) -> Settings:
        """A class that the config no longer names stays on the side that it was taught on."""
        unnamed = {label for _, label in self.head.by_share("spam") if label not in self._labels}
        return replace(self._configured, spam_classes=self._configured.spam_classes | unnamed)

    def _calibrate(self, model: Model) -> None:
        model.kept_ham = self.head.number(f"count\t{Source.MAILBOX}\tham")

    def _has_vanished(self, head: Head) -> bool:
        has_lessons = self.loaded and bool(self.head.by_share("count"))
        return has_lessons and head.position.epoch != self.position.epoch and not head.deliberate

    def _reload(self) -> None:
        position, columns = tables.load(self._db)
        if position.epoch != self.head.position.epoch:
            return  # It was emptied or replaced meanwhile; look again.
        personal = PersonalModels(self._aliases, lessons.personal_users(self._db))
        reputation = Reputation(self._aliases, lessons.votes(self._db))
        model = Model(self._settings())
        while columns:
            label, column = columns.popitem()
            model.add(label, *column)
        self._calibrate(model)
        with self.lock:
            self.model, self.personal, self.position, self.loaded = model, personal, position, True
            self.reputation = reputation
            self._ahead.clear()

    def _follow(self, change: journal.Change) -> None:
        with self.lock:
            ours = self._ahead.pop(change.position.change_id, None)
        if ours is None:
            self.in_turns(self.apply, change.steps)
        else:
            # Sums do not care about order, but a personal model does, so it goes by the journal's.
            self.in_turns(self.personal.apply, [step for step in ours if step.lesson.now.personal])
        self.position = change.position

    def in_turns(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Do each under the lock. Locks are not fair, so now and then stand back for mail to be scored."""
        results = []
        for number, item in enumerate(items, 1):
            with self.lock:
                results.append(work(item))
            if number % TURN == 0 and self.is_followed:
                time.sleep(0.0001)
        return results

    def apply(self, step: Step) -> None:
        """Hold the lock."""
        self._count(*step)
        self.personal.apply(step)

    def _count(self, sign: int, lesson: Lesson) -> None:
        self.reputation.apply(Step(sign, lesson))
        if lesson.now.plain:
            self.model.add(
                lesson.now.label, lesson.features, (sign * lesson.now.plain, sign * lesson.now.hard)
            )

    @contextmanager
    def running_ahead(self, change_id: str) -> Iterator[list[Step]]:
        """A list for steps that the caller applies before storing them. No reload can come in between."""
        with self._reading:
            yield self._ahead.setdefault(change_id, [])

    def note_stored(self, change_id: str, head: Head) -> None:
        """If nobody else got a change in first, there is no need to read ours back."""
        with self._reading:
            if change_id in self._ahead and head.fields.get("previous") == self.position.change_id:
                self._follow(journal.Change(head.position, b""))
                self.head = head
                self._calibrate(self.model)
            else:
                self._stored.add(change_id)

    def fall_back(self, change_id: str) -> None:
        """Take those steps out again. If they were stored after all, the journal brings them back."""
        with self.lock:
            for sign, lesson in reversed(self._ahead.pop(change_id, [])):
                self._count(-sign, lesson)
                self.personal.discard(lesson.reporter)

    def load_personal(self, user: str) -> None:
        with self._reading_personal:
            with self.lock:
                personal = self.personal
                if not personal.lacks(user):
                    return
                personal.begin_load(user)
                spans = [*map(lessons.by_reporter, personal.names_of(user))]
            entry = None
            try:
                each = [lessons.walk(self._db, span, newest_first=True) for span in spans]
                newest = heapq.merge(*each, key=lambda lesson: lesson.now.time, reverse=True)
                own = list(islice((lesson for lesson in newest if lesson.now.personal), MOST_LESSONS))
                entry = UserLessons(reversed(own))
            finally:
                with self.lock:
                    personal.end_load(user, entry)
