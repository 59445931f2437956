"""A block of headers as names and values, and a value as text."""

import binascii
import re
from itertools import groupby

from filterd.mail.charsets import is_utf8, to_text
from filterd.mail.transfer import from_base64

MAX_BLOCK = 512 * 1024  # Several times what Postfix allows one header.

Header = tuple[bytes, bytes]  # The name in lower case, and the value as it was sent.

_NAME = rb"[!-9;-~]{1,76}+"
VALUE = rb"(?>.*+(?:\n[ \t].*+)*)"  # Python before 3.11.5 mismatches a group with a possessive repeat.
_HEADER = re.compile(rb"(%b)[ \t]*+:[ \t]*+(%b)\n?" % (_NAME, VALUE))
# As in Postfix, the body starts after a blank line or at the first line that is no header.
_BLOCK = re.compile(rb"((?:%b[ \t]*+:%b\n?)*)(?:\r?\n)?" % (_NAME, VALUE))
# RFC 2047. The space between two encoded-words is not part of the text.
_ENCODED_WORD = re.compile(rb"=\?([^?\s]{1,40})\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?")


def split(raw: bytes, start: int, end: int) -> tuple[list[Header], int]:
    """The headers at the front of raw[start:end], and where the body begins."""
    limit = min(end, start + MAX_BLOCK)
    block = _BLOCK.match(raw, start, limit)
    assert block  # It matches the empty string.
    body = block.end()
    if limit < end and limit - body < 100:
        # Headers padded past the limit are not read, but must not hide the body.
        blanks = [at for blank in (b"\n\n", b"\n\r\n") if (at := raw.find(blank, body, end)) >= 0]
        body = min(blanks, default=body)
    return [(name.lower(), value) for name, value in _HEADER.findall(raw, start, block.end(1))], body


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
