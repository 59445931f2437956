"""One connection's bytes. Every wait on it has a deadline, and costs no timer of its own."""

import asyncio
import math
import ssl
from collections.abc import Callable

from filterd.net.pace import Pace
from filterd.net.rounds import Rounds

HIGH_WATER = 256 * 1024
MOST_UNSENT = 64 * 1024
LONGEST_LINE = 16 * 1024

# Gets bytes as they come. It returns None for more, and at last what it did not need.
Consumer = Callable[[bytes], bytes | None]


class Closed(ConnectionError):
    """The peer has gone, or has said all it will."""


class LineTooLong(ValueError):
    pass


class Wire(asyncio.Protocol):
    def __init__(self, timeout: float, loop: asyncio.AbstractEventLoop) -> None:
        self.timeout = timeout
        self.pace: Pace | None = None  # While there is one, it takes the place of `timeout` for reading.
        self.buffer = bytearray()
        self.ended = self.is_tls = self.is_congested = False
        self.deadline = math.inf  # of the present wait
        self.loop, self._rounds = loop, Rounds.of(loop)
        self._waiter: asyncio.Future[None] | None = None
        self._consumer: Consumer | None = None
        self._since = 0.0
        self._reading = True
        self._unsent: list[bytes | memoryview] = []
        self._unsent_size = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport: asyncio.Transport = transport  # type: ignore[assignment]
        self._rounds.wires.add(self)

    def data_received(self, data: bytes) -> None:
        if self.pace:
            self.pace.note(self.loop.time() - self._since if self._waiter else 0, len(data))
        if self._consumer and self._waiter:
            self._pour(self._consumer, data)
            return
        self.buffer += data
        if len(self.buffer) > HIGH_WATER and self._reading:
            self._reading = False
            self.transport.pause_reading()
        self.wake()

    def eof_received(self) -> bool:
        self.ended = True
        self.wake()
        return not self.is_tls  # A peer that half-closes still wants its answer.

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended, self.is_congested = True, False
        self._rounds.wires.discard(self)
        self.wake()

    def pause_writing(self) -> None:
        self.is_congested = True

    def resume_writing(self) -> None:
        self.is_congested = False
        self.wake()

    def wake(self, error: Exception | None = None) -> None:
        if waiter := self._waiter:
            self._waiter, self.deadline = None, math.inf
            if not waiter.done():
                waiter.set_exception(error) if error else waiter.set_result(None)

    def time_out(self) -> None:
        self.wake(TimeoutError(f"silent or too slow for {self.timeout:g} s"))

    def more(self, seconds: float | None = None) -> "asyncio.Future[None]":
        """Await this for news of the connection, then look at `buffer` again. Raises TimeoutError or Closed."""
        if self.ended:
            raise Closed("connection closed")
        if not self._reading:
            self._reading = True
            self.transport.resume_reading()
        return self._wait(self._patience() if seconds is None else seconds)

    def _patience(self) -> float:
        return self.pace.patience if self.pace else self.timeout

    def _wait(self, seconds: float) -> "asyncio.Future[None]":
        self._set_deadline(seconds)
        self._waiter = waiter = self.loop.create_future()
        return waiter

    def _set_deadline(self, seconds: float) -> None:
        if seconds <= 0:
            raise TimeoutError("too slow")
        self._since = self.loop.time()
        self.deadline = self._since + seconds
        if self.deadline < self._rounds.alarm_at:
            self._rounds.set_alarm(self.deadline)

    async def pour(self, consumer: Consumer) -> None:
        """Content goes to the consumer straight from the socket, and the caller wakes only at its end."""
        self._consumer = consumer
        try:
            while self._consumer is not None:
                if not self.buffer:
                    await self.more()
                elif (rest := consumer(self.take(len(self.buffer)))) is not None:
                    self.buffer += rest
                    return
        finally:
            self._consumer = None

    def _pour(self, consumer: Consumer, data: bytes) -> None:
        try:
            if (rest := consumer(data)) is None:
                self._set_deadline(self._patience())
                return
        except Exception as error:
            self.wake(error)
            return
        self._consumer = None
        self.buffer += rest
        self.wake()

    def take(self, size: int) -> bytes:
        data = bytes(self.buffer) if size >= len(self.buffer) else bytes(self.buffer[:size])
        del self.buffer[:size]
        return data

    def take_line(self) -> bytes:
        """Empty if no whole line has come."""
        if size := self.buffer.find(b"\n", 0, LONGEST_LINE) + 1:
            return self.take(size)
        if len(self.buffer) >= LONGEST_LINE:
            raise LineTooLong(f"line longer than {LONGEST_LINE} bytes")
        return b""

    async def read(self, n: int = HIGH_WATER) -> bytes:
        while not self.buffer:
            await self.more()
        return self.take(n)

    async def readexactly(self, n: int) -> bytes:
        while len(self.buffer) < n:
            await self.more()
        return self.take(n)

    async def readline(self) -> bytes:
        while not (line := self.take_line()):
            await self.more()
        return line

    async def readuntil(self, separator: bytes = b"\n") -> bytes:
        """For aiosmtpd's PROXY parser, which only asks for a line."""
        return await self.readline()

    def write(self, data: bytes | memoryview) -> None:
        """It leaves on the loop's next turn, with whatever else is written until then."""
        if not self._unsent:
            self._rounds.send_soon(self)
        self._unsent.append(data)
        self._unsent_size += len(data)
        if self._unsent_size > MOST_UNSENT:
            self.flush()

    def flush(self) -> None:
        if unsent := self._unsent:
            self._unsent, self._unsent_size = [], 0
            if not self.transport.is_closing():
                self.transport.write(unsent[0] if len(unsent) == 1 else b"".join(unsent))

    async def drain(self) -> None:
        self.flush()
        while self.is_congested:
            await self._wait(self.timeout)

    async def start_tls(self, context: ssl.SSLContext, server_name: str | None = None) -> None:
        """As the client if `server_name` is given."""
        self.flush()
        self.buffer.clear()  # What came in the clear must not pass for protected (RFC 3207, 6).
        self.is_tls = True
        secured = await self.loop.start_tls(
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
        self.flush()
        self._rounds.wires.discard(self)  # A TLS handshake that fails reports no lost connection.
        if self.is_congested:
            self.transport.abort()  # A peer that does not read would hold the connection for ever.
        else:
            self.transport.close()
