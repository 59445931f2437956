"""The mail listener: relay the envelope in step, score the message, and pass on the next hop's answers."""

import email.utils
import functools
import re
import ssl
import time
from urllib.parse import unquote

from aiosmtpd.proxy_protocol import get_proxy

from filterd.app.checker import Checked
from filterd.app.service import Service
from filterd.delivery.client import DATA
from filterd.delivery.destination import DeliveryFailed, Destination, Transaction
from filterd.listeners.smtp import commands
from filterd.listeners.smtp.server import OK, Hangup, Server, SmtpListener
from filterd.net.wire import Wire
from filterd.policy import marking
from filterd.policy.decision import Action
from filterd.policy.rules import LOOPBACK, Envelope, in_networks
from filterd.telemetry import log, metrics

UNAVAILABLE = b"451 4.4.1 The next hop is not available; try again later\r\n"
PASSED_ON = (b"8BITMIME", b"SMTPUTF8", b"DSN")  # offered only if the next hop has them
XFORWARD = (b"NAME", b"ADDR", b"PORT", b"PROTO", b"HELO", b"IDENT", b"SOURCE")
PROXY_SECONDS = 10
UNKNOWN = "unknown"
LONGEST_ATTRIBUTE = 3 * 255  # Postfix's limit on an XFORWARD value, with every byte escaped

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.:\[\]-]")
_QUEUED_AS = re.compile(r"\bqueued as (\w+)")
_COMING = re.compile(rb"(?:RCPT TO:<[!#-;=?-~]{1,400}>(?: [ -~]{1,900})?\r\n){1,50}(?:DATA\r\n)?")


