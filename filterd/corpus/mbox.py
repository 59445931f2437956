"""The mbox format (RFC 4155): find where messages start, and take off their wrapping."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import IO

BLOCK = 1 << 20
_LOOKAHEAD = 1024

# Not every writer escapes "From " in a body, so a separator must also have a time of day (or, from
# Thunderbird, nothing at all) and be followed by a header.
_SEPARATOR = re.compile(rb"(From (?:[^\n]*\d:\d\d[^\n]*|[- ]*\r?))\n(?:>From |[\w-]+:)")
# "From : name" is an old spelling of the header.
_OPENING = re.compile(rb"(?:%b)?\s*(From (?! *:)[^\n]*)\n" % BOM_UTF8)
_ESCAPED = re.compile(rb"\n>(>*From )")


def spans(file: IO[bytes], head: bytes) -> list[tuple[bytes, int, int]]:
    """The From line, start and end of each message, given the file and its first bytes."""
    first = _OPENING.match(head)
    if not first:
        return []
    starts = [(first[1], first.start(1)), *_separators(file, first.end())]
    ends = [*(start for _, start in starts[1:]), file.tell()]
    return [(line, start, end) for (line, start), end in zip(starts, ends, strict=True)]


def _separators(file: IO[bytes], offset: int) -> Iterator[tuple[bytes, int]]:
    while True:
        file.seek(offset)
        block = file.read(BLOCK + _LOOKAHEAD)
        at = 0
        while 0 < (at := block.find(b"\nFrom ", at) + 1) <= BLOCK:
            if found := _SEPARATOR.match(block, at, at + _LOOKAHEAD):
                yield found[1], offset + at
        if len(block) <= BLOCK:
            return
        offset += BLOCK


def unwrap(raw: bytes) -> bytes:
    """The message as it was before it went into an mbox. One with no From line is left alone."""
    opening = _OPENING.match(raw)
    if not opening:
        return raw.removeprefix(BOM_UTF8)
    raw = _ESCAPED.sub(rb"\n\1", raw[opening.end() :])
    for line_end in b"\r\n", b"\n":
        if raw.endswith(line_end * 2):
            return raw.removesuffix(line_end)
    return raw
