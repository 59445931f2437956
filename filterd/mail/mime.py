"""Find a message's parts and read the text ones, in bounded time, whatever is wrong with it.

The walk keeps offsets into the message, so an attachment is neither copied nor decoded.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

import stringzilla

from filterd.errors import InputError
from filterd.mail import headers, part_labels, transfer
from filterd.mail.charsets import to_text
from filterd.mail.headers import MAX_VALUE as MAX_VALUE
from filterd.mail.headers import Head, Header
from filterd.mail.part_labels import Kind, Label

# Past either of these, parts are still read, but not how they nest.
MAX_PARTS = 100
MAX_DEPTH = 12
MAX_LOOSE = 10_000  # Such parts.
MAX_ENCLOSED = 1000  # Parts of a report, where each must be found.
# Bytes read of each kind. With a budget each, a long innocent text/plain part cannot crowd out the HTML.
MAX_TEXT = {Kind.PLAIN: 256 << 10, Kind.HTML: 1 << 20, Kind.CALENDAR: 256 << 10, Kind.MESSAGE: 4 << 20}
# Nor can one part crowd out the next: each gets this much, until as much again as the budget is spent.
LEAST_TEXT = 16 << 10
MAX_SCAN = 64 * 1024 * 1024  # Bytes searched for boundaries, summed over the levels of nesting.
_STRIDE = 16 * 1024
_USUAL_DELIMITER = 100  # Bytes. RFC 2046 allows 72.

_TEXTS = Kind.PLAIN, Kind.HTML
_REST_OF_DELIMITER = re.compile(rb"(--)?[ \t\r]{0,100}(?:\n|\Z)")
_DASHED_LINE = re.compile(rb"\n--(.{1,200}+)(?=\n)")
_SOFT_BREAK = re.compile(r" \r?\n")


class TooIntricate(InputError):
    def __init__(self) -> None:
        super().__init__(
            f"more than {MAX_ENCLOSED} parts, or parts nested over {MAX_DEPTH} deep; send fewer at a time"
        )


class Role(IntEnum):
    """What a mail program does with a part."""

    SHOWN = 0
    OFFERED = 1  # To be opened.
    PASSED_OVER = 2  # For another that says the same, or should.


@dataclass(slots=True)
class Part:
    media_type: str
    filename: str = ""
    charset: bytes = b""
    text: str = ""  # Of an enclosed message, its subject.
    kind: Kind | None = None
    role: Role = Role.SHOWN


@dataclass(slots=True)
class Message:
    headers: list[Header]
    parts: list[Part] = field(default_factory=list)  # Depth first, containers included.
    defects: set[str] = field(default_factory=set)


def parse(mail: bytes | Head) -> Message:
    head = Head.of(mail)
    fields, first, body = head.leading()
    message = Message(fields, [], set())
    _Walk(head.raw, message, _Budget(MAX_SCAN)).visit(first, body, len(head.raw), 0, Role.SHOWN)
    return message


def leaves(raw: bytes) -> Iterator[tuple[Part, bytes]]:
    """Every part that is not a multipart, whole and decoded. An enclosed message stays one part."""
    return _Walk(raw, Message([]), _Budget(16 * MAX_SCAN)).leaves(0, len(raw))


class _Budget:
    __slots__ = "loose", "scan", "text"

    def __init__(self, scan: int) -> None:
        self.scan, self.loose, self.text = scan, MAX_LOOSE, MAX_TEXT.copy()

    def take(self, kind: Kind, wanted: int) -> int:
        left = self.text[kind]
        taken = wanted
        if wanted > left:
            taken = min(wanted, max(left, LEAST_TEXT if left > -MAX_TEXT[kind] else 0))
        self.text[kind] -= taken
        return taken


class _Walk:
    def __init__(self, raw: bytes, message: Message, left: _Budget) -> None:
        self.raw = raw
        self.message = message
        self._left = left

    def visit(self, own: Mapping[bytes, bytes], start: int, end: int, depth: int, role: Role) -> None:
        label = part_labels.read(own)
        part = self._add(label, role)
        if label.media_type.startswith("multipart/"):
            if self._descend(label, start, end, depth + 1, part.role):
                return
            self.message.defects.add("no-boundary")
            label = label.as_plain()
            part.media_type = label.media_type
        self._read(part, label, start, end, depth)

    def leaves(
        self, start: int, end: int, depth: int = 0, usual: str = "text/plain"
    ) -> Iterator[tuple[Part, bytes]]:
        own, body = self._headers(start, end)
        label = part_labels.read(own, usual)
        part = self._add(label, Role.SHOWN)
        if part.media_type.startswith("multipart/"):
            inside = "message/rfc822" if part.media_type == "multipart/digest" else "text/plain"
            for span in self._between(label.boundary, body, end):
                if depth >= MAX_DEPTH or len(self.message.parts) > MAX_ENCLOSED + MAX_DEPTH:
                    raise TooIntricate
                yield from self.leaves(*span, depth + 1, inside)
        else:
            yield part, self._decoded(self.raw[body:end], label.encoding)
        if self._left.scan <= 0:
            raise TooIntricate

    def _add(self, label: Label, role: Role) -> Part:
        part = Part(label.media_type, label.filename, label.charset, "", None, role)
        if label.is_attachment and role is Role.SHOWN:
            part.role = Role.OFFERED
        self.message.parts.append(part)
        return part

    def _headers(self, start: int, end: int) -> tuple[dict[bytes, bytes], int]:
        """The first value of each, and where the body begins."""
        own, body = headers.split(self.raw, start, end)
        self._left.scan -= 128 * (body - start)  # Parsing costs far more than searching.
        return dict(reversed(own)), body

    def _is_past_limits(self, depth: int) -> bool:
        return depth > MAX_DEPTH or len(self.message.parts) >= MAX_PARTS or self._left.scan <= 0

    def _descend(self, label: Label, start: int, end: int, depth: int, role: Role) -> bool:
        """Visit the children, and say whether there were any."""
        parts = self.message.parts
        children: list[list[Part]] = []
        for child_start, child_end in self._between(label.boundary, start, end):
            first = len(parts)
            if is_past_limits := self._is_past_limits(depth):
                self._read_loosely({label.boundary}, child_start, end, depth, role)
            else:
                self.visit(*self._headers(child_start, child_end), child_end, depth, role)
            children.append(parts[first:])
            if is_past_limits:
                break
        if label.media_type == "multipart/alternative":
            _choose(children)
        elif label.media_type == "multipart/related":  # The rest are there for the first to refer to.
            for child in children[1:]:
                for part in child:
                    part.role = max(part.role, Role.OFFERED)
        return bool(children)

    def _read_loosely(self, boundaries: set[bytes], start: int, end: int, depth: int, role: Role) -> None:
        """Read the parts in one pass, however they nest, so that no number of them can hide the text."""
        self.message.defects.add("too-many-parts")
        lines = _DASHED_LINE.finditer(self.raw, start - 1, end)
        while start < end and self._left.loose > 0:
            self._left.loose -= 1
            own, body = headers.split(self.raw, start, end)
            label = part_labels.read(dict(reversed(own)))
            if label.kind is Kind.MESSAGE and not transfer.changes(label.encoding) and own:
                start = body
                continue
            boundaries.add(label.boundary)
            stop = start = end
            for line in lines:
                self._left.loose -= 1
                name = line[1].rstrip()
                if line.end() >= body and (name in boundaries or name.removesuffix(b"--") in boundaries):
                    stop, start = line.start(), line.end() + 1
                    break
                if self._left.loose <= 0:
                    break
            if stop > body and not label.media_type.startswith("multipart/"):
                self._read(self._add(label, role), label, body, stop, depth)
        if start < end:
            self._read(self._add(rest := Label("text/plain", Kind.PLAIN), role), rest, start, end, depth)

    def _read(self, part: Part, label: Label, start: int, end: int, depth: int) -> None:
        kind = label.kind
        if kind is None or (kind is Kind.PLAIN and part.role is Role.OFFERED):
            opening = self.raw[start : min(end, start + part_labels.SNIFFED)]
            found = part_labels.sniffed(transfer.decoded(opening, label.encoding)[0])
            kind = found if kind is None or found is Kind.HTML else kind
        if kind is None:
            return
        if kind is Kind.MESSAGE and depth > 2 * MAX_DEPTH:  # Each was encoded inside the last.
            kind = Kind.PLAIN
        part.kind = kind
        if part.media_type not in ("text/plain", "text/html", "message/rfc822"):
            part.role = max(part.role, Role.OFFERED)
        if kind is Kind.MESSAGE and not transfer.changes(label.encoding):
            self._enclosed(part, start, end, depth + 1)
            return
        data = self._decoded(self.raw[start : start + self._left.take(kind, end - start)], label.encoding)
        if kind is Kind.MESSAGE:
            _Walk(data, self.message, self._left)._enclosed(part, 0, len(data), depth + 1)
        else:
            part.text = to_text(data, part.charset)
            if label.joins_lines:
                part.text = _SOFT_BREAK.sub("", part.text)

    def _enclosed(self, part: Part, start: int, end: int, depth: int) -> None:
        if self._is_past_limits(depth):
            self._read_loosely(set(), start, end, depth, part.role)
            return
        own, body = self._headers(start, end)
        part.text = headers.decode(own.get(b"subject", b"")[:MAX_VALUE])
        self.visit(own, body, end, depth, part.role)

    def _between(self, boundary: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The spans between delimiter lines (RFC 2046, 5.1.1). A missing last delimiter is forgiven."""
        delimiter = b"--" + boundary
        opened = None
        while boundary and (at := self._find(delimiter, start, end)) >= 0:
            start = at + len(delimiter)
            rest = _REST_OF_DELIMITER.match(self.raw, start, end)
            if not rest or self.raw[at - 1] != ord("\n"):
                continue
            if opened is not None:
                yield opened, at
            if rest[1]:
                return
            opened = start = rest.end()
        if opened is not None:
            yield opened, end

    def _find(self, delimiter: bytes, start: int, end: int) -> int:
        """Base64 has no dash, and a search for that one byte crosses an attachment many times faster."""
        # The library compares the whole delimiter wherever it might start, which a long one could exploit.
        find = stringzilla.find if len(delimiter) <= _USUAL_DELIMITER else bytes.find
        while self._left.scan > 0 and (dash := self.raw.find(b"-", start, end)) >= 0:
            self._left.scan -= _STRIDE + (dash - start) // 16
            start = dash + _STRIDE
            if (at := find(self.raw, delimiter, dash, min(end, start + len(delimiter)))) >= 0:
                return at
        return -1

    def _decoded(self, data: bytes, encoding: bytes) -> bytes:
        data, is_as_labelled = transfer.decoded(data, encoding)
        if not is_as_labelled:
            self.message.defects.add("not-base64")
        return data


def _choose(alternatives: list[list[Part]]) -> None:
    """A mail program shows the last that has HTML, or else the last that has text."""
    shown, best = None, None
    texts = []  # An invitation or a file is offered beside them.
    for alternative in alternatives:
        has_text = False
        for part in alternative:
            if part.kind in _TEXTS:
                has_text = True
                if part.role is Role.SHOWN and (part.kind is Kind.HTML or best is not Kind.HTML):
                    shown, best = alternative, part.kind
        if has_text:
            texts.append(alternative)
    for alternative in texts if shown else ():
        if alternative is not shown:
            for part in alternative:
                part.role = Role.PASSED_OVER
