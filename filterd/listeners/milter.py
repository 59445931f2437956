"""The milter protocol, versions 2 to 6, for Postfix and Sendmail. Names follow libmilter's mfdef.h."""

import struct
from collections import Counter
from email.utils import parseaddr

from filterd.app import Action, Actor, Checked, Fate
from filterd.app.async_app import Caller
from filterd.errors import FilterdError, InputError, TemporaryError
from filterd.listeners.intake import SMALL_ENVELOPE, Intake
from filterd.listeners.listener import WHOLE_TIMEOUTS, Listener
from filterd.listeners.smtp.commands import without_route
from filterd.mail import stamp
from filterd.mail.envelope import LOOPBACK, Envelope, in_networks
from filterd.net.wire import Closed, Wire
from filterd.telemetry import log, metrics

OLDEST_VERSION, VERSION = 2, 6
LARGEST_PACKET = 2 << 20
MOST_PACKETS = 500  # at a time. Taken apart, tiny ones need many times their size.
LONGEST_NAME = 255  # of a host or a queue ID
MOST_VERDICT_HEADERS = 1000  # The MTA goes through all headers again for each that it removes.
ADDHDRS, ADDRCPT, DELRCPT, CHGHDRS = 0x1, 0x4, 0x8, 0x10
ACTIONS = ADDHDRS | ADDRCPT | DELRCPT | CHGHDRS
NOUNKNOWN, NODATA, HDR_LEADSPC = 0x100, 0x200, 0x100000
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
WANTED = NOUNKNOWN | NODATA | HDR_LEADSPC | sum(NO_REPLY.values())

LOGIN, QUEUE_ID = b"{auth_authen}", b"i"  # macros

LF = ord("\n")

_NUMBER = struct.Struct("!I")


class Malformed(Exception):
    pass


def packet(command: bytes, data: bytes = b"") -> bytes:
    return _NUMBER.pack(len(data) + 1) + command + data


CONTINUE, ACCEPT, DISCARD = packet(b"c"), packet(b"a"), packet(b"d")


def reply_code(text: bytes) -> bytes:
    return packet(b"y", text.replace(b"%", b"%%") + b"\0")


