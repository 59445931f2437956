"""The backup file: a title line, then frames of edits, each ending with a checksum of the file so far."""

import hashlib
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from filterd.errors import InputError
from filterd.store.lesson import Step, decode_steps
from filterd.store.snapshot import Edits

VERSION = 2
LARGEST_FRAME = 512 << 20  # Redis's own limit on a journal entry

_FRAME = struct.Struct("<cI")
_EDITS, _START_OVER, _PAGE, _END = b"E", b"S", b"P", b"Z"


def write(file: BinaryIO, snapshot: Iterable[Edits], pages: Iterable[tuple[str, bytes]] = ()) -> None:
    """`pages` are those of the other sections, each with its section's name."""
    file.write(title := b"filterd backup %d\n" % VERSION)
    digest = hashlib.sha256(title)

    def put(kind: bytes, data: bytes = b"") -> None:
        digest.update(frame := _FRAME.pack(kind, len(data)) + data)
        file.write(frame + digest.digest())

    for section, page in pages:
        put(_PAGE, section.encode() + b"\n" + page)
    for edits in snapshot:
        put(_START_OVER if edits is None else _EDITS, b"".join(step.encode() for step in edits or ()))
    put(_END)


def read(file: BinaryIO, name: str, on_page: Callable[[str, bytes], None]) -> Iterator[Edits]:
    """The file is known to be whole only once this ends without an error."""
    title = file.readline(40)
    if not (found := re.fullmatch(rb"filterd backup ([0-9]+)\n", title)):
        raise InputError(f"{name} is not a filterd backup")
    if int(found[1]) > VERSION:
        raise InputError(
            f"{name} has format {int(found[1])} and this filterd reads {VERSION}; upgrade filterd"
        )
    digest = hashlib.sha256(title)
    try:
        while True:
            kind, size = _FRAME.unpack(head := file.read(_FRAME.size))
            digest.update(head + (data := file.read(min(size, LARGEST_FRAME))))
            if file.read(digest.digest_size) != digest.digest():
                raise ValueError("checksum")
            if kind == _END:
                break
            if kind == _PAGE:
                section, _, page = data.partition(b"\n")
                on_page(section.decode(), page)
                continue
            yield [sound(step) for step in decode_steps(data)] if kind == _EDITS else None
        if file.read(1):
            raise ValueError("something follows the end")
    except (ValueError, TypeError, struct.error, RecursionError):
        raise InputError(f"{name} is cut short or damaged") from None


def sound(step: Step) -> Step:
    """A checksum does not show that filterd wrote it, and a bad lesson would stop every worker's copy."""
    lesson = step.lesson
    for label, _, time, batch, *weights in *lesson.earlier, lesson.now:
        if not (
            "".join(
                [lesson.identity, lesson.reporter, lesson.revision, lesson.sender, label, batch]
            ).isprintable()
            and all(type(number) is int and 0 <= number < 1 << 31 for number in weights)
            and type(time) is int
            and 0 <= time < 10**16
            and len(lesson.features)
            and (lesson.features[1:] > lesson.features[:-1]).all()
        ):
            raise ValueError("not a lesson")
    return step
