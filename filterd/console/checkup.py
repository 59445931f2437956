"""The findings of `filterd doctor`. It talks to other servers, so it runs on a thread and no page waits for it."""

import threading
import time
from collections.abc import Callable, Iterable

from filterd.telemetry import log

# A topic, then a level, a text and a remedy. The doctor stands above the console, so it is handed in.
Examine = Callable[[], Iterable[tuple[str, tuple[str, str, str]]]]
LEVELS = ("FAULT", "warning", "ok")


class Checkup:
    def __init__(self, examine: Examine) -> None:
        self._examine, self._running = examine, threading.Lock()
        self.findings: list[tuple[str, tuple[str, str, str]]] = []  # the worst first
        self.time = 0.0

    @property
    def is_running(self) -> bool:
        return self._running.locked()

    def start(self) -> None:
        if self._running.acquire(blocking=False):
            threading.Thread(target=self._run, name="doctor", daemon=True).start()

    def _run(self) -> None:
        try:
            self.findings = sorted(self._examine(), key=lambda found: LEVELS.index(found[1][0]))
        except Exception as error:
            log.bug("console", error)
            self.findings = [
                ("config", ("FAULT", "the checks could not be finished", "Run `filterd doctor`."))
            ]
        finally:
            self.time = time.time()
            self._running.release()
