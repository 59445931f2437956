"""The mail listener: relay the envelope in step, score the message, and pass on the next hop's answers."""

import email.utils
import functools
import re
import ssl
import time

from aiosmtpd.proxy_protocol import get_proxy

from filterd.app import Action, Checked, Fate, Marked
from filterd.app.async_app import AsyncApp
from filterd.delivery.client import DATA
from filterd.delivery.destination import Destination
from filterd.listeners.smtp import commands
from filterd.listeners.smtp.handover import UNAVAILABLE, Handover, Sent
from filterd.listeners.smtp.server import OK, Hangup, Server, SmtpListener
from filterd.mail import trace
from filterd.mail.envelope import LOOPBACK, Envelope, in_networks
from filterd.net.wire import Wire
from filterd.telemetry import log, metrics

PASSED_ON = (b"8BITMIME", b"SMTPUTF8", b"DSN")  # offered only if the next hop has them
XFORWARD = (b"NAME", b"ADDR", b"PORT", b"PROTO", b"HELO", b"IDENT", b"SOURCE")
PROXY_SECONDS = 10
UNKNOWN = "unknown"
LONGEST_ATTRIBUTE = 3 * 255  # Postfix's limit on an XFORWARD value, with every byte escaped

_QUEUED_AS = re.compile(r"\bqueued as (\w+)")
_COMING = re.compile(rb"(?:RCPT TO:<[!#-;=?-~]{1,400}>(?: [ -~]{1,900})?\r\n){1,50}(?:DATA\r\n)?")