class MilterListener(Listener):
    name = "milter"

    async def converse(self, wire: Wire, client: str) -> None:
        if not self.is_trusted(client):
            metrics.refusals.inc("access")
            log.warning('client is not in "clients"', door=self.name, client=client)
            return
        # The MTA is silent while its own client sends the whole message.
        wire.timeout = WHOLE_TIMEOUTS * self.config.idle_timeout
        session = Session(self, wire)
        try:
            await session.run()
        except TimeoutError:
            metrics.refusals.inc("idle")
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
        self._listener, self._app, self._wire = listener, listener.app, wire
        self._protocol: int | None = None
        self._client = self._helo = ""
        self._is_local = False  # The mail did not come by SMTP.
        self._macros: dict[bytes, bytes] = {}
        self._intake = Intake(listener.config)
        self.reset()

    def reset(self) -> None:
        self._intake.release()
        self._content: list[bytes] = []  # of the packets that came together, until the intake gets it
        self._sender: str | None = None
        self._recipients: list[bytes] = []
        self._has_too_many = self._has_content = False
        self._forged: list[bytes] = []  # names of verdict headers
        self._subject: bytes | None = None

    async def run(self) -> None:
        wire, buffer = self._wire, self._wire.buffer
        while True:
            arrived = len(buffer)
            for command, data in _take_packets(buffer):
                if command == b"O":
                    self._negotiate(data)
                elif self._protocol is None:
                    raise Malformed("the first packet must negotiate options")
                elif flag := NO_REPLY.get(command):
                    if not self._has_content and command in b"LNB":
                        self._has_content = True
                        self._listener.start_clock(wire, arrived - len(buffer))
                    self._note_header(data) if command == b"L" else self._note(command, data)
                    if not self._protocol & flag:
                        wire.write(CONTINUE)
                elif command == b"D":
                    if data.startswith((b"M", b"E")):  # These have the login and the queue ID.
                        words = data[1:].split(b"\0")
                        named = zip(words[::2], words[1::2], strict=False)
                        self._macros.update(pair for pair in named if pair[0] in (LOGIN, QUEUE_ID))
                elif command in (b"E", b"A", b"K"):
                    if command == b"E":
                        self._content.append(data)
                        self._keep_content()
                        await self._end_of_message()
                    self.reset()
                    self._macros.clear()
                elif command == b"Q":
                    return
                else:
                    raise Malformed(f"unknown command 0x{command.hex()}")
            self._keep_content()
            if len(buffer) >= 4 and len(buffer) >= 4 + (size := _NUMBER.unpack_from(buffer)[0]):
                continue
            if len(buffer) >= 4 and size > LARGEST_PACKET:
                raise Malformed(f"a packet of {size} bytes, over the limit of {LARGEST_PACKET}")
            if wire.is_congested:
                await wire.drain()
            else:
                await (self._listener.rest(wire) if self._sender is None and not buffer else wire.more())

    def _keep_content(self) -> None:
        if self._content:
            self._intake.add(b"".join(self._content))
            self._content = []

    def _negotiate(self, data: bytes) -> None:
        if len(data) < 12:
            raise Malformed("the options are cut short")
        version, actions, offered = struct.unpack_from("!III", data)
        if version < OLDEST_VERSION or actions & ACTIONS != ACTIONS:
            raise Malformed("protocol 2 or later with changes to headers and recipients is needed")
        self._protocol = offered & WANTED
        self._colon = b":" if offered & HDR_LEADSPC else b": "  # with what the MTA leaves out after it
        self._wire.write(packet(b"O", struct.pack("!III", min(version, VERSION), ACTIONS, self._protocol)))

    def _note_header(self, data: bytes) -> None:
        name, separator, value = data[:-1].partition(b"\0")
        if not separator:
            raise Malformed("a header without a value")
        self._content += name, self._colon, _crlf(value) if LF in value else value, b"\r\n"
        if (start := name[:3].lower()) in stamp.VERDICT_STARTS:
            has_room = len(self._forged) <= MOST_VERDICT_HEADERS and not self._intake.refusal
            if has_room and stamp.is_verdict_header(name):
                self._forged.append(name)
        elif start == b"sub" and self._subject is None and name.lower() == b"subject":
            self._subject = value

    def _note(self, command: bytes, data: bytes) -> None:
        if command == b"B":
            self._content.append(data)
        elif command == b"N":
            self._content.append(b"\r\n")
        elif command == b"R":
            path = data.partition(b"\0")[0]
            if len(self._recipients) < self._listener.config.max_recipients and self._intake.admits(path):
                self._recipients.append(path)
            else:
                self._has_too_many = True
        elif command == b"M":
            self.reset()
            self._sender = _address(data.partition(b"\0")[0][:SMALL_ENVELOPE])
            self._wire.pace = None  # until the MTA has the content
        elif command == b"H":
            self._helo = data.partition(b"\0")[0][:LONGEST_NAME].decode(errors="replace")
        elif command == b"C":
            rest = data.partition(b"\0")[2]  # after the host name: family, port, address
            address = rest[3:].partition(b"\0")[0] if rest[:1] in (b"4", b"6") else b""
            self._client = address[:LONGEST_NAME].decode("latin-1").lower().removeprefix("ipv6:")
            # For non_smtpd_milters Postfix makes up a client: localhost, on a port that no real one can have.
            self._is_local = rest[1:3] == b"\0\0" and in_networks(self._client, LOOPBACK)
            self._helo = ""

    async def _end_of_message(self) -> None:
        app, wire = self._app, self._wire
        observing = app.is_observing
        login = self._macros.get(LOGIN, b"").decode(errors="replace")
        queue_id = self._macros.get(QUEUE_ID, b"")[:LONGEST_NAME]
        queue_id = queue_id if queue_id.isalnum() else b""
        logged_id = queue_id.decode() or None
        try:
            raw = await self._intake.message()
            if len(self._forged) > MOST_VERDICT_HEADERS and not observing:
                raise InputError(f"more than {MOST_VERDICT_HEADERS} headers with a spam verdict")
            if login or self._is_local:
                log.event("outgoing", door="milter", login=login or None, size=len(raw), queue_id=logged_id)
                self._outgoing(raw, login, observing)
                return
            if self._has_too_many:
                metrics.refusals.inc("recipients")
                raise TemporaryError("too many recipients")
            if queue_id:  # Once header_checks has rewritten that header, Postfix no longer hides it.
                raw = stamp.without_own_received(raw, queue_id)
            recipients = [_address(path) for path in self._recipients]
            envelope = Envelope(self._sender or "", recipients, self._client, self._helo, queue_id.decode())
            copies = await app.filter(raw, envelope)
        except FilterdError as error:
            log.event("refused", door="milter", client=self._client, cause=error, queue_id=logged_id)
            code = b"552 5.3.4" if isinstance(error, InputError) else b"451 4.3.0"
            wire.write(ACCEPT if observing else reply_code(b"%s %s" % (code, str(error).encode())))
            return
        held, copies = await app.hold(copies, "milter")
        for copy in *self._answer(copies, held, observing), *held:
            await app.finish(copy, Fate("milter"))

    def _answer(self, copies: list[Checked], held: list[Checked], observing: bool) -> list[Checked]:
        """Returns the copies as the MTA will deliver them."""
        if not copies:
            self._wire.write(DISCARD)
            return []
        stamped, diverted = self._divide(copies)
        if stamped.action is Action.REJECT:
            self._wire.write(reply_code(b"550 5.7.1 " + stamped.rejection))
        else:
            edits = [*([] if observing else self._removals()), *self._edits(stamped)]
            self._wire.write(b"".join([*edits, *self._readdressing(stamped, diverted, held), CONTINUE]))
        return [stamped, *diverted]

    def _divide(self, copies: list[Checked]) -> tuple[Checked, list[Checked]]:
        """A milter has one copy of the content, which gets the mildest verdict, but can change the envelope.

        Returns that copy, and the harder verdicts that another address can carry.
        """
        mildest, *harder = copies
        can_tag = bool(self._listener.config.junk_extension)
        diverted, joined = list[Checked](), list[Checked]()
        for copy in harder:
            is_carried = copy.action is not mildest.action and (copy.quarantine or can_tag)
            (diverted if is_carried else joined).append(copy)
        return mildest.joined_by(joined), diverted

    def _readdressing(self, stamped: Checked, diverted: list[Checked], held: list[Checked]) -> list[bytes]:
        extension, targets = self._listener.config.junk_extension or "", dict[str, str]()
        for copy in [stamped, *diverted] if stamped.quarantine else diverted:
            for recipient in copy.recipients:
                targets[recipient.written] = copy.quarantine or _with_extension(recipient.written, extension)
        leaving = {*targets, *(recipient.written for copy in held for recipient in copy.recipients)}
        if not leaving:
            return []
        moved = (path for path in self._recipients if _address(path) in leaving)
        removed = [packet(b"-", form + b"\0") for path in moved for form in _forms(path)]
        return removed + [
            packet(b"+", f"<{target}>\0".encode()) for target in dict.fromkeys(targets.values())
        ]

    def _outgoing(self, raw: bytes, login: str, observing: bool) -> None:
        """The site's own mail gets no verdict. It may not carry one in to another user, either."""
        self._wire.write(b"".join([*([] if observing else self._removals()), CONTINUE]))
        config = self._listener.config
        # A report encloses spam, and the spam that is reported is just the kind that looks like ham.
        local_parts = (_address(name).lower().rpartition("@")[0] for name in self._recipients)
        if login and config.learn_outgoing and config.report_addresses.keys().isdisjoint(local_parts):
            self._app.learn_sent(Caller("milter", Actor.user(login)), raw)
        if login and self._sender:
            # Mail arrives for an address, and a login may be only the part of it before the @.
            is_short = self._sender.lower().rpartition("@")[0] == login.lower()
            self._app.note_sent(self._sender if is_short else login, raw, [*map(_address, self._recipients)])

    def _removals(self) -> list[bytes]:
        counts = Counter(name.lower() for name in self._forged)
        # From the last, since an MTA may renumber the rest.
        return [
            packet(b"m", _NUMBER.pack(index) + name + b"\0\0")
            for name, count in counts.items()
            for index in range(count, 0, -1)
        ]

    def _edits(self, checked: Checked) -> list[bytes]:
        lead = b" " if self._colon == b":" else b""
        edits = []
        if tag := checked.subject_tag:
            subject = b"Subject\0%s%s\0" % (lead, stamp.tagged((self._subject or b"").lstrip(b" \t"), tag))
            edits.append(
                packet(b"h", subject) if self._subject is None else packet(b"m", _NUMBER.pack(1) + subject)
            )
        # The MTA's own Received was not scored, and so must not be learned. It is the first header only if
        # nothing was prepended, so the stamp goes on top and names it. See stamp.as_received.
        headers, queue_id = checked.headers, checked.mail.envelope.queue_id
        if queue_id:
            headers.insert(-1, (stamp.QUEUE_ID, queue_id))
        for name, value in reversed(headers):
            field = b"%s\0%s%s\0" % (name.encode(), lead, value.replace("\r\n", "\n").encode())
            edits.append(packet(b"i", _NUMBER.pack(0 if queue_id else 1) + field))
        return edits


