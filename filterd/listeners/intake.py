"""Collect a message and its addresses within the limits on its size and on what a worker may hold."""

import asyncio
import sys
from types import TracebackType
from typing import ClassVar, Self

from filterd.config import Config
from filterd.errors import InputError, TemporaryError
from filterd.net.wire import Consumer
from filterd.telemetry import metrics

# Mail up to this size is never turned away for lack of room, so large messages cannot crowd it out.
SMALL = 256 * 1024
SMALL_ENVELOPE = 16 * 1024  # Likewise for addresses. This much is part of what a connection costs.
HUGE = 16 << 20  # Putting such a message together would hold up other mail.
SMALLEST_PIECE = 4096  # Or a client that drips would take far more memory than is counted.
ADDRESS_ROOM = 512  # For each of `max_recipients`; twice what RFC 5321, 4.5.3.1.3 allows a path.


class TooLarge(InputError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"message is larger than the limit of {limit} bytes")
        metrics.refusals.inc("size")


class Intake:
    """Past a limit it keeps nothing, so a listener can read on to the end of the request before refusing."""

    held: ClassVar[int] = 0

    def __init__(self, config: Config) -> None:
        self._config = config
        self._pieces: list[bytes] = []
        self.size = self._counted = self._envelope = self._envelope_counted = 0
        self.refusal: TooLarge | TemporaryError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.release()

    def expect(self, size: int) -> None:
        if size > self._config.max_message_size:
            raise TooLarge(self._config.max_message_size)

    def admits(self, address: str | bytes) -> bool:
        """Whether there is room to keep one more address. If so, it counts until `release`."""
        size = self._envelope + sys.getsizeof(address)
        if (more := size - SMALL_ENVELOPE - self._envelope_counted) > 0:
            if size > SMALL_ENVELOPE + ADDRESS_ROOM * self._config.max_recipients or not self._fits(more):
                return False
            self._envelope_counted += more
            Intake.held += more
        self._envelope = size
        return True

    def _fits(self, size: int) -> bool:
        return Intake.held + size <= self._config.max_in_flight + SMALL

    def add(self, data: bytes) -> None:
        self.size += len(data)
        if self.size > self._config.max_message_size:
            if not isinstance(self.refusal, TooLarge):
                self._refuse(TooLarge(self._config.max_message_size))
        elif self.refusal:
            pass
        elif self.size > SMALL and not self._fits(len(data)):
            metrics.refusals.inc("in_flight")
            self._refuse(TemporaryError("too much mail in flight; try again later"))
        else:
            if self._pieces and len(self._pieces[-1]) < SMALLEST_PIECE:
                self._pieces[-1] += data
            else:
                self._pieces.append(data)
            self._counted += len(data)
            Intake.held += len(data)

    def up_to(self, size: int) -> Consumer:
        """Adds that many bytes from a wire, or fewer if they are refused."""

        def add(data: bytes) -> bytes | None:
            left = size - self.size
            self.add(data[:left])
            return data[left:] if len(data) >= left or self.refusal else None

        return add

    async def message(self) -> bytes:
        if self.refusal:
            raise self.refusal
        join, pieces = b"".join, self._pieces
        whole = join(pieces) if self.size < HUGE else await asyncio.to_thread(join, pieces)
        self._pieces = [whole]
        return whole

    def release(self) -> None:
        """It is then as new."""
        Intake.held -= self._counted + self._envelope_counted
        self.size = self._counted = self._envelope = self._envelope_counted = 0
        self._pieces, self.refusal = [], None

    def _refuse(self, refusal: TooLarge | TemporaryError) -> None:
        self.refusal = refusal
        Intake.held -= self._counted
        self._counted, self._pieces = 0, []
