"""The backup file: a title line, frames of edits, and a checksum of it all."""

import hashlib
import re
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from filterd.errors import InputError
from filterd.store.lesson import decode_steps
from filterd.store.snapshot import Edits

VERSION = 1
LARGEST_FRAME = 512 << 20  # Redis's own limit on a journal entry

_FRAME = struct.Struct("<cI")
_EDITS, _START_OVER, _END = b"E", b"S", b"Z"


def write(file: BinaryIO, snapshot: Iterable[Edits]) -> None:
    digest = hashlib.sha256()

    def put(data: bytes) -> None:
        digest.update(data)
        file.write(data)

    put(b"filterd backup %d\n" % VERSION)
    for edits in snapshot:
        data = b"".join(step.encode() for step in edits or ())
        put(_FRAME.pack(_START_OVER if edits is None else _EDITS, len(data)) + data)
    put(_FRAME.pack(_END, 0))
    file.write(digest.digest())


def read(file: BinaryIO, name: str) -> Iterator[Edits]:
    """The file is known to be whole only once this ends without an error."""
    title = file.readline(40)
    if not (found := re.fullmatch(rb"filterd backup ([0-9]+)\n", title)):
        raise InputError(f"{name} is not a filterd backup")
    if int(found[1]) > VERSION:
        raise InputError(
            f"{name} has format {int(found[1])} and this filterd reads {VERSION}; upgrade filterd"
        )
    digest = hashlib.sha256(title)
    damaged = InputError(f"{name} is cut short or damaged")

    def take(size: int) -> bytes:
        if size > LARGEST_FRAME or len(data := file.read(size)) < size:
            raise damaged
        digest.update(data)
        return data

    while True:
        kind, size = _FRAME.unpack(take(_FRAME.size))
        data = take(size)
        if kind == _END:
            break
        try:
            edits = list(decode_steps(data)) if kind == _EDITS else None
        except (ValueError, TypeError, struct.error, RecursionError):
            raise damaged from None
        yield edits
    if file.read(digest.digest_size + 1) != digest.digest():
        raise damaged
