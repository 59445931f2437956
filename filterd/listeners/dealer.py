"""Even out the connections among the workers.

The kernel deals them by a hash, which is even only over many. A mail server that keeps a few open could
leave one worker with all the mail. So a worker passes a new connection on to one that has fewer.
"""

import asyncio
import mmap
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from filterd.telemetry import metrics

# Passing one on costs a second accept. Where they come faster than this, the hash evens them out.
MOST_AT_ONCE = 200
MOST_A_SECOND = 25
SILENT_SECONDS = 1.0  # A worker that has not been heard from for so long gets none.
CLOSED = 1 << 30  # The count of a listener that takes no more.


class Dealer:
    """Made before the workers are forked. Each of them then calls `join`."""

    def __init__(self, listeners: Sequence[str], workers: int) -> None:
        def counts() -> dict[str, memoryview]:
            return {name: memoryview(mmap.mmap(-1, 8 * workers)).cast("q") for name in listeners}

        # By listener and worker. There is no lock, as a count that is one out does no harm.
        self._open, self._coming = counts(), counts()
        self._inboxes = [socket.socketpair(type=socket.SOCK_DGRAM) for _ in range(workers)]
        for inbox in self._inboxes:
            for end in inbox:
                end.setblocking(False)
        self._credit = dict.fromkeys(listeners, float(MOST_AT_ONCE))
        self._credited = dict.fromkeys(listeners, 0.0)
        self._adoptions: set[asyncio.Task[None]] = set()

    def join(self, worker: int, adopt: Callable[[str, socket.socket], Awaitable[None]]) -> None:
        self._worker, self._adopt = worker, adopt
        for name in self._open:
            self._open[name][worker] = self._coming[name][worker] = 0
        asyncio.get_running_loop().add_reader(self._inboxes[worker][0], self._receive)

    def note(self, listener: str, connections: int) -> None:
        self._open[listener][self._worker] = connections

    def passes_on(self, listener: str, transport: asyncio.Transport) -> bool:
        """Whether another worker now has this connection, from which nothing may have been read."""
        opened, coming = self._open[listener], self._coming[listener]
        own = opened[self._worker] + coming[self._worker]
        if not own or self._earned(listener) < 1:
            return False
        heard_since = time.monotonic() - SILENT_SECONDS
        loads = [
            (opened[worker] + coming[worker], worker)
            for worker, heard in enumerate(metrics.workers.by_worker())
            if heard > heard_since
        ]
        least, worker = min(loads, default=(own, self._worker))
        if least >= own or worker == self._worker:
            return False
        self._credit[listener] -= 1
        coming[worker] += 1
        try:
            descriptor = transport.get_extra_info("socket").fileno()
            socket.send_fds(self._inboxes[worker][1], [listener.encode()], [descriptor])
        except OSError:
            coming[worker] -= 1
            return False
        return True

    def _earned(self, listener: str) -> float:
        now = time.monotonic()
        earned = self._credit[listener] + MOST_A_SECOND * (now - self._credited[listener])
        self._credit[listener], self._credited[listener] = min(earned, MOST_AT_ONCE), now
        return earned

    def _receive(self) -> None:
        with suppress(BlockingIOError):
            while True:
                name, descriptors, _, _ = socket.recv_fds(self._inboxes[self._worker][0], 64, 1)
                self._adoptions.add(asyncio.create_task(self._take_over(name.decode(), descriptors)))

    async def _take_over(self, listener: str, descriptors: list[int]) -> None:
        try:
            for descriptor in descriptors:  # None, if this process has too many files open.
                with suppress(OSError):
                    await self._adopt(listener, socket.socket(fileno=descriptor))
        finally:
            self._adoptions.discard(asyncio.current_task())
            coming = self._coming[listener]
            coming[self._worker] = max(0, coming[self._worker] - 1)