class Proxy(Server):
    listener: "ProxyListener"

    def __init__(self, listener: SmtpListener, wire: Wire, client: str) -> None:
        super().__init__(listener, wire, client)
        self._forwarded: dict[bytes, bytes] = {}
        self._handover: Handover | None = None
        self._addressed_to: dict[str, str] = {}

    async def admit(self) -> None:
        config, wire = self.config, self.wire
        if config.proxy_peers and in_networks(self.client, config.proxy_peers):
            wire.timeout = min(PROXY_SECONDS, config.idle_timeout)
            header = await get_proxy(wire)
            wire.timeout = config.idle_timeout
            if not header:
                log.warning("no valid PROXY header", client=self.client)
                raise Hangup(b"421 4.7.0 A PROXY header is required\r\n")
            # One that names no client must not lend us the balancer's own, trusted address.
            self.client = str(header.src_addr or UNKNOWN)
        self._may_relay, self._may_forward, self._is_remote = self.listener.standing(self.client)
        if not self._may_relay and not config.domains:
            metrics.refusals.inc("access")
            log.warning('client is not in "clients"', client=self.client)
            raise Hangup(b"421 4.7.1 This client may not send mail here\r\n")

    async def extensions(self) -> list[bytes]:
        theirs = await self.listener.destination.extensions()
        size = theirs.get(b"SIZE", b"")
        limit = min(
            self.config.max_message_size, (size.isdigit() and int(size)) or self.config.max_message_size
        )
        lines = [b"SIZE %d" % limit, *(name for name in PASSED_ON if name in theirs)]
        return [*lines, b" ".join((b"XFORWARD", *XFORWARD))] if self._may_forward else lines

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        attributes = [word.partition(b"=") for word in self.line.split()[1:]]
        if not self._may_forward:
            self.wire.write(b"550 5.7.0 XFORWARD is not allowed from this client\r\n")
        elif self.sender is not None:
            self.wire.write(b"503 5.5.1 MAIL transaction in progress\r\n")
        elif not attributes or not all(name.upper() in XFORWARD and equals for name, equals, _ in attributes):
            self.wire.write(b"501 5.5.4 Syntax: XFORWARD attribute=value...\r\n")
        elif any(len(value) > LONGEST_ATTRIBUTE for _, _, value in attributes):
            self.wire.write(b"501 5.5.4 An XFORWARD value is longer than %d bytes\r\n" % LONGEST_ATTRIBUTE)
        else:
            self._forwarded.update((name.upper(), value) for name, _, value in attributes)
            self.wire.write(OK)

    def reset(self) -> None:
        super().reset()
        if self._handover:
            self._handover.end()
        self._handover, self._forwarded, self._addressed_to = None, {}, {}

    def _out_of_order(self, needed: bytes) -> bytes:
        return UNAVAILABLE if self._handover and self._handover.has_failed else super()._out_of_order(needed)

    async def on_mail(self, sender: str) -> bytes:
        if self._is_remote and not self._forwarded:
            # Or the next hop would log every stranger as coming from us.
            helo = trace.host_name(self.session.host_name or "")
            self._forwarded = {b"ADDR": trace.literal(self.client).encode(), b"HELO": helo.encode()}
        self._handover = Handover(self.listener.destination, self.line, self._forwarded)
        return await self._handover.begin(self._coming())

    def _coming(self) -> list[bytes]:
        """What the client has pipelined after MAIL goes along with it, if nothing here can refuse it."""
        found = _COMING.match(self.wire.buffer) if self._may_relay else None
        lines = bytes(found[0]).splitlines(keepends=True) if found else []
        # After DATA the only way back is to drop the connection, and two recipients may need two copies.
        if lines[-1:] == [DATA] and (len(lines) > 2 or not self.listener.app.passes_everything):
            lines.pop()
        return lines[: self.config.max_recipients]

    async def on_recipient(self, recipient: str) -> bytes:
        if not self._may_relay and not commands.is_ours(recipient, self.config.domains):
            metrics.refusals.inc("access")
            return b"554 5.7.1 Relay access denied\r\n"
        assert self._handover
        recipient = commands.without_route(recipient)
        reply = await self._handover.recipient(recipient, self.line)
        if (
            self._may_relay
            and reply.startswith(b"2")
            and (original := commands.original_recipient(self.line))
        ):
            self._addressed_to[recipient] = original
        return reply

    def _envelope(self) -> Envelope:
        client, helo = self.client, self.session.host_name or ""
        if b"ADDR" in self._forwarded:
            client, helo = self._forwarded[b"ADDR"].decode("latin-1").lower().removeprefix("ipv6:"), ""
        helo = self._attribute(b"HELO") or helo
        queue_id = self._attribute(b"IDENT")
        return Envelope(self.sender or "", self.recipients, client, helo, queue_id, self._addressed_to)

    def _attribute(self, name: bytes) -> str:
        value = self._forwarded.get(name, b"")
        return "" if value in (b"", b"[UNAVAILABLE]") else commands.from_xtext(value)

    async def on_message(self, raw: bytes) -> None:
        assert self._handover
        app = self.listener.app
        copies = await app.filter(raw, self._envelope())
        if copies[0].action is Action.REJECT:
            refused = copies[0].joined_by(copies[1:])
            self.conclude([b"550 5.7.1 %s\r\n" % refused.rejection])
            await app.finish(refused, Fate("smtp"))
            return
        # Held first: if another copy fails, the sender's next try finds these already there.
        held, copies = await app.hold(copies, "smtp")
        sent = [self._handover.leave_out(copy) for copy in held]
        if copies:
            sent += await self._handover.deliver(copies, self._mark, has_one_answer=not self.is_lmtp)
        replies = {place: reply for one in sent for place, reply in one.replies.items()}
        self.conclude([replies[place] for place in range(len(self.recipients))])
        for one in sent:
            await app.finish(one.copy, self._fate(one))

    async def _mark(self, copy: Checked) -> Marked:
        headers = copy.headers
        if not copy.is_observed:
            headers.insert(0, ("Received", self._received(copy.id)))
        return await self.listener.app.on(copy.raw, copy.marked, headers, copy.raw)

    def _fate(self, sent: Sent) -> Fate:
        best = min(sent.kinds) if self.is_lmtp or len(sent.kinds) == 1 else b"4"
        failure = "" if best == b"2" else "defer" if best == b"4" else "refused"
        queued = _QUEUED_AS.search(sent.said)
        return Fate("smtp", failure, sent.seconds, sent.said, queued[1] if queued else "")

    def _received(self, message_id: str) -> str:
        protocol = "LMTP" if self.is_lmtp else "ESMTP" if self.session.extended_smtp else "SMTP"
        protocol += "S" * self.wire.is_tls
        helo, date = self.session.host_name or "", _date(int(time.time()))
        return trace.received(helo, self.client, self.hostname, protocol, message_id, date)


@functools.lru_cache(maxsize=1)
def _date(seconds: int) -> str:
    return email.utils.formatdate(seconds, localtime=True)


class ProxyListener(SmtpListener):
    name = "smtp"
    server = Proxy

    def __init__(self, app: AsyncApp, tls: ssl.SSLContext | None, destination: Destination) -> None:
        super().__init__(app, tls)
        self.destination = destination
        self.standing = functools.lru_cache(4096)(self._standing)

    def _standing(self, client: str) -> tuple[bool, bool, bool]:
        """Whether it may relay, whether it may use XFORWARD, and whether it is on another host."""
        is_remote = client != UNKNOWN and not in_networks(client, LOOPBACK)
        return self.is_trusted(client), in_networks(client, self.config.xforward_peers), is_remote
