"""The work that a long-running engine does on its own threads: follow the store, write records, fold."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from filterd.errors import FilterdError
from filterd.learning import alarms
from filterd.learning.local_model import LocalModel
from filterd.learning.recorder import FLUSH_SECONDS, Recorder
from filterd.learning.writer import Writer
from filterd.store import journal, mailbox_notes, maintenance, redis_admin, replicas
from filterd.store.connection import Connection
from filterd.store.head import StoreUnusable
from filterd.store.lesson import Source
from filterd.telemetry import log, metrics

RETRY_SECONDS = 0.25
GATHER_SECONDS = 0.03  # In a burst of changes, reading several at a time is much cheaper.
ANNOUNCE_SECONDS = 0.2
TIDY_SECONDS = 1.0


class Upkeep:
    def __init__(self, db: Connection, local: LocalModel, writer: Writer, recorder: Recorder) -> None:
        self._db, self._local, self._writer, self._recorder = db, local, writer, recorder
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._said = ""
        self._alarms: list[str] = []
        self.fault: FilterdError | None = None

    def start(self) -> None:
        """Returns after one try at loading the model. If that failed, the threads keep trying."""
        self._local.is_followed = True
        self._follow_once()
        self._local.make_do_with_file()
        self._announce()
        self._threads = [
            threading.Thread(target=self._follow, name="follow", daemon=True),
            threading.Thread(
                target=self._every, args=(FLUSH_SECONDS, self._recorder.flush, "history"), daemon=True
            ),
            threading.Thread(target=self._every, args=(TIDY_SECONDS, self._tidy, "store"), daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._threads and not self.fault:
            for thread in self._threads[1:]:
                thread.join(self._db.timeout)
            with suppress(FilterdError):
                self._recorder.flush()

    def _follow(self) -> None:
        announced, last = time.monotonic(), self._local.position
        while not self._stopping.wait(RETRY_SECONDS if self.fault else GATHER_SECONDS):
            is_owed = last != self._local.position
            self._follow_once(0 if self.fault else GATHER_SECONDS if is_owed else metrics.POLL_SECONDS)
            is_due = self.fault or time.monotonic() - announced > ANNOUNCE_SECONDS
            if is_due and not self._stopping.is_set():
                announced, last = time.monotonic(), self._local.position
                self._announce()

    def _follow_once(self, wait_seconds: float = 0) -> None:
        try:
            if wait_seconds:
                journal.wait(self._db, self._local.position, wait_seconds)
            if self._stopping.is_set():
                return
            maintenance.mend(self._db)
            self._local.catch_up(may_lag=True)
            self.fault = None
        except FilterdError as error:
            self.fault = error
        except Exception as error:
            if not self._stopping.is_set():
                log.bug("store", error)
            self.fault = StoreUnusable("the store holds something unreadable; run `filterd verify`")

    def _announce(self) -> None:
        local, lost = self._local, isinstance(self.fault, StoreUnusable)
        with local.lock:
            trained, size = local.model.trained, local.model.size
        shares = self._writer.shares(local.head)
        spam = sum(share.lessons for share in shares if share.label in local.model.settings.spam_classes)
        ham = sum(share.lessons for share in shares) - spam
        metrics.trained.set(trained)
        metrics.features.set(size)
        metrics.lessons.set(ham, "ham")
        metrics.lessons.set(spam, "spam")
        # The mailboxes' shares are meant to be full.
        fullness = (share.used / share.allowed for share in shares if share.source is not Source.MAILBOX)
        metrics.budget_used.set(max(fullness, default=0))
        metrics.lag.set(local.confirmed)
        metrics.paused.set(local.paused)
        metrics.store_up.set(lost or not self.fault)
        metrics.store_lost.set(lost)
        self._raise_alarms()

        if self.fault:
            metrics.errors.inc("store")
            mail = "mail is scored from this worker's copy" if trained else "mail cannot be scored"
            self._say(
                f"error: the store is {'lost' if lost else 'down'}; {mail}, and feedback waits",
                cause=self.fault,
            )
        elif local.paused:
            self._say("warning: paused; mail passes untagged until `filterd resume`")
        elif not trained:
            self._say(
                "warning: the model is untrained; mail passes unscored until it has learned both ham and spam"
            )
        else:
            self._say("model ready", ham=ham, spam=spam, features=size)

    def _raise_alarms(self) -> None:
        damage, differences = alarms.damage(self._db), self._writer.terms.differences(self._local.head)
        metrics.store_damaged.set(bool(damage))
        metrics.settings_differ.set(bool(differences))
        for alarm in damage + differences:
            if alarm not in self._alarms:
                log.event("error: the store needs an administrator", cause=alarm)
        self._alarms = damage + differences

    def _say(self, state: str, **fields: object) -> None:
        if state != self._said:
            self._said = state
            log.event(state, **fields)

    def _tidy(self) -> None:
        self._recorder.expire()
        if not self._local.has_publisher:
            self._writer.fold_if_due(self._local.head)
        replicas.look(self._db)
        used, most = redis_admin.memory(self._db)
        metrics.redis_used.set(used)
        metrics.redis_max.set(most)
        last = mailbox_notes.last_pass(self._db)
        metrics.sync_time.set(last.time)
        metrics.sync_seconds.set(last.seconds)
        metrics.sync_mailboxes.set(last.mailboxes - last.unreadable, "read")
        metrics.sync_mailboxes.set(last.unreadable, "unreadable")
        for what, count in last.totals.items():
            metrics.synced.set(count, what)

    def _every(self, seconds: float, job: Callable[[], None], stage: str) -> None:
        while not self._stopping.wait(seconds):
            try:
                if not self.fault:
                    job()
            except FilterdError as error:
                metrics.errors.inc(stage)
                log.warning(f"{stage} upkeep failed", cause=error)
                time.sleep(RETRY_SECONDS)
            except Exception as error:
                metrics.errors.inc(stage)
                log.bug(stage, error)
                time.sleep(TIDY_SECONDS)
