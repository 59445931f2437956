"""aiosmtpd's server, with what is slow or unsafe in it overridden.

Kept from it: the session, AUTH, the PROXY protocol and the minor commands. Replaced: its constructor,
which inspects the class for every connection; its reading, which limits lines and goes line by line;
MAIL and RCPT, which rewrite addresses; and its errors, which are permanent.
"""

import logging
import ssl
from collections.abc import Awaitable, Callable
from typing import Any, ClassVar

from aiosmtpd.smtp import BOGUS_LIMIT, SMTP, Session

from filterd.app.async_app import AsyncApp
from filterd.errors import FilterdError, InputError
from filterd.listeners.intake import Intake, TooLarge
from filterd.listeners.listener import Listener, ShuttingDown
from filterd.listeners.smtp import commands
from filterd.net.dots import Unstuffer
from filterd.net.wire import LineTooLong, Wire
from filterd.telemetry import log, metrics

logging.getLogger("mail.log").disabled = True

OK = b"250 2.0.0 Ok\r\n"
OUR_FAULT = b"451 4.3.0 Temporary failure; try again later\r\n"
NUL, CR = b"\0\r"
# Whatever follows these is not commands, and must never be read as such.
_NOT_SMTP = (b"BDAT", b"POST", b"GET", b"PUT", b"CONNECT")


class Hangup(Exception):
    """Say this, and close the connection."""


class SmtpListener(Listener):
    too_busy = b"421 4.3.2 Too many connections; try again later\r\n"
    server: ClassVar[type["Server"]]

    def __init__(self, app: AsyncApp, tls: ssl.SSLContext | None) -> None:
        super().__init__(app)
        # aiosmtpd's constructor runs once; each connection starts from the attributes that it set.
        self.prepared = vars(SMTP(self, hostname=self.config.our_name, tls_context=tls, loop=self.loop))
        self.handlers: dict[bytes, Callable[..., Awaitable[None]]] = {
            name.removeprefix("smtp_").encode(): getattr(self.server, name)
            for name in dir(self.server)
            if name.startswith("smtp_")
        }
        self.greeting = f"220 {self.config.our_name} ESMTP filterd\r\n".encode()

    async def converse(self, wire: Wire, client: str) -> None:
        await self.server(self, wire, client)._handle_client()


