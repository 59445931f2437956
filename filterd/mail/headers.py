"""A block of headers as names and values, and a value as text."""

import binascii
import re
from itertools import groupby

from filterd.mail.charsets import to_text
from filterd.mail.transfer import from_base64

MAX_BLOCK = 128 * 1024  # Above the 100 KB that Postfix allows one header.
MAX_HEADERS = 300

Header = tuple[bytes, bytes]  # The name in lower case, and the value as it was sent.

_HEADER = re.compile(rb"([!-9;-~]{1,76}+)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)\n?")
_BLANK_LINE = re.compile(rb"\n\r?\n")
# RFC 2047. The space between two encoded-words is not part of the text.
_ENCODED_WORD = re.compile(rb"=\?([^?\s]{1,40})\?([bBqQ])\?([^?]*+)\?=(?:\s++(?==\?))?")


def split(raw: bytes, start: int, end: int) -> tuple[list[Header], int]:
    """The headers at the front of raw[start:end], and where the body begins."""
    if raw.startswith((b"\n", b"\r\n"), start, end):
        return [], raw.index(b"\n", start) + 1
    limit = min(end, start + MAX_BLOCK)
    if not _HEADER.match(raw, start, limit):
        return [], start
    # The search for the body goes on past the limit, so that padded headers cannot hide it.
    blank = _BLANK_LINE.search(raw, start, min(end, start + 16 * MAX_BLOCK))
    headers = []
    stop = min(limit, blank.start()) if blank else limit
    while len(headers) < MAX_HEADERS and (found := _HEADER.match(raw, start, stop)):
        headers.append((found[1].lower(), found[2]))
        start = found.end()
    # Like Postfix, take the first line that is no header as the start of the body.
    return headers, blank.end() if blank and (start == stop or len(headers) == MAX_HEADERS) else start


def decode(value: bytes, charset: bytes = b"") -> str:
    """A header's value as one line of text. `charset` is for raw 8-bit bytes, which carry no label."""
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
