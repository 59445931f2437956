"""Keep the host's model file close to the store, so that the other processes hold little of their own."""

import math
import threading
import time
from contextlib import ExitStack, suppress

from filterd.errors import FilterdError
from filterd.learning.local_model import LARGE_BYTES, LocalModel
from filterd.learning.writer import Writer
from filterd.senders.local_tables import LocalTables
from filterd.store import journal, maintenance
from filterd.store.connection import Connection
from filterd.store.head import Position
from filterd.store.model_file import Contents
from filterd.telemetry import log, metrics

# Every process holds the journal since the file, and a command that starts must first add it up.
MOST_BEHIND = 4 << 20
REST_SECONDS = 0.5  # After that long with no change, less will do: workers may be waiting for it.
OLDEST_SECONDS = 900  # Writing the whole file for every small change would wear the disk.
POLL_SECONDS = 0.2
RETRY_SECONDS = 10
ATTEMPTS = 2


class Publisher:
    def __init__(self, db: Connection, local: LocalModel, writer: Writer, senders: LocalTables) -> None:
        self._db, self._local, self._writer, self._senders = db, local, writer, senders
        self._file = local.file
        self._moved = self._failed = self._fold_failed = -math.inf  # when each last happened
        self._due = -math.inf  # when any change is worth a new file
        self._position = Position()
        self._complaint = ""

    def claim(self) -> bool:
        """Become the file's writer, unless another process is, or the last write has only just failed."""
        if time.monotonic() - self._failed < RETRY_SECONDS:
            return False
        try:
            if not self._db.embedded:
                self._file.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return self._file.become_writer()
        except OSError as error:
            self._give_up(error)
            return False

    def run(self, stopping: threading.Event) -> None:
        """For the daemon's process that does nothing else. It leaves the file current."""
        self._file.remove_strays()
        while True:
            is_last = stopping.is_set()
            try:
                self._tend(is_last)
            except FilterdError:  # The workers say what is wrong with the store.
                self._local.make_do_with_file()  # As they do, so that an emptied Redis is not taken for a new one.
            except Exception as error:
                self._give_up(error)
                log.bug("store", error)
                stopping.wait(RETRY_SECONDS)
            if is_last:
                return
            stopping.wait(POLL_SECONDS)

    def leave_file(self) -> None:
        """For a command that ends. Only the embedded store's folder is sure to be a place for the site's data."""
        with suppress(OSError, FilterdError), ExitStack() as stack:  # The next command then reads Redis.
            stack.callback(self._file.resign)
            is_wanted = self._db.embedded and self._local.loaded and self._is_unusable(LARGE_BYTES)
            if is_wanted and self._file.become_writer():
                self._file.write(self._contents())

    def _tend(self, is_last: bool) -> None:
        local, is_writer, now = self._local, self.claim(), time.monotonic()
        local.has_publisher = not is_writer  # Another daemon's, perhaps.
        maintenance.mend(self._db)
        local.catch_up()
        if local.position != self._position:
            self._position, self._moved = local.position, now
        if is_writer and not local.copy.source:
            self._write(with_personal=False)  # The workers are waiting, so those come in the next round.
            self._due = -math.inf
            return
        if not is_last:
            self._fold()
        most = MOST_BEHIND if now - self._moved < REST_SECONDS else LARGE_BYTES
        is_due = is_last or now > self._due
        if is_writer and (self._is_unusable(most) or (is_due and self._differs())):
            self._write(with_personal=True)
            self._due = now + (RETRY_SECONDS if local.personal.unfiled() else OLDEST_SECONDS)
        elif is_due:
            self._due = now + OLDEST_SECONDS

    def _fold(self) -> None:
        if time.monotonic() - self._fold_failed > RETRY_SECONDS:
            try:
                self._writer.fold_if_due(self._local.head)
            except FilterdError as error:
                self._fold_failed = time.monotonic()
                metrics.errors.inc("store")
                log.warning("store upkeep failed", cause=error)

    def _is_unusable(self, most_behind: int) -> bool:
        """Whether a process that started now would be slow, or would do wrong without Redis."""
        copy = self._local.copy
        if not copy.source or copy.followed_bytes > most_behind or copy.source.stamp != self._file.stamp():
            return True
        file = copy.source
        return file.head.paused != self._local.paused or not journal.leads_from(self._db, file.position)

    def _differs(self) -> bool:
        copy = self._local.copy
        return (
            not copy.source
            or copy.source.position != copy.position
            or self._senders.differ_from(copy.source)
            or bool(copy.personal.unfiled())
        )

    def _contents(self) -> Contents:
        local = self._local
        senders = self._senders.to_file(local.copy.source)
        with local.changing:
            local.catch_up()
            model = local.copy.to_file(self._db)
            about = {**model.about, **senders.about, "head": local.head.fields}
        return Contents(about, {**model.arrays, **senders.arrays})

    def _prepare_personal(self) -> None:
        for _ in range(ATTEMPTS):  # Users go on teaching meanwhile.
            self._local.catch_up()
            for user in self._local.personal.unfiled():
                self._local.personal.prepare(self._db, user)

    def _write(self, with_personal: bool) -> None:
        if with_personal:
            self._prepare_personal()
        try:
            self._file.write(self._contents())
        except OSError as error:
            self._give_up(error)
        else:
            self._complaint = ""
            self._local.catch_up()

    def _give_up(self, error: Exception) -> None:
        """With no writer to wait for, each worker reads Redis itself."""
        self._file.resign()
        self._failed = time.monotonic()
        if self._complaint != (cause := str(error)):
            self._complaint = cause
            log.warning("cannot write the model file, so each worker holds its own copy", cause=cause)
