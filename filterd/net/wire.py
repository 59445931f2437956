"""One connection's bytes. Every wait on it has a deadline, and costs no timer of its own."""

import asyncio
import ssl
from typing import cast

from filterd.net.pace import Pace

HIGH_WATER = 256 * 1024


class Closed(ConnectionError):
    """The peer has gone, or has said all it will."""


class LineTooLong(ValueError):
    pass


class Wire(asyncio.Protocol):
    def __init__(self, timeout: float, loop: asyncio.AbstractEventLoop) -> None:
        self.timeout = timeout
        self.pace: Pace | None = None  # While there is one, it takes the place of `timeout` for reading.
        self.buffer = bytearray()
        self.ended = False
        self.is_tls = False
        self._loop = loop
        self._waiter: asyncio.Future[None] | None = None
        self._since = self._deadline = self._alarm_at = 0.0
        self._alarm: asyncio.TimerHandle | None = None
        self._reading = self._writing = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        if self.pace:
            self.pace.note(self._loop.time() - self._since if self._waiter else 0, len(data))
        if len(self.buffer) > HIGH_WATER and self._reading:
            self._reading = False
            self.transport.pause_reading()
        self.wake()

    def eof_received(self) -> bool:
        self.ended = True
        self.wake()
        return not self.is_tls  # A peer that half-closes still wants its answer.

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended = self._writing = True
        if self._alarm:
            self._alarm.cancel()
        self.wake()

    def pause_writing(self) -> None:
        self._writing = False

    def resume_writing(self) -> None:
        self._writing = True
        self.wake()

    def wake(self, error: Exception | None = None) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter and not waiter.done():
            waiter.set_exception(error) if error else waiter.set_result(None)

    def more(self) -> "asyncio.Future[None]":
        """Await this for news of the connection, then look at `buffer` again. Raises TimeoutError or Closed."""
        if self.ended:
            raise Closed("connection closed")
        if not self._reading:
            self._reading = True
            self.transport.resume_reading()
        return self._wait(self.pace.patience if self.pace else self.timeout)

    def _wait(self, seconds: float) -> "asyncio.Future[None]":
        if seconds <= 0:
            raise TimeoutError("too slow")
        self._since = self._loop.time()
        self._deadline = self._since + seconds
        if not self._alarm or self._deadline < self._alarm_at:
            self._set_alarm()
        self._waiter = waiter = self._loop.create_future()
        return waiter

    def _set_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm_at = self._deadline
        self._alarm = self._loop.call_at(self._deadline, self._ring)

    def _ring(self) -> None:
        self._alarm = None
        if self._deadline > self._alarm_at:
            self._set_alarm()
        else:
            self.wake(TimeoutError(f"silent or too slow for {self.timeout:g} s"))

    def take(self, size: int) -> bytes:
        data = bytes(self.buffer) if size >= len(self.buffer) else bytes(self.buffer[:size])
        del self.buffer[:size]
        return data

    async def read(self, n: int = HIGH_WATER) -> bytes:
        while not self.buffer:
            await self.more()
        return self.take(n)

    async def readexactly(self, n: int) -> bytes:
        while len(self.buffer) < n:
            await self.more()
        return self.take(n)

    async def readuntil(self, separator: bytes = b"\n", limit: int = 16384) -> bytes:
        while (at := self.buffer.find(separator, 0, limit)) < 0:
            if len(self.buffer) >= limit:
                raise LineTooLong(f"line longer than {limit} bytes")
            await self.more()
        return self.take(at + len(separator))

    readline = readuntil

    def write(self, data: bytes | memoryview) -> None:
        if not self.transport.is_closing():
            self.transport.write(data)

    @property
    def is_congested(self) -> bool:
        return not self._writing

    async def drain(self) -> None:
        while not self._writing:
            await self._wait(self.timeout)

    async def start_tls(self, context: ssl.SSLContext, server_name: str | None = None) -> None:
        """As the client if `server_name` is given."""
        self.buffer.clear()  # What came in the clear must not pass for protected (RFC 3207, 6).
        self.is_tls = True
        secured = await self._loop.start_tls(
            self.transport,
            self.transport.get_protocol(),
            context,
            server_side=server_name is None,
            server_hostname=server_name,
            ssl_handshake_timeout=self.timeout,
        )
        if secured is None:
            raise Closed("connection closed")
        self.transport, self._reading = secured, True

    def close(self) -> None:
        if self._writing:
            self.transport.close()
        else:
            self.transport.abort()  # A peer that does not read would hold the connection for ever.
