"""A block of headers as names and values, and a value as text."""

import binascii
import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache

import stringzilla

from filterd.mail.charsets import is_utf8, to_text
from filterd.mail.transfer import from_base64

MAX_BLOCK = 512 * 1024  # Several times what Postfix allows one header.
# A header section is far smaller; past this, looking up a field would cost more than it is worth.
LOOKUP_LIMIT = 256 * 1024
MAX_VALUE = 2048
MOST_KEPT = 32 * 1024  # Bytes of headers. Parsed, very short ones take thirty times their size.

Header = tuple[bytes, bytes]  # The name in lower case, and the value as it was sent.

_NAME = rb"[!-9;-~]{1,76}+"
VALUE = rb"(?>.*+(?:\n[ \t].*+)*)"  # Python before 3.11.5 mismatches a group with a possessive repeat.
_FIELD_START = re.compile(rb"\n(?:(%b)[ \t]*+:[ \t]*+|(?![ \t]))" % _NAME)  # Or of a line that is no header.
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

    __slots__ = "_body", "_fields", "first", "raw"

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        start, end = _after_mbox_line(raw), section_end(raw, MOST_KEPT)
        self._body = end + (2 if raw.startswith(b"\r\n", end) else 1)
        is_usual = end < min(len(raw), MOST_KEPT) and not (start and _FIRST_HEADER.match(raw))
        self._fields = _fields(raw[start : end - 1]) if is_usual and start < end else []
        # The first value under each name, which is in lower case.
        self.first: Mapping[bytes, bytes] = dict(reversed(self._fields)) or _Searched(raw)

    @classmethod
    def of(cls, mail: "bytes | Head") -> "Head":
        return mail if isinstance(mail, Head) else cls(mail)

    def all(self, name: bytes) -> list[bytes]:
        """Every value under this name, which is in lower case."""
        if isinstance(self.first, _Searched):
            return self.first.all(name)
        return [value for own, value in self._fields if own == name] if name in self.first else []

    def unfolded(self, name: bytes) -> bytes:
        """The first value under this name, on one line. Empty if there is none."""
        return b" ".join(self.first.get(name, b"").split())

    def leading(self) -> tuple[list[Header], Mapping[bytes, bytes], int]:
        """The headers as a mail server reads them, the first value of each, and where the body begins."""
        if self._fields:
            return self._fields, self.first, self._body
        fields, body = split(self.raw, _after_mbox_line(self.raw), len(self.raw))
        return (
            fields,
            dict(reversed(fields)),
            body if fields else 0,
        )  # "From " opened a sentence, not an mbox.


class _Searched(Mapping[bytes, bytes]):
    """The first values in a header section that is huge, or has a line that is no header.

    A mail program reads on past such a line, to the empty one.
    """

    def __init__(self, raw: bytes) -> None:
        self._section = b"\n" + raw[: section_end(raw, LOOKUP_LIMIT)]

    def __getitem__(self, name: bytes) -> bytes:
        if found := _field(name).search(self._section):
            return found[1]
        raise KeyError(name)

    def __iter__(self) -> Iterator[bytes]:
        return iter(dict.fromkeys(name.lower() for name in _FIELD_START.findall(self._section) if name))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def all(self, name: bytes) -> list[bytes]:
        return _field(name).findall(self._section)


@lru_cache(maxsize=256)
def _field(name: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"\n%b[ \t]*+:[ \t]*+(%b)" % (re.escape(name), VALUE), re.IGNORECASE)


def _after_mbox_line(raw: bytes) -> int:
    return raw.find(b"\n", 0, MAX_VALUE) + 1 if raw.startswith(b"From ") else 0


def _fields(block: bytes) -> list[Header]:
    """None at all unless every line belongs to a header. The block comes without its last line feed."""
    pieces = _FIELD_START.split(b"\n" + block)
    names = pieces[1::2]
    if pieces[0] or not all(names):
        return []
    return [*zip(map(bytes.lower, names), pieces[2::2], strict=True)]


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
    stop, body = found.span() if found else (limit, limit)
    if limit < end and limit - body < 100:
        # Headers padded past the limit are not read, but must not hide the body.
        blanks = [at for blank in (b"\n\n", b"\n\r\n") if (at := raw.find(blank, body, end)) >= 0]
        body = min(blanks, default=body)
    return _fields(raw[start:stop]), body


def decode(value: bytes, charset: bytes = b"") -> str:
    """A header's value as one line of text. `charset` is for raw 8-bit bytes that are not UTF-8."""
    if b"=?" not in value and value.isascii():
        return " ".join(value.decode().split())
    if charset and not value.isascii() and is_utf8(value):
        charset = b""
    pieces = _ENCODED_WORD.split(value)
    # Neighbours are joined before decoding, because senders split a character between two words.
    texts, run, run_label = [], pieces[0], charset
    for at in range(1, len(pieces), 4):
        label, encoding, data, plain = pieces[at : at + 4]
        data = from_base64(data) if encoding in b"bB" else binascii.a2b_qp(data, header=True)
        word = label.lower().partition(b"*")[0], data
        for label, data in (word, (charset, plain)) if plain else (word,):
            if label != run_label:
                if run:
                    texts.append(to_text(run, run_label))
                run, run_label = b"", label
            run += data
    texts.append(to_text(run, run_label))
    return " ".join("".join(texts).split())
