"""The milter protocol, version 6, for Postfix and Sendmail. Names follow libmilter's mfdef.h."""

import struct
from collections import Counter

from filterd.app.checker import Checked
from filterd.errors import FilterdError, TemporaryError
from filterd.listeners.intake import Intake, TooLarge
from filterd.listeners.listener import Listener
from filterd.mail import stamp
from filterd.net.wire import Closed, Wire
from filterd.policy import marking
from filterd.policy.decision import Action
from filterd.policy.rules import Envelope, in_networks
from filterd.store.lesson import Source
from filterd.telemetry import log, metrics

VERSION = 6
LARGEST_PACKET = 2 << 20
ADDHDRS, ADDRCPT, DELRCPT, CHGHDRS = 0x1, 0x4, 0x8, 0x10
ACTIONS = ADDHDRS | ADDRCPT | DELRCPT | CHGHDRS
NOHELO, NOUNKNOWN, NODATA, HDR_LEADSPC = 0x2, 0x100, 0x200, 0x100000
# Each command before the end of the message, and the flag that spares the MTA waiting for our reply.
NO_REPLY = {
    b"C": 0x1000,
    b"H": 0x2000,
    b"M": 0x4000,
    b"R": 0x8000,
    b"T": 0x10000,
    b"U": 0x20000,
    b"L": 0x80,
    b"N": 0x40000,
    b"B": 0x80000,
}
WANTED = NOHELO | NOUNKNOWN | NODATA | HDR_LEADSPC | sum(NO_REPLY.values())

_NUMBER = struct.Struct("!I")


class Malformed(Exception):
    pass


def packet(command: bytes, data: bytes = b"") -> bytes:
    return _NUMBER.pack(len(data) + 1) + command + data


CONTINUE, ACCEPT = packet(b"c"), packet(b"a")


def reply_code(text: bytes) -> bytes:
    return packet(b"y", text.replace(b"%", b"%%") + b"\0")


class MilterListener(Listener):
    name = "milter"

    async def converse(self, wire: Wire, client: str) -> None:
        if not in_networks(client, self.config.trusted_clients):
            metrics.refusals.inc("access")
            log.warning('client is not in "clients"', door=self.name, client=client)
            return
        # The MTA is silent while its own client sends the whole message.
        wire.timeout = 12 * self.config.idle_timeout
        session = Session(self, wire)
        try:
            await session.run()
        except (Malformed, Closed) as fault:
            if isinstance(fault, Closed) and not wire.buffer:
                return
            error = fault if isinstance(fault, Malformed) else "a packet was cut short"
            log.event("refused", door=self.name, client=client, cause=error)
            wire.write(reply_code(b"451 4.5.0 Malformed milter request: %s" % str(error).encode()))
        finally:
            session.reset()


