"""Checksums of the private Redis's append-only files, which have none of their own.

Beside each file is a list of spans: where each ends, and its CRC. It shows bytes that have changed, and
a file that was cut, even exactly at the end of a command.
"""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

SUFFIX = ".sums"
SPAN_BYTES = 8192
_SPAN = struct.Struct("<QI")


def beside(file: Path) -> Path:
    return file.with_name(file.name + SUFFIX)


def _spans(file: Path) -> Iterator[tuple[int, int, int]]:
    data = beside(file).read_bytes() if beside(file).exists() else b""
    start = 0
    for end, crc in _SPAN.iter_unpack(data[: len(data) - len(data) % _SPAN.size]):
        if not start < end <= start + SPAN_BYTES:
            return  # The list itself was torn here, which says nothing of the file.
        yield start, end, crc
        start = end


def length(file: Path) -> int:
    """How long the file was last seen to be."""
    return max((end for _, end, _ in _spans(file)), default=0)


def changed(file: Path) -> list[range]:
    """The spans that are all there, but no longer as they were written."""
    size = file.stat().st_size
    with file.open("rb") as data:
        return [
            range(start, end)
            for start, end, crc in _spans(file)
            if end <= size and zlib.crc32(data.read(end - start)) != crc
        ]


def resume(file: Path) -> int:
    """Drop a torn end from the list. Returns where `extend` goes on."""
    ends = [end for _, end, _ in _spans(file)]
    with beside(file).open("ab") as sums:
        sums.truncate(len(ends) * _SPAN.size)
    return ends[-1] if ends else 0


def extend(file: Path, start: int) -> int:
    """Sum what follows `start`. Returns the new end."""
    if file.stat().st_size > start:
        with file.open("rb") as data, beside(file).open("ab") as sums:
            data.seek(start)
            while span := data.read(SPAN_BYTES):
                start += len(span)
                sums.write(_SPAN.pack(start, zlib.crc32(span)))
    return start