def _take_packets(buffer: bytearray) -> list[tuple[bytes, bytes]]:
    """Remove whole packets from its front, and return each one's command and data."""
    if len(buffer) < 4 or len(buffer) < 4 + _NUMBER.unpack_from(buffer)[0]:
        return []
    data, size, at, packets = bytes(buffer), len(buffer), 0, []
    for _ in range(MOST_PACKETS):
        if at + 4 > size or (end := at + 4 + _NUMBER.unpack_from(data, at)[0]) > size:
            break
        packets.append((data[at + 4 : at + 5] if end > at + 4 else b"", data[at + 5 : end]))
        at = end
    del buffer[:at]
    return packets


def _forms(path: bytes) -> list[bytes]:
    """The names under which an MTA may have filed this recipient. It passes over one that it does not know.

    Sendmail wants it as the client wrote it. Postfix has dropped one pair of brackets and the source route.
    """
    inner = _unwrapped(path.decode("latin-1")).encode("latin-1")
    return [path] if path == b"<%s>" % inner and b"<" not in inner else [path, inner]


def _with_extension(address: str, extension: str) -> str:
    """In place of any extension that it has."""
    local, at, domain = address.rpartition("@") if "@" in address else (address, "", "")
    closing = '"' if local.endswith('"') else ""
    local = local.removesuffix(closing)
    return f"{local[:1]}{local[1:].partition('+')[0]}+{extension}{closing}{at}{domain}"


def _unwrapped(path: str) -> str:
    return without_route(path[1:-1] if path.startswith("<") and path.endswith(">") else path)


def _address(path: bytes) -> str:
    address = _unwrapped(path.decode(errors="backslashreplace"))
    # Postfix takes a name or a comment here too, as in a header.
    return parseaddr(address[:LONGEST_NAME])[1] or address if "<" in address or "(" in address else address


def _crlf(value: bytes) -> bytes:
    return value.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
