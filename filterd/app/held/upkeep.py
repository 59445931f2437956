"""What a daemon does for held mail in the background: expire it, count it, and finish what had to wait."""

import threading
from collections import deque
from collections.abc import Iterable

from filterd.app.held.releasing import Releasing
from filterd.app.parts import Parts
from filterd.errors import FilterdError
from filterd.store import held
from filterd.store.held import Held
from filterd.telemetry import log, metrics

TIDY_SECONDS = 1.0
MOST_DOUBTFUL = 10_000
REPORTS_AT_A_TIME = 20


class HeldUpkeep:
    def __init__(self, parts: Parts, releasing: Releasing) -> None:
        self._parts, self._releasing = parts, releasing
        self._doubtful: deque[Held] = deque(maxlen=MOST_DOUBTFUL)
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="held", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def withdraw_later(self, entries: Iterable[Held]) -> None:
        """These were delivered because Redis did not confirm them, but it may have stored them even so."""
        self._doubtful.extend(entries)

    def tidy(self) -> None:
        db = self._parts.db
        while self._doubtful:
            held.withdraw(db, self._doubtful[0])
            self._doubtful.popleft()
        held.expire(db)
        size = held.size(db)
        metrics.held.set(size.messages)
        metrics.held_used.set(size.bytes / self._parts.config.held_size)
        for _ in range(REPORTS_AT_A_TIME if size.reports and not self._parts.local.paused else 0):
            if not self._releasing.report_next():
                break

    def _run(self) -> None:
        while not self._stopping.wait(TIDY_SECONDS):
            try:
                if not self._parts.upkeep.fault:
                    self.tidy()
            except Exception as error:
                if self._stopping.is_set():  # The store was closed under us.
                    return
                metrics.errors.inc("held")
                if isinstance(error, FilterdError):
                    log.warning("held mail upkeep failed", cause=error)
                else:
                    log.bug("held", error)
