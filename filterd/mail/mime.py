"""Find a message's parts and read the text ones, in bounded time, whatever is wrong with it.

The walk keeps offsets into the message, so an attachment is neither copied nor decoded.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from filterd.errors import InputError
from filterd.mail import headers
from filterd.mail.charsets import to_text
from filterd.mail.headers import Header
from filterd.mail.transfer import from_base64, is_base64

MAX_PARTS = 100
MAX_DEPTH = 12
MAX_ENCLOSED = 1000  # Parts of a report, where each must be found.
# Bytes read of each type. With a budget each, a long innocent text/plain part cannot crowd out the HTML.
MAX_TEXT = {"text/plain": 256 * 1024, "text/html": 1024 * 1024}
MAX_SCAN = 64 * 1024 * 1024  # Bytes searched for boundaries, summed over the levels of nesting.
MAX_VALUE = 2048
_STRIDE = 16 * 1024

_MEDIA_TYPE = re.compile(rb"\s*([\w.+-]{1,40}/[\w.+-]{1,80})")
_PARAMETER = re.compile(
    rb'[;\s](boundary|charset|name|filename)([*\d]{0,4})\s*+=\s*+(?:"([^"]*)|([^;\s]*))', re.I
)
_REST_OF_DELIMITER = re.compile(rb"(--)?[ \t\r]{0,100}(?:\n|\Z)")


class TooIntricate(InputError):
    def __init__(self) -> None:
        super().__init__(
            f"more than {MAX_ENCLOSED} parts, or parts nested over {MAX_DEPTH} deep; send fewer at a time"
        )


@dataclass(slots=True)
class Part:
    media_type: str
    filename: str = ""
    charset: bytes = b""
    text: str = ""


@dataclass(slots=True)
class Message:
    headers: list[Header]
    parts: list[Part] = field(default_factory=list)  # Depth first, containers included.
    defects: set[str] = field(default_factory=set)


def parse(raw: bytes) -> Message:
    start = raw.find(b"\n", 0, MAX_VALUE) + 1 if raw.startswith(b"From ") else 0
    top, body = headers.split(raw, start, len(raw))
    if not top:
        body = 0  # "From " opened a sentence, not an mbox.
    walk = _Walk(raw, Message(top))
    walk.visit(top, body, len(raw), 0)
    return walk.message


def leaves(raw: bytes) -> Iterator[tuple[Part, bytes]]:
    """Every part that is not a multipart, whole and decoded. An enclosed message stays one part."""
    return _Walk(raw, Message([]), 16 * MAX_SCAN).leaves(0, len(raw))


def _described(own: list[Header], usual: str = "text/plain") -> tuple[Part, bytes, bytes]:
    """The part that these headers describe, its boundary and its transfer encoding."""
    values = dict(reversed(own))
    content_type = values.get(b"content-type", b"")[:MAX_VALUE]
    parameters = _parameters(content_type + b";" + values.get(b"content-disposition", b"")[:MAX_VALUE])
    found = _MEDIA_TYPE.match(content_type)
    part = Part(found[1].lower().decode() if found else usual, charset=parameters.get(b"charset", b""))
    if filename := parameters.get(b"filename") or parameters.get(b"name"):
        part.filename = headers.decode(filename)
    encoding = values.get(b"content-transfer-encoding", b"")[:MAX_VALUE].strip().lower()
    return part, parameters.get(b"boundary", b""), encoding


def _parameters(value: bytes) -> dict[bytes, bytes]:
    """RFC 2231 lets a value come in pieces, escaped, after the name of its charset."""
    found: dict[bytes, bytes] = {}
    for name, stars, quoted, bare in _PARAMETER.findall(value):
        name, piece = name.lower(), quoted or bare
        if stars.endswith(b"*"):
            piece = unquote_to_bytes(piece.split(b"'", 2)[-1])
        found[name] = found.get(name, b"") + piece if stars.strip(b"*0") else found.get(name, piece)
    return found


class _Walk:
    def __init__(self, raw: bytes, message: Message, scan: int = MAX_SCAN) -> None:
        self.raw = raw
        self.message = message
        self._scan_left = scan
        self._text_left = MAX_TEXT.copy()

    def visit(self, own: list[Header], start: int, end: int, depth: int) -> None:
        part, boundary, encoding = _described(own)
        self.message.parts.append(part)

        if part.media_type.startswith("multipart/"):
            if self._descend(self._between(boundary, start, end), depth):
                return
            self.message.defects.add("no-boundary")
            part.media_type = "text/plain"
        elif part.media_type == "message/rfc822":
            self._descend(iter([(start, end)]), depth)
        if part.media_type in self._text_left:
            self._read(part, encoding, start, end)

    def leaves(
        self, start: int, end: int, depth: int = 0, usual: str = "text/plain"
    ) -> Iterator[tuple[Part, bytes]]:
        own, body = headers.split(self.raw, start, end)
        self._scan_left -= 128 * (body - start)
        part, boundary, encoding = _described(own, usual)
        self.message.parts.append(part)
        if part.media_type.startswith("multipart/"):
            inside = "message/rfc822" if part.media_type == "multipart/digest" else "text/plain"
            for span in self._between(boundary, body, end):
                if depth >= MAX_DEPTH or len(self.message.parts) > MAX_ENCLOSED + MAX_DEPTH:
                    raise TooIntricate
                yield from self.leaves(*span, depth + 1, inside)
        else:
            yield part, self._decoded(self.raw[body:end], encoding)
        if self._scan_left <= 0:
            raise TooIntricate

    def _descend(self, spans: Iterator[tuple[int, int]], depth: int) -> bool:
        """Visit the children, and say whether there were any."""
        any_child = False
        for start, end in spans:
            any_child = True
            if depth >= MAX_DEPTH or len(self.message.parts) >= MAX_PARTS or self._scan_left <= 0:
                # What is left is read as it stands, so that empty parts cannot hide the text.
                self.message.defects.add("too-many-parts")
                self.message.parts.append(rest := Part("text/plain"))
                self._read(rest, b"", start, len(self.raw))
                break
            own, body = headers.split(self.raw, start, end)
            self._scan_left -= 128 * (body - start)  # Parsing costs far more than searching.
            self.visit(own, body, end, depth + 1)
        return any_child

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
        while self._scan_left > 0 and (dash := self.raw.find(b"-", start, end)) >= 0:
            self._scan_left -= _STRIDE + (dash - start) // 16
            start = dash + _STRIDE
            if (at := self.raw.find(delimiter, dash, min(end, start + len(delimiter)))) >= 0:
                return at
        return -1

    def _read(self, part: Part, encoding: bytes, start: int, end: int) -> None:
        data = self.raw[start : min(end, start + self._text_left[part.media_type])]
        self._text_left[part.media_type] -= len(data)
        part.text = to_text(self._decoded(data, encoding), part.charset)

    def _decoded(self, data: bytes, encoding: bytes) -> bytes:
        if encoding == b"quoted-printable":
            return binascii.a2b_qp(data)
        if encoding == b"base64" and is_base64(data):
            return from_base64(data)
        if encoding == b"base64":
            self.message.defects.add("not-base64")
        return data
