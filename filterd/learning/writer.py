"""Put a change into the store, then into this process's copy, and keep the store inside its budget."""

import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from filterd.config import Config
from filterd.errors import TemporaryError
from filterd.learning import budget
from filterd.learning.draft import Draft
from filterd.learning.local_model import LocalModel
from filterd.learning.shared_settings import Terms
from filterd.store import history, lessons, replicas, tables
from filterd.store.connection import Connection, StoreFull
from filterd.store.head import TERMS, Head, read_head
from filterd.telemetry import metrics

T = TypeVar("T")

ATTEMPTS = 30
RECORDS_SHED = 2 << 20


class Writer:
    def __init__(self, db: Connection, local: LocalModel, config: Config) -> None:
        self._db, self._local, self._config = db, local, config
        self._turn = threading.RLock()
        self.head = Head({})  # as of our last change
        self.evicted = 0
        self.terms = Terms(config)
        self._primary = ""  # the last that confirmed our reads

    def change(self, plan: Callable[[Draft], T]) -> T:
        """Store what `plan` drafts. It runs again if someone else got there first."""
        if not self._turn.acquire(timeout=2 * self._db.timeout):
            raise TemporaryError("the store is busy; try again later")
        try:
            try:
                result = self._change(plan)
            except StoreFull:
                self._make_room()
                result = self._change(plan)
            self._evict(self.head)
            return result
        finally:
            self._turn.release()

    def _change(self, plan: Callable[[Draft], T], needs_head: bool = False) -> T:
        for attempt in range(ATTEMPTS):
            # The commit checks what the plan rests on, so a followed copy is current enough for a first try.
            if is_fresh := attempt > 0 or needs_head or not (self._local.is_followed and self._local.loaded):
                self._local.catch_up()
            self.head = self._local.head
            draft = Draft(self._local)
            try:
                result = plan(draft)
                if draft.steps:
                    self.head = self._commit(draft, self.head)
                    self._local.note_stored(draft.steps, self.head)
                    return result
                if not is_fresh:
                    self._local.catch_up()  # "Nothing to do" is no answer from a store that was lost.
                # Nor is it one if an earlier try reached only the primary, or we read from its forerunner.
                read_from, self._primary = self._primary, replicas.confirm_all(self._db)
                if read_from == self._primary:
                    return result
            except lessons.Conflict:
                pass
            time.sleep(random.uniform(0, 0.002 * attempt))
        raise TemporaryError("others keep changing the same lessons; try again later")

    def _commit(self, draft: Draft, head: Head) -> Head:
        self.terms.admit(head, draft.steps)
        seen = {name: head.fields.get(name, "") for name in TERMS}
        fields = self.terms.to_record(head)
        if not any(sign > 0 for sign, _ in draft.steps):
            fields.pop("model", None)  # Taking a lesson out says nothing of how the rest were taught.
        with replicas.confirmed(self._db) as db:
            return lessons.commit(db, draft.epoch, draft.steps, draft.rate, draft.ceilings, seen, fields)

    def limit(self, head: Head) -> int:
        return budget.total(self.terms.settled(head))

    def shares(self, head: Head) -> list[budget.Share]:
        return budget.shares(self.terms.settled(head))

    def evict(self) -> int:
        """Bring the store inside its budget as it is now. Returns how many lessons went."""
        with self._turn:
            before = self.evicted
            self._local.catch_up()
            self._evict(self._local.head)
            return self.evicted - before

    def _evict(self, head: Head) -> None:
        while any(share.used > share.allowed for share in self.shares(head)):
            if not (evicted := self._change(self._plan_eviction, needs_head=True)):
                return
            head = self.head
            self.evicted += evicted
            metrics.evictions.inc(by=evicted)
            # The tables shrink only when they are folded, and until then too much would go.
            if tables.is_due(head, self.limit(head), bulk=True):
                head = self._fold()

    def _plan_eviction(self, draft: Draft) -> int:
        over = (share for share in self.shares(self._local.head) if share.used > share.allowed)
        doomed = [lesson for share in over for lesson in budget.first_to_go(self._db, share)]
        draft.remove(*doomed)
        return len(doomed)

    def _make_room(self) -> None:
        """Redis is full. Lessons inside the budget stay, but the history gives way to new ones."""
        evicted = self.evicted
        self._evict(self._local.head)
        if self.evicted > evicted:
            tables.fold(self._db)
        history.expire(
            self._db, max(0, history.size(self._db).bytes - RECORDS_SHED), self._config.history_age
        )

    def fold_if_due(self, head: Head, bulk: bool = False) -> None:
        if tables.is_due(head, self.limit(head), bulk):
            head = self._fold()
            with self._turn:
                self._evict(head)  # Only now is it known how much the tables have grown.

    def _fold(self) -> Head:
        tables.fold(self._db)
        self.head = read_head(self._db)
        return self.head
