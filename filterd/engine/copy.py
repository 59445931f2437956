"""This process's copy of the tables, which scoring reads without asking Redis."""

import threading
import time
from collections.abc import Iterable
from itertools import islice

from filterd.bayes import Model, Settings
from filterd.engine.personal import MOST_LESSONS, PersonalModels, UserLessons
from filterd.store import journal, lessons, tables
from filterd.store.connection import Connection
from filterd.store.head import Head, Position, StoreUnusable
from filterd.store.lesson import Step

VANISHED = "Redis no longer holds the model; run `filterd restore FILE`, or `filterd reset` to start afresh"


class LocalCopy:
    """Hold `lock` to use `model` or `personal`. It is never held while waiting for Redis."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self._db = db
        self.lock = threading.RLock()
        self.model = Model(settings)
        self.personal = PersonalModels(set())
        self.position = Position()
        self.head = Head({})
        self.loaded = False
        self.confirmed = time.monotonic()  # when it was last known to be current
        self._reading = threading.Lock()
        self._reading_personal = threading.Lock()
        # Our own changes, by tag, that are in the model already but not yet seen in the journal.
        self._ahead: dict[str, list[Step]] = {}

    def catch_up(self) -> None:
        """Bring the copy level with the store. On an error the copy stays usable as it was."""
        with self._reading:
            while True:
                asked = time.monotonic()
                head, changes = journal.read(self._db, self.position)
                if self._has_vanished(head):
                    raise StoreUnusable(VANISHED)
                self.head = head
                if not self.loaded or (not changes and head.position.tag != self.position.tag):
                    self._reload()
                    continue
                for change in changes:
                    self._follow(change)
                if self.position.tag == head.position.tag:
                    self.confirmed = asked
                    return

    def _has_vanished(self, head: Head) -> bool:
        has_lessons = self.loaded and bool(self.head.by_share("count"))
        return has_lessons and head.position.epoch != self.position.epoch and not head.deliberate

    def _reload(self) -> None:
        position, columns = tables.load(self._db)
        if position.epoch != self.head.position.epoch:
            return  # It was emptied or replaced meanwhile; look again.
        personal = PersonalModels(lessons.personal_users(self._db))
        model = Model(self.model.settings)
        while columns:
            label, column = columns.popitem()
            model.add(label, *column)
        with self.lock:
            self.model, self.personal, self.position, self.loaded = model, personal, position, True
            self._ahead.clear()

    def _follow(self, change: journal.Change) -> None:
        with self.lock:
            ours = self._ahead.pop(change.position.tag, None) is not None
        if not ours:
            self.apply(change.steps)
        self.position = change.position

    def apply(self, steps: Iterable[Step]) -> None:
        for step in steps:
            sign, lesson = step
            with self.lock:
                if lesson.now.plain:
                    self.model.add(
                        lesson.now.label, lesson.features, (sign * lesson.now.plain, sign * lesson.now.hard)
                    )
                self.personal.apply(step)

    def run_ahead(self, tag: str) -> list[Step]:
        """A list for steps that the caller applies before storing them, so that each is weighed after the last."""
        return self._ahead.setdefault(tag, [])

    def fall_back(self, tag: str) -> None:
        """Take those steps out again. If they were stored after all, the journal brings them back."""
        with self.lock:
            self.apply(Step(-sign, lesson) for sign, lesson in reversed(self._ahead.pop(tag, [])))

    def load_personal(self, user: str) -> None:
        with self._reading_personal:
            with self.lock:
                personal = self.personal
                if not personal.lacks(user):
                    return
                personal.begin_load(user)
            entry = None
            try:
                newest = lessons.walk(self._db, lessons.by_reporter(user), newest_first=True)
                own = list(islice((lesson for lesson in newest if lesson.now.personal), MOST_LESSONS))
                entry = UserLessons(reversed(own))
            finally:
                with self.lock:
                    personal.end_load(user, entry)
