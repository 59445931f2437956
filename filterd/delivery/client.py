"""One connection to the next hop. It sends commands as our own client wrote them, if it can take them."""

import asyncio
import re
import ssl
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from filterd.config import Endpoint, UnixEndpoint
from filterd.delivery.destination import DeliveryFailed, Extensions, Forwarded
from filterd.delivery.parameters import only_offered
from filterd.net import dots
from filterd.net.wire import Wire
from filterd.policy.marking import Marked

LONGEST_REPLY = 64 * 1024
LONGEST_XFORWARD = 500
DATA = b"DATA\r\n"

_REPLY = re.compile(rb"(?:[2-5][0-9][0-9]-[^\n]*+\n)*[2-5][0-9][0-9](?: [^\n]*+|\r?)\n")
_REPLY_SO_FAR = re.compile(rb"(?:[2-5][0-9][0-9]-[^\n]*+\n)*[^\n]*+")


@dataclass(frozen=True)
class Route:
    address: Endpoint
    is_lmtp: bool
    our_name: str
    tls: ssl.SSLContext | None
    timeout: float
    data_timeout: float


class Client:
    def __init__(self, route: Route, wire: Wire, give_back: Callable[["Client"], None]) -> None:
        self._route, self._wire, self._give_back = route, wire, give_back
        self.extensions: Extensions = {}
        self.uses = 0
        self._ahead: deque[bytes] = deque()  # as the client wrote them: sent, with their replies still unread
        self._accepted = 0
        self._open = False  # between MAIL and the end of the message
        # Servers count refusals per connection and slow down, which must not fall on the next client.
        self._spoiled = False

    @classmethod
    async def connect(cls, route: Route, give_back: Callable[["Client"], None]) -> "Client":
        client = None
        try:
            async with asyncio.timeout(route.timeout):
                client = cls(route, await _dial(route), give_back)
                await client._greet()
        except BaseException as error:
            if client:
                client.close()
            if isinstance(error, OSError):
                raise DeliveryFailed(
                    f"cannot connect to {route.address}: {str(error) or 'timed out'}"
                ) from None
            raise
        return client

    async def _greet(self) -> None:
        self._expect(await self._reply(), "the connection")
        await self._hello()
        if self._route.tls:
            if b"STARTTLS" not in self.extensions:
                raise DeliveryFailed(f'{self._route.address} offers no STARTTLS; see the setting "relay_tls"')
            self._expect(await self._command(b"STARTTLS\r\n"), "STARTTLS")
            await self._wire.start_tls(self._route.tls, self._route.address.host)
            await self._hello()

    async def _hello(self) -> None:
        name = self._route.our_name.encode()
        reply = await self._command(b"%s %s\r\n" % (b"LHLO" if self._route.is_lmtp else b"EHLO", name))
        if reply.startswith(b"5") and not self._route.is_lmtp:
            reply = await self._command(b"HELO %s\r\n" % name)
        self._expect(reply, "our greeting")
        self.extensions = dict(line[4:].upper().partition(b" ")[::2] for line in reply.splitlines()[1:])
        self._spoiled = False

    def _expect(self, reply: bytes, what: str) -> None:
        """A refusal of filterd itself is our fault, not the message's, so it is never passed on."""
        if not reply.startswith(b"2"):
            raise self._failure(f"refused {what}: {reply.decode(errors='replace').strip()}")

    @property
    def is_fit(self) -> bool:
        """Anything said out of turn is a goodbye, or would be taken for the answer to the next command."""
        return not (self._spoiled or self._wire.ended or self._wire.buffer)

    async def begin(self, mail: bytes, forwarded: Forwarded, coming: Sequence[bytes]) -> bytes:
        self.uses += 1
        setup = [b"RSET\r\n"] if self._open else []
        if forwarded and b"XFORWARD" in self.extensions:
            setup += _xforward_lines(forwarded, self.extensions[b"XFORWARD"].split())
        if b"PIPELINING" in self.extensions:
            self._ahead += (*setup, mail, *coming)
            self._wire.write(b"".join([only_offered(line, self.extensions) for line in self._ahead]))
        for line in setup:
            self._expect(await self._command(line), line.split()[0].decode())
        self._open, self._accepted = True, 0
        return await self._command(mail)

    async def recipient(self, line: bytes) -> bytes:
        reply = await self._command(line)
        self._accepted += reply.startswith(b"2")
        return reply

    async def deliver(self, message: Marked, is_junk: bool) -> list[bytes]:
        reply, wire = await self._command(DATA), self._wire
        if reply.startswith((b"4", b"5")):
            return [reply]
        if wire.buffer:
            raise self._failure("answered out of turn")
        replies: list[bytes] = []
        spoiled, self._spoiled = self._spoiled, True  # until the last answer is in
        deadline = wire.loop.time() + self._route.data_timeout
        try:
            for piece in dots.stuffed(*message):
                if wire.is_congested:
                    async with asyncio.timeout_at(deadline):
                        await wire.drain()
                elif len(piece) >= dots.PIECE:
                    # A hop that reads as fast as we write would keep the loop to itself.
                    await asyncio.sleep(0)
                if wire.buffer or wire.ended:
                    raise self._failure("broke off in the middle of the message")
                wire.write(piece)
            # It may be storing the message; to give up early would only make a duplicate.
            wire.timeout = self._route.data_timeout
            for _ in range(self._accepted if self._route.is_lmtp else 1):
                replies.append(await self._reply())
        except (OSError, DeliveryFailed) as error:
            raise DeliveryFailed(f"while sending the message: {str(error) or 'timed out'}", replies) from None
        wire.timeout, self._open = self._route.timeout, False
        self._spoiled = spoiled or not all(reply.startswith(b"2") for reply in replies)
        return replies

    async def _command(self, line: bytes) -> bytes:
        if not self._ahead:
            self._wire.write(only_offered(line, self.extensions))
        elif self._ahead.popleft() != line:
            raise self._failure("was sent a command that the client then did not give")
        expected = b"3" if line == DATA else b"2"
        reply = self._take_reply(expected) or await self._reply(expected)
        self._spoiled |= reply[0] in b"45"
        return reply

    async def _reply(self, expected: bytes = b"2") -> bytes:
        wire = self._wire
        deadline = wire.loop.time() + wire.timeout  # for the whole reply, however it is cut up
        try:
            while not (reply := self._take_reply(expected)):
                await wire.more(deadline - wire.loop.time())
        except OSError as error:
            raise self._failure(str(error)) from None
        return reply

    def _take_reply(self, expected: bytes) -> bytes:
        """Empty until all of it has come."""
        if not (buffer := self._wire.buffer):
            return b""
        if not (found := _REPLY.match(buffer)):
            if len(buffer) > LONGEST_REPLY or not _REPLY_SO_FAR.fullmatch(buffer):
                raise self._failure("does not speak SMTP")
            return b""
        reply = bytes(found[0])
        del buffer[: len(reply)]
        if reply.startswith(b"421") or reply[0] not in expected + b"45":
            raise self._failure(f"said {reply.decode(errors='replace').strip()}")
        return dots.with_crlf(reply) if reply.count(b"\n") != reply.count(b"\r\n") else reply

    def _failure(self, cause: str) -> DeliveryFailed:
        self._spoiled = True
        return DeliveryFailed(f"{self._route.address}: {cause}")

    def end(self) -> None:
        if self.is_fit and not self._ahead:
            self._give_back(self)
        else:
            self.close()

    def close(self) -> None:
        # Without its final dot nothing is delivered, so this is safe at any point.
        self._wire.write(b"QUIT\r\n")
        self._wire.close()


async def _dial(route: Route) -> Wire:
    loop, address = asyncio.get_running_loop(), route.address
    wire = Wire(route.timeout, loop)
    if isinstance(address, UnixEndpoint):
        await loop.create_unix_connection(lambda: wire, address.path)
    else:
        await loop.create_connection(lambda: wire, address.host, address.port)
    return wire


def _xforward_lines(forwarded: Forwarded, understood: list[bytes]) -> list[bytes]:
    lines: list[bytes] = []
    for name, value in forwarded.items():
        if name in understood:
            attribute = b" %s=%s" % (name, value)
            if not lines or len(lines[-1]) + len(attribute) > LONGEST_XFORWARD:
                lines.append(b"XFORWARD")
            lines[-1] += attribute
    return [line + b"\r\n" for line in lines]