class Server(SMTP):
    """One connection. Subclasses say what MAIL, RCPT and a whole message lead to."""

    session: Session

    def __init__(self, listener: SmtpListener, wire: Wire, client: str) -> None:
        self.__dict__.update(listener.prepared)
        self.listener, self.config, self.wire, self.client = listener, listener.config, wire, client
        self._reader = self._writer = wire  # type: ignore[assignment]
        self.session = Session(self.loop)
        self.envelope = self._create_envelope()
        self.is_lmtp = False
        self.line = b""  # the command being handled, as it came
        self.sender: str | None = None
        self.recipients: list[str] = []
        self._intake = Intake(self.config)

    def __del__(self) -> None:
        pass

    async def admit(self) -> None:
        """Before the greeting. May raise Hangup."""

    async def extensions(self) -> list[bytes]:
        raise NotImplementedError

    async def on_mail(self, sender: str) -> bytes:
        raise NotImplementedError

    async def on_recipient(self, recipient: str) -> bytes:
        raise NotImplementedError

    async def on_message(self, raw: bytes) -> None:
        """Must call `conclude` or raise."""
        raise NotImplementedError

    def reset(self) -> None:
        self.sender, self.recipients = None, []
        self._intake.release()
        self.wire.pace = None

    def conclude(self, replies: list[bytes]) -> list[bytes]:
        """Answer the final dot, and return what was said.

        That is one reply, or in LMTP one per accepted recipient (RFC 2033, 4.2).
        """
        if self.is_lmtp:
            sent = replies * (len(self.recipients) // len(replies))
        elif len(replies) == 1 or len({reply[0] for reply in replies}) == 1:
            sent = replies[:1]
        else:
            # One answer must do for all, and a duplicate is better than a loss.
            sent = [b"451 4.3.0 Delivered to some recipients only; try again later\r\n"]
        self.wire.write(b"".join(sent))
        return sent

    async def _handle_client(self) -> None:
        wire = self.wire
        try:
            await self.admit()
            wire.write(self.listener.greeting)
            await self._commands()
        except Hangup as hangup:
            wire.write(hangup.args[0])
        except LineTooLong:
            wire.write(b"500 5.5.2 Command line too long\r\n421 4.5.2 Closing the connection\r\n")
        except TimeoutError:
            metrics.refusals.inc("idle")
            wire.write(b"421 4.4.2 Idle or slow for too long; closing the connection\r\n")
        except ShuttingDown:
            wire.write(b"421 4.3.2 Shutting down; try again later\r\n")
        finally:
            self.reset()

    async def _commands(self) -> None:
        wire, listener, unknown = self.wire, self.listener, 0
        while True:
            if wire.is_congested:
                await wire.drain()
            if self.sender is None and (listener.closing or not wire.buffer):
                await listener.rest(wire)
            text = (wire.take_line() or await wire.readline()).rstrip(b"\r\n")
            verb, _, rest = text.partition(b" ")
            handler = listener.handlers.get(verb.upper())
            if not handler or NUL in text or CR in text:
                unknown += 1
                if unknown >= BOGUS_LIMIT or verb.upper() in _NOT_SMTP:
                    raise Hangup(b"421 4.5.2 That is not the SMTP spoken here; closing the connection\r\n")
                wire.write(b"500 5.5.2 Command not recognized\r\n")
                continue
            self.line = text + b"\r\n"
            try:
                await handler(self, rest.strip().decode(errors="backslashreplace") or None)
            except (Hangup, OSError, LineTooLong):
                raise
            except Exception as error:
                wire.write(self._reply_to(error))

    def _reply_to(self, error: Exception) -> bytes:
        if not isinstance(error, FilterdError):
            metrics.errors.inc("door")
            log.bug(self.listener.name, error)
            return OUR_FAULT
        code = (
            "552 5.3.4"
            if isinstance(error, TooLarge)
            else "550 5.7.1"
            if isinstance(error, InputError)
            else "451 4.3.0"
        )
        text = str(error)
        return b"%s %s\r\n" % (code.encode(), (text[:1].upper() + text[1:]).encode("unicode_escape")[:400])

    def _greeted(self, name: str | None, extended: bool, lmtp: bool = False) -> bool:
        if not name:
            self.wire.write(b"501 5.5.4 Give your host name\r\n")
            return False
        self.reset()
        self.session.host_name, self.session.extended_smtp, self.is_lmtp = name, extended, lmtp
        return True

    async def smtp_HELO(self, hostname: str) -> None:
        if self._greeted(hostname, extended=False):
            self.wire.write(f"250 {self.hostname}\r\n".encode())

    async def smtp_EHLO(self, hostname: str, lmtp: bool = False) -> None:
        if self._greeted(hostname, extended=True, lmtp=lmtp):
            lines = [self.hostname.encode(), b"PIPELINING", *await self.extensions()]
            if self.tls_context and not self.wire.is_tls:
                lines.append(b"STARTTLS")
            self.wire.write(b"250-%s\r\n250 ENHANCEDSTATUSCODES\r\n" % b"\r\n250-".join(lines))

    async def smtp_LHLO(self, hostname: str) -> None:
        await self.smtp_EHLO(hostname, lmtp=True)

    async def smtp_STARTTLS(self, arg: str | None) -> None:
        if not self.tls_context or self.wire.is_tls:
            self.wire.write(b"454 4.7.0 TLS is not available\r\n")
            return
        self.wire.write(b"220 2.0.0 Ready to start TLS\r\n")
        await self.wire.start_tls(self.tls_context)
        self.reset()
        self.session = Session(self.loop)
        self._tls_protocol: Any = self.wire  # aiosmtpd's AUTH asks only whether there is one.

    async def smtp_AUTH(self, arg: str) -> None:
        self.wire.write(b"502 5.5.1 AUTH is not offered here\r\n")

    async def smtp_VRFY(self, arg: str) -> None:
        self.wire.write(b"252 2.5.2 Cannot verify; send the mail\r\n")

    async def smtp_HELP(self, arg: str) -> None:
        self.wire.write(b"214 2.0.0 See RFC 5321\r\n")

    async def smtp_RSET(self, arg: str) -> None:
        self.reset()
        self.wire.write(OK)

    async def smtp_QUIT(self, arg: str) -> None:
        raise Hangup(b"221 2.0.0 Bye\r\n")

    async def smtp_MAIL(self, arg: str | None) -> None:
        if not self.session.host_name:
            reply = b"503 5.5.1 Send EHLO or LHLO first\r\n"
        elif self.sender is not None:
            reply = b"503 5.5.1 Nested MAIL command\r\n"
        elif not (path := commands.path("FROM", arg)):
            reply = b"501 5.5.4 Syntax: MAIL FROM:<address>\r\n"
        elif path[1] and commands.declared_size(path[1]) > self.config.max_message_size:
            raise TooLarge(self.config.max_message_size)
        elif (reply := await self.on_mail(path[0])).startswith(b"2"):
            self.sender = path[0]
            self.listener.start_clock(self.wire)
        self.wire.write(reply)

    async def smtp_RCPT(self, arg: str | None) -> None:
        if self.sender is None:
            reply = self._out_of_order(b"MAIL")
        elif not (path := commands.path("TO", arg)) or not path[0]:
            reply = b"501 5.5.4 Syntax: RCPT TO:<address>\r\n"
        elif len(self.recipients) >= self.config.max_recipients or not self._intake.admits(self.line):
            metrics.refusals.inc("recipients")
            reply = b"452 4.5.3 Too many recipients; send the rest separately\r\n"
        elif (reply := await self.on_recipient(path[0])).startswith(b"2"):
            self.recipients.append(commands.without_route(path[0]))
        self.wire.write(reply)

    def _out_of_order(self, needed: bytes) -> bytes:
        return b"503 5.5.1 Need an accepted %s first\r\n" % needed

    async def smtp_DATA(self, arg: str) -> None:
        wire = self.wire
        if not self.recipients:
            wire.write(self._out_of_order(b"RCPT"))
            return
        wire.write(b"354 End data with <CR><LF>.<CR><LF>\r\n")
        self.listener.start_clock(wire)
        try:
            await wire.pour(Unstuffer(self._intake.add).feed)
            try:
                await self.on_message(await self._intake.message())
            except Exception as error:
                if error is self._intake.refusal:
                    log.event("refused", door=self.listener.name, client=self.client, cause=error)
                self.conclude([self._reply_to(error)])
        finally:
            self.reset()
