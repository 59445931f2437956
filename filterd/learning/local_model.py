"""This process's view of the model, which scoring reads without asking Redis.

It is the host's model file, mapped read-only, plus the changes that Redis has stored since.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from filterd.bayes import Model, Settings
from filterd.config import Config
from filterd.errors import FilterdError
from filterd.learning.campaigns import RecentReports
from filterd.learning.model_copy import ModelCopy
from filterd.learning.personal import PersonalModels
from filterd.senders.reputation import Reputation
from filterd.store import journal
from filterd.store.connection import Connection
from filterd.store.head import Head, Position, StoreLost, mark_lost
from filterd.store.lesson import Source, Step
from filterd.store.model_file import ModelFile, Stamp

PATIENCE_SECONDS = 30  # with the file's writer
LOOK_SECONDS = 0.02
LARGE_BYTES = 128 << 10  # Of the journal: a few milliseconds of work.
LAG_SECONDS = 3


class LocalModel:
    """Hold `lock` to use `model` or `reputation`. It is never held for long, or while waiting for Redis."""

    def __init__(self, db: Connection, config: Config, file: ModelFile) -> None:
        self._db, self._labels, self._configured = db, config.labels, config.bayes()
        self._aliases, self.file = config.aliases, file
        self.lock = threading.RLock()
        self.copy = ModelCopy.empty(self._configured, config.aliases)
        self.recent = RecentReports(db)
        self.head = Head({})
        self.loaded = self.paused = False
        self.is_followed = False  # whether a thread keeps it current
        self.has_publisher = False  # whether another process of ours reads the tables from Redis
        self.confirmed = time.monotonic()  # when it was last known to be current
        self._moved = self.confirmed  # or last went over to a new file
        self._has_seen_store = True  # False while the file is all that we have gone by
        self._tried_file: Stamp | None = None
        self.changing = threading.RLock()

    @property
    def model(self) -> Model:
        return self.copy.model

    @property
    def personal(self) -> PersonalModels:
        return self.copy.personal

    @property
    def reputation(self) -> Reputation:
        return self.copy.reputation

    @property
    def position(self) -> Position:
        return self.copy.position

    def catch_up(self, may_lag: bool = False) -> None:
        """Bring the copy level with the store. On an error the copy stays usable as it was.

        With `may_lag`, a large change is left for a moment, since the publisher's next file will have it.
        """
        with self.changing:
            patience, is_retried = time.monotonic() + PATIENCE_SECONDS, not self.loaded
            while True:
                asked = time.monotonic()
                head, changes = journal.read(
                    self._db, self.position if self.loaded else None, self._page_bytes
                )
                self._admit(head)
                is_left = (
                    may_lag and _size(changes) > LARGE_BYTES and self._expects_file(self._moved + LAG_SECONDS)
                )
                if not is_left:
                    self._follow(self.copy, changes)
                if self._take_new_file():
                    self._moved = time.monotonic()
                elif self.loaded and self.position.change_id == head.position.change_id:
                    self.copy.position = head.position  # An empty store may have a new epoch.
                    self._calibrate(self.copy)
                    self.confirmed = self._moved = asked
                    self._has_seen_store = True
                    return
                elif is_left:
                    return
                elif changes:
                    patience = asked + PATIENCE_SECONDS
                elif not is_retried:  # A failover may have taken us back to where the present file fits.
                    is_retried, self._tried_file = True, None
                elif self._expects_file(patience):
                    time.sleep(LOOK_SECONDS)
                else:
                    self._reload()

    def note_stored(self, steps: Sequence[Step], head: Head) -> None:
        """Our own change. If nobody else got one in first, there is no need to read it back."""
        with self.changing:
            if self.position.change_id == head.fields.get("previous"):
                self.head = head
                self.copy.follow(
                    steps, head.position, sum(step.lesson.features.nbytes for step in steps), self.lock
                )
                self.recent.apply(steps)
                self._calibrate(self.copy)
            else:
                with suppress(FilterdError):  # It is stored, and the journal will bring it.
                    self.catch_up()

    def _reload(self) -> None:
        """Read it all from Redis, into this process's own memory."""
        copy = ModelCopy.from_store(self._db, self._settings(), self._aliases)
        # If it was emptied or replaced meanwhile, the caller looks again.
        if copy.position.epoch == self.head.position.epoch:
            self._use(copy)

    def make_do_with_file(self) -> None:
        """If the store has never been read, go by the lessons as they were when the file was written."""
        with self.changing:
            if not self.loaded and (contents := self.file.read()):
                self.head = contents.head
                self.paused |= self.head.paused
                self._has_seen_store = False
                self._use(ModelCopy.from_file(contents, self._settings(), self._aliases))

    def load_personal(self, user: str) -> None:
        self.personal.load(self._db, user)

    def _admit(self, head: Head) -> None:
        is_replaced = head.position.epoch != self.position.epoch and not head.deliberate
        has_vanished = is_replaced and bool(self.model.labels)
        # A file may be years old, so by itself it does not speak against a store that has lessons.
        if head.lost or (has_vanished and (self._has_seen_store or not head.by_share("count"))):
            self.paused = head.paused if "paused" in head.fields else self.paused
            if not head.lost:
                mark_lost(self._db)
            raise StoreLost
        self.head, self.paused = head, head.paused

    def _expects_file(self, deadline: float) -> bool:
        return self.has_publisher and time.monotonic() < deadline and self.file.has_writer()

    @property
    def _page_bytes(self) -> int:
        return 2 * LARGE_BYTES if self.is_followed else journal.PAGE_BYTES

    def _follow(self, copy: ModelCopy, changes: Sequence[journal.Change]) -> None:
        if not changes:
            return
        started, size = time.thread_time(), _size(changes)
        steps = [step for change in changes for step in change.steps]
        copy.follow(steps, changes[-1].position, size, self.lock)
        if copy is self.copy:
            self.recent.apply(steps)
        if self.is_followed and size > LARGE_BYTES:
            time.sleep(time.thread_time() - started)  # Mail must wait its turn while this thread runs.

    def _take_new_file(self) -> bool:
        """Go over to it if the journal leads from there to the present."""
        if (stamp := self.file.stamp()) == self._tried_file:
            return False
        contents, copy = self.file.read(briefly=not (self.is_followed or self.has_publisher)), None
        if contents and journal.leads_from(self._db, contents.position):
            copy = ModelCopy.from_file(contents, self._settings(), self._aliases)
            # It must not take us back in time.
            while copy.position.epoch == self.position.epoch and (behind := self._ahead_of(copy)):
                self._follow(copy, behind)
            self._use(copy)
        self._tried_file = stamp
        return copy is not None

    def _ahead_of(self, copy: ModelCopy) -> list[journal.Change]:
        """A page of the changes that we have and it has not."""
        if copy.position.change >= self.position.change:
            return []
        _, changes = journal.read(self._db, copy.position, self._page_bytes)
        return changes[: self.position.change - copy.position.change]

    def _use(self, copy: ModelCopy) -> None:
        if copy.position == self.position:
            copy.personal.take_over(self.personal)
        else:
            self.recent.forget()
        self._calibrate(copy)
        with self.lock:
            self.copy, self.loaded = copy, True

    def _settings(self) -> Settings:
        """A class that the config no longer names stays on the side that it was taught on."""
        unnamed = {label for _, label in self.head.by_share("spam") if label not in self._labels}
        if not unnamed:
            return self._configured
        return replace(self._configured, spam_classes=self._configured.spam_classes | unnamed)

    def _calibrate(self, copy: ModelCopy) -> None:
        with self.lock:
            copy.model.calibrate(self._settings(), self.head.number(f"count\t{Source.MAILBOX}\tham"))


def _size(changes: Sequence[journal.Change]) -> int:
    return sum(len(change.data) for change in changes)
