"""What is done for all of a loop's connections in one go: sending, and looking for missed deadlines."""

import asyncio
import math
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filterd.net.wire import Wire

LEAST_SECONDS = 0.05  # between two looks at every connection

_thread = threading.local()


class Rounds:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self.wires: set[Wire] = set()
        self.alarm_at = math.inf
        self._alarm: asyncio.TimerHandle | None = None
        self._sending: list[Wire] = []

    @staticmethod
    def of(loop: asyncio.AbstractEventLoop) -> "Rounds":
        rounds: Rounds | None = getattr(_thread, "rounds", None)
        if rounds is None or rounds._loop is not loop:
            rounds = _thread.rounds = Rounds(loop)
        return rounds

    def send_soon(self, wire: "Wire") -> None:
        """Each system call wakes a peer and cools the caches, so calls in a row cost far less than calls apart."""
        if not self._sending:
            self._loop.call_soon(self._send)
        self._sending.append(wire)

    def _send(self) -> None:
        sending, self._sending = self._sending, []
        for wire in sending:
            wire.flush()

    def set_alarm(self, at: float) -> None:
        """For a deadline before `alarm_at`. Later ones are found when the alarm rings."""
        if self._alarm:
            self._alarm.cancel()
        self.alarm_at, self._alarm = at, self._loop.call_at(at, self._ring)

    def _ring(self) -> None:
        now = max(self._loop.time(), self.alarm_at)
        self.alarm_at, self._alarm = math.inf, None
        for wire in [wire for wire in self.wires if wire.deadline <= now]:
            wire.time_out()
        if (next_at := min([wire.deadline for wire in self.wires], default=math.inf)) < math.inf:
            self.set_alarm(max(next_at, now + LEAST_SECONDS))