class Proxy(Server):
    listener: "ProxyListener"

    def __init__(self, listener: SmtpListener, wire: Wire, client: str) -> None:
        super().__init__(listener, wire, client)
        self._forwarded: dict[bytes, bytes] = {}
        self._transaction: Transaction | None = None
        self._mail = b""
        self._failed = False  # Our fault ended this transaction, so what follows in it is 4xx too.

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
        self._may_relay = in_networks(self.client, config.trusted_clients)
        self._may_forward = in_networks(self.client, config.xforward_peers)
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
        self._end_transaction()
        self._forwarded, self._failed = {}, False

    def _end_transaction(self) -> None:
        transaction, self._transaction = self._transaction, None
        if transaction:
            transaction.end()

    def _out_of_order(self, needed: bytes) -> bytes:
        return UNAVAILABLE if self._failed else super()._out_of_order(needed)

    def _fail(self, error: DeliveryFailed) -> bytes:
        metrics.errors.inc("relay")
        log.warning("the next hop failed", cause=error)
        self._failed = True
        self._end_transaction()
        return UNAVAILABLE

    async def on_mail(self, sender: str) -> bytes:
        self._mail, self._failed = self.line, False
        if not self._forwarded and self.client != UNKNOWN and not in_networks(self.client, LOOPBACK):
            # Or the next hop would log every stranger as coming from us.
            self._forwarded = {b"ADDR": self._literal().encode(), b"HELO": self._helo().encode()}
        try:
            return await self._begin(self._coming())
        except DeliveryFailed as error:
            return self._fail(error)

    def _coming(self) -> list[bytes]:
        """What the client has pipelined after MAIL goes along with it, if nothing here can refuse it."""
        found = _COMING.match(self.wire.buffer) if self._may_relay else None
        lines = bytes(found[0]).splitlines(keepends=True) if found else []
        # After DATA the only way back is to drop the connection.
        if lines[-1:] == [DATA] and not self.listener.service.engine.checker.policy.passes_everything:
            lines.pop()
        return lines[: self.config.max_recipients]

    async def _begin(self, coming: list[bytes]) -> bytes:
        self._transaction, reply = await self.listener.destination.begin(self._mail, self._forwarded, coming)
        if not reply.startswith(b"2"):
            self._end_transaction()
        return reply

    async def on_recipient(self, recipient: str) -> bytes:
        if not self._may_relay and not commands.is_ours(recipient, self.config.domains):
            metrics.refusals.inc("access")
            return b"554 5.7.1 Relay access denied\r\n"
        try:
            return await self._transaction.recipient(self.line) if self._transaction else UNAVAILABLE
        except DeliveryFailed as error:
            return self._fail(error)

    def _envelope(self) -> Envelope:
        client, helo = self.client, self.session.host_name or ""
        if b"ADDR" in self._forwarded:
            client, helo = self._forwarded[b"ADDR"].decode("latin-1").lower().removeprefix("ipv6:"), ""
        helo = self._attribute(b"HELO") or helo
        return Envelope(self.sender or "", self.recipients, client, helo, self._attribute(b"IDENT"))

    def _attribute(self, name: bytes) -> str:
        """An XFORWARD value, which is in xtext (RFC 3461, 4)."""
        value = self._forwarded.get(name, b"")
        return "" if value == b"[UNAVAILABLE]" else unquote(value.replace(b"%", b"%25").replace(b"+", b"%"))

    async def on_message(self, raw: bytes) -> None:
        service = self.listener.service
        checked = await service.check(raw, self._envelope())
        if checked.decision.action is Action.REJECT:
            self.conclude([b"550 5.7.1 %s\r\n" % marking.rejection(checked.id)])
            await service.finish(checked, "smtp")
            return
        headers = checked.headers
        if not checked.policy.observe:
            headers.insert(0, ("Received", self._received(checked.id)))
        message = await service.on(raw, marking.mark, checked.policy, checked.decision, headers, raw)
        started = time.perf_counter()
        try:
            replies = await self._deliver(checked, message)
            said = replies[0].decode(errors="replace").strip()
        except DeliveryFailed as error:
            replies = [*error.answered, *[self._fail(error)] * (len(self.recipients) - len(error.answered))]
            said = str(error)
        if not checked.envelope.queue_id and (queued := _QUEUED_AS.search(said)):
            checked.envelope = checked.envelope._replace(queue_id=queued[1])
        best = min(self.conclude(replies))[:1]
        failure = "" if best == b"2" else "defer" if best == b"4" else "refused"
        await service.finish(checked, "smtp", failure, time.perf_counter() - started, said)

    async def _deliver(self, checked: Checked, message: marking.Marked) -> list[bytes]:
        if not self._transaction:
            raise DeliveryFailed("it failed before the message came")
        action = checked.decision.action
        if action is not Action.QUARANTINE:
            return await self._transaction.deliver(message, is_junk=action is Action.TAG)
        # The next hop already has the real recipients, so start again with the one.
        self._end_transaction()
        replies = [await self._begin([])]
        if transaction := self._transaction:
            replies = [await transaction.recipient(f"RCPT TO:<{checked.policy.quarantine}>\r\n".encode())]
            if replies[0].startswith(b"2"):
                replies = await transaction.deliver(message, is_junk=True)
        if not replies[0].startswith(b"2"):
            raise DeliveryFailed(
                f"the quarantine address was refused: {replies[0].decode(errors='replace').strip()}"
            )
        return replies

    def _helo(self) -> str:
        return _NOT_IN_A_NAME.sub("_", (self.session.host_name or "")[:255])

    def _literal(self) -> str:
        return f"IPv6:{self.client}" if ":" in self.client else self.client

    def _received(self, message_id: str) -> str:
        protocol = "LMTP" if self.is_lmtp else "ESMTP" if self.session.extended_smtp else "SMTP"
        return (
            f"from {self._helo()} ([{self._literal()}])"
            f"\r\n\tby {self.hostname} (filterd) with {protocol}{'S' * self.wire.is_tls}"
            f"\r\n\tid {message_id}; {_date(int(time.time()))}"
        )


@functools.lru_cache(maxsize=1)
def _date(seconds: int) -> str:
    return email.utils.formatdate(seconds, localtime=True)


class ProxyListener(SmtpListener):
    name = "smtp"
    server = Proxy

    def __init__(self, service: Service, tls: ssl.SSLContext | None, destination: Destination) -> None:
        super().__init__(service, tls)
        self.destination = destination
