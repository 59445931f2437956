"""A block of headers as names and values, and a value as text."""

import binascii
import re
import sys
from itertools import groupby

import stringzilla

from filterd.mail.charsets import is_utf8, to_text
from filterd.mail.transfer import from_base64

MAX_BLOCK = 512 * 1024  # Several times what Postfix allows one header.
# A header section is far smaller; past this, looking up a field would cost more than it is worth.
LOOKUP_LIMIT = 256 * 1024
MAX_VALUE = 2048

Header = tuple[bytes, bytes]  # The name in lower case, and the value as it was sent.

_NAME = rb"[!-9;-~]{1,76}+"
VALUE = rb"(?>.*+(?:\n[ \t].*+)*)"  # Python before 3.11.5 mismatches a group with a possessive repeat.
_HEADER = re.compile(rb"(%b)[ \t]*+:[ \t]*+(%b)\n?" % (_NAME, VALUE))
_HEADER_LINE = re.compile(b"^" + _HEADER.pattern, re.MULTILINE)
# As in Postfix, the body starts after a blank line or at the first line that is no header.
_FIRST_HEADER = re.compile(rb"%b[ \t]*+:" % _NAME)
_BLOCK_END = re.compile(rb"\n(?![ \t]|%b)(\r?\n)?" % _FIRST_HEADER.pattern)
_BLANK_LINE = re.compile(rb"(?:\r?\n)?")
# RFC 2047. The space between two encoded-words is not part of the text.
_ENCODED_WORD = re.compile(rb"=\?([^?\s]{1,40})\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?")


class Head:
    """A message's own headers, parsed once for all who need them.

    A value is as it was sent, folded and with its last CR, but without the space after the colon.
    """

    __slots__ = "body", "fields", "first", "leading", "raw"

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        start = raw.find(b"\n", 0, MAX_VALUE) + 1 if raw.startswith(b"From ") else 0
        # The headers as a mail server reads them, and where it takes the body to begin.
        self.leading, body = split(raw, start, len(raw))
        self.body = body if self.leading else 0  # "From " opened a sentence, not an mbox.
        # A mail program reads on to the empty line, past any line that is no header.
        self.fields = self.leading
        if start or body > LOOKUP_LIMIT or not raw.endswith((b"\n\r\n", b"\n\n"), 0, body):
            found = _HEADER_LINE.findall(raw, 0, section_end(raw, LOOKUP_LIMIT))
            self.fields = [(name.lower(), value) for name, value in found]
        self.first = dict(reversed(self.fields))  # The first value under each name.

    @classmethod
    def of(cls, mail: "bytes | Head") -> "Head":
        return mail if isinstance(mail, Head) else cls(mail)

    def all(self, name: bytes) -> list[bytes]:
        """Every value under this name, which is in lower case."""
        return [value for own, value in self.fields if own == name] if name in self.first else []

    def unfolded(self, name: bytes) -> bytes:
        """The first value under this name, on one line. Empty if there is none."""
        return b" ".join(self.first.get(name, b"").split())


def section_end(raw: bytes, limit: int = sys.maxsize) -> int:
    """Where the empty line after the headers starts. Without one, where `raw` ends, or `limit`."""
    if raw.startswith((b"\r\n", b"\n")):
        return 0
    end = min(len(raw), limit)
    for blank in b"\n\r\n", b"\n\n":
        if (at := stringzilla.find(raw, blank, 0, end + len(blank) - 1)) >= 0:
            end = at + 1
    return end


def split(raw: bytes, start: int, end: int) -> tuple[list[Header], int]:
    """The headers at the front of raw[start:end], and where the body begins."""
    limit = min(end, start + MAX_BLOCK)
    if not _FIRST_HEADER.match(raw, start, limit):
        blank = _BLANK_LINE.match(raw, start, limit)
        return [], blank.end() if blank else start
    found = _BLOCK_END.search(raw, start, limit)
    stop, body = (found.start() + 1, found.end()) if found else (limit, limit)
    if limit < end and limit - body < 100:
        # Headers padded past the limit are not read, but must not hide the body.
        blanks = [at for blank in (b"\n\n", b"\n\r\n") if (at := raw.find(blank, body, end)) >= 0]
        body = min(blanks, default=body)
    return [(name.lower(), value) for name, value in _HEADER.findall(raw, start, stop)], body


def decode(value: bytes, charset: bytes = b"") -> str:
    """A header's value as one line of text. `charset` is for raw 8-bit bytes that are not UTF-8."""
    if b"=?" not in value and value.isascii():
        return " ".join(value.decode().split())
    if charset and not value.isascii() and is_utf8(value):
        charset = b""
    pieces = _ENCODED_WORD.split(value)
    runs = [(charset, pieces[0])]
    for at in range(1, len(pieces), 4):
        label, encoding, data, plain = pieces[at : at + 4]
        data = from_base64(data) if encoding in b"bB" else binascii.a2b_qp(data, header=True)
        runs.append((label.lower().partition(b"*")[0], data))
        if plain:
            runs.append((charset, plain))
    # Neighbours are joined before decoding, because senders split a character between two words.
    texts = (
        to_text(b"".join(run[1] for run in group), label)
        for label, group in groupby(runs, lambda run: run[0])
    )
    return " ".join("".join(texts).split())
