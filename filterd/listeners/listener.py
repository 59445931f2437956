"""What all listeners share: who may connect, how many, and how they are shut without cutting mail."""

import asyncio
import socket
from functools import lru_cache, partial
from typing import ClassVar

from filterd.app.async_app import AsyncApp
from filterd.listeners.dealer import CLOSED, Dealer
from filterd.mail.envelope import in_networks
from filterd.net.pace import Pace
from filterd.net.wire import Wire
from filterd.telemetry import log, metrics

BACKLOG = 2048
LINGER_SECONDS = 2.0
WHOLE_TIMEOUTS = 12  # A message may take this many times `idle_timeout` to arrive.
UNIX_PEER = ("127.0.0.1", 0)  # It is on this host, so the lists of networks take it for loopback.


class ShuttingDown(Exception):
    """The worker is stopping, and this connection has nothing in progress."""


class Listener:
    name: ClassVar[str]
    too_busy: ClassVar[bytes] = b""  # the last words to a connection over the limit

    def __init__(self, app: AsyncApp) -> None:
        self.app, self.config = app, app.config
        self.loop = asyncio.get_running_loop()
        self.closing = False
        self.is_trusted = lru_cache(4096)(partial(in_networks, networks=self.config.trusted_clients))
        self.tasks: set[asyncio.Task[None]] = set()
        self._resting: set[Wire] = set()

    async def open(self, bound: socket.socket, dealer: Dealer) -> None:
        self._is_unix, self._dealer = bound.family == socket.AF_UNIX, dealer
        self._server = await self.loop.create_server(lambda: _Accepted(self), sock=bound, backlog=BACKLOG)

    async def adopt(self, connection: socket.socket) -> None:
        """Serve a connection that another worker has accepted."""
        await self.loop.connect_accepted_socket(lambda: _Accepted(self, is_dealt=True), connection)

    def close(self) -> None:
        """Take no new work. What is in progress is in `tasks`."""
        self.closing = True
        self._server.close()
        self._count()
        for wire in self._resting:
            wire.wake()

    async def converse(self, wire: Wire, client: str) -> None:
        raise NotImplementedError

    def start_clock(self, wire: Wire, taken: int = 0) -> None:
        """What the client sends from now on has a deadline as a whole. `taken` bytes of it were read."""
        idle = self.config.idle_timeout
        wire.pace = Pace(idle, WHOLE_TIMEOUTS * idle, taken + len(wire.buffer))

    async def rest(self, wire: Wire) -> None:
        """Wait for the client's next request, and start its clock. Raises ShuttingDown."""
        wire.pace = None
        self._resting.add(wire)
        try:
            while not self.closing:
                if wire.buffer:
                    self.start_clock(wire)
                    return
                await wire.more()
        finally:
            self._resting.discard(wire)
        raise ShuttingDown

    async def linger(self, wire: Wire) -> None:
        """After an early refusal. Closing on unread input would reset the connection, and lose the reply."""
        wire.timeout, wire.pace = LINGER_SECONDS, None
        wire.flush()
        if not wire.transport.is_closing():
            wire.transport.write_eof()
        async with asyncio.timeout(5 * LINGER_SECONDS):
            while True:
                await wire.read()

    def accept(self, wire: Wire, is_dealt: bool) -> None:
        if not is_dealt and self._dealer.passes_on(self.name, wire.transport):
            wire.close()
            return
        peer = UNIX_PEER if self._is_unix else wire.transport.get_extra_info("peername")
        if peer and len(self.tasks) < self.config.max_connections:
            self.tasks.add(self.loop.create_task(self._serve(wire, peer[0])))
            self._count()
            return
        if peer:
            metrics.refusals.inc("connections")
            log.warning("too many connections", door=self.name, limit=self.config.max_connections)
        wire.write(self.too_busy)
        wire.close()

    async def _serve(self, wire: Wire, client: str) -> None:
        try:
            await self.converse(wire, client)
        except (OSError, ShuttingDown):
            pass
        except Exception as error:
            metrics.errors.inc("door")
            log.bug(self.name, error)
        finally:
            wire.close()
            self.tasks.discard(asyncio.current_task(self.loop))
            self._count()

    def _count(self) -> None:
        self._dealer.note(self.name, CLOSED if self.closing else len(self.tasks))


class _Accepted(Wire):
    def __init__(self, listener: Listener, is_dealt: bool = False) -> None:
        super().__init__(listener.config.idle_timeout, listener.loop)
        self._listener, self._is_dealt = listener, is_dealt

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._listener.accept(self, self._is_dealt)