class Session:
    def __init__(self, listener: MilterListener, wire: Wire) -> None:
        self._listener, self._service, self._wire = listener, listener.service, wire
        self._protocol: int | None = None
        self._client = self._login = ""
        self._intake = Intake(listener.config)
        self.reset()

    def reset(self) -> None:
        self._intake.release()
        self._intake = Intake(self._listener.config)
        self._sender: str | None = None
        self._recipients: list[bytes] = []
        self._forged: list[bytes] = []  # names of verdict headers
        self._subject: bytes | None = None

    async def run(self) -> None:
        wire, buffer = self._wire, self._wire.buffer
        while True:
            if len(buffer) < 4 or len(buffer) < 4 + (size := _NUMBER.unpack_from(buffer)[0]):
                if len(buffer) >= 4 and size > LARGEST_PACKET:
                    raise Malformed(f"a packet of {size} bytes, over the limit of {LARGEST_PACKET}")
                await wire.drain()
                await (self._listener.rest(wire) if self._sender is None and not buffer else wire.more())
                continue
            data = wire.take(4 + size)
            command, data = data[4:5], data[5:]
            if command == b"O":
                self._negotiate(data)
            elif self._protocol is None:
                raise Malformed("the first packet must negotiate options")
            elif flag := NO_REPLY.get(command):
                self._note(command, data)
                if not self._protocol & flag:
                    wire.write(CONTINUE)
            elif command == b"D":
                if data.startswith(b"M"):
                    words = data[1:].split(b"\0")
                    self._login = (
                        dict(zip(words[::2], words[1::2], strict=False))
                        .get(b"{auth_authen}", b"")
                        .decode(errors="replace")
                    )
            elif command == b"E":
                self._intake.add(data)
                await self._end_of_message()
                self.reset()
                self._login = ""
            elif command in (b"A", b"K"):
                self.reset()
                self._login = ""
            elif command == b"Q":
                return
            else:
                raise Malformed(f"unknown command 0x{command.hex()}")

    def _negotiate(self, data: bytes) -> None:
        if len(data) < 12:
            raise Malformed("the options are cut short")
        version, actions, offered = struct.unpack_from("!III", data)
        if version < VERSION or actions & ACTIONS != ACTIONS:
            raise Malformed("protocol 6 with changes to headers and recipients is needed")
        self._protocol = offered & WANTED
        self._space = b"" if offered & HDR_LEADSPC else b" "  # what the MTA leaves out after a colon
        self._wire.write(packet(b"O", struct.pack("!III", VERSION, ACTIONS, self._protocol)))

    def _note(self, command: bytes, data: bytes) -> None:
        if command == b"L":
            name, separator, value = data[:-1].partition(b"\0")
            if not separator:
                raise Malformed("a header without a value")
            self._intake.add(b"%s:%s%s\r\n" % (name, self._space, _crlf(value) if b"\n" in value else value))
            if name.startswith((b"X", b"x")):
                if stamp.is_verdict_header(name) and not self._intake.refusal:
                    self._forged.append(name)
            elif self._subject is None and name.lower() == b"subject":
                self._subject = value
        elif command == b"B":
            self._intake.add(data)
        elif command == b"N":
            self._intake.add(b"\r\n")
        elif command == b"R":
            if len(self._recipients) <= self._listener.config.max_recipients:
                self._recipients.append(data.partition(b"\0")[0][:1000])
        elif command == b"M":
            self.reset()
            self._sender = _address(data.partition(b"\0")[0])
        elif command == b"C":
            rest = data.partition(b"\0")[2]  # after the host name: family, port, address
            address = rest[3:].partition(b"\0")[0] if rest[:1] in (b"4", b"6") else b""
            self._client = address.decode("latin-1").lower().removeprefix("ipv6:")

    async def _end_of_message(self) -> None:
        service, wire = self._service, self._wire
        observing = service.engine.checker.policy.observe
        try:
            raw = self._intake.message()
            if self._login:
                await self._outgoing(raw, observing)
                return
            if len(self._recipients) > self._listener.config.max_recipients:
                metrics.refusals.inc("recipients")
                raise TemporaryError("too many recipients")
            envelope = Envelope(
                self._sender or "", [_address(name) for name in self._recipients], self._client
            )
            checked = await service.check(raw, envelope)
        except FilterdError as error:
            log.event("refused", door="milter", client=self._client, cause=error)
            code = b"552 5.3.4" if isinstance(error, TooLarge) else b"451 4.3.0"
            wire.write(ACCEPT if observing else reply_code(b"%s %s" % (code, str(error).encode())))
            return
        if checked.decision.action is Action.REJECT:
            wire.write(reply_code(b"550 5.7.1 " + marking.rejection(checked.id)))
        else:
            wire.write(b"".join([*([] if observing else self._removals()), *self._edits(checked), CONTINUE]))
        await service.finish(checked, "milter")

    async def _outgoing(self, raw: bytes, observing: bool) -> None:
        """A logged-in user's mail gets no verdict. It may not carry one in to another user, either."""
        self._wire.write(b"".join([*([] if observing else self._removals()), CONTINUE]))
        log.event("outgoing", door="milter", login=self._login, size=len(raw))
        config = self._listener.config
        # A report encloses spam, and the spam that is reported is just the kind that looks like ham.
        local_parts = (_address(name).lower().rpartition("@")[0] for name in self._recipients)
        if config.learn_outgoing and config.report_addresses.keys().isdisjoint(local_parts):
            self._service.learn_sent(raw, self._service.engine.reporter(self._login, Source.OUTGOING))

    def _removals(self) -> list[bytes]:
        counts = Counter(name.lower() for name in self._forged)
        # From the last, since an MTA may renumber the rest.
        return [
            packet(b"m", _NUMBER.pack(index) + name + b"\0\0")
            for name, count in counts.items()
            for index in range(count, 0, -1)
        ]

    def _edits(self, checked: Checked) -> list[bytes]:
        lead = b"" if self._space else b" "
        edits = []
        if tag := marking.subject_tag_for(checked.policy, checked.decision):
            subject = b"Subject\0%s%s\0" % (lead, stamp.tagged((self._subject or b"").lstrip(b" \t"), tag))
            edits.append(
                packet(b"h", subject) if self._subject is None else packet(b"m", _NUMBER.pack(1) + subject)
            )
        # Below the MTA's own Received, which we were not shown, and so must not learn.
        for name, value in reversed(checked.headers):
            field = b"%s\0%s%s\0" % (name.encode(), lead, value.replace("\r\n", "\n").encode())
            edits.append(packet(b"i", _NUMBER.pack(1) + field))
        if checked.decision.action is Action.QUARANTINE:
            edits += [packet(b"-", recipient + b"\0") for recipient in self._recipients]
            edits.append(packet(b"+", f"<{checked.policy.quarantine}>\0".encode()))
        return edits


def _address(path: bytes) -> str:
    return path.decode(errors="backslashreplace").removeprefix("<").removesuffix(">")


def _crlf(value: bytes) -> bytes:
    return value.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
