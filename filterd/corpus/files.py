"""The messages in one file or stream."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from filterd.corpus import dates, deleted, formats, mbox
from filterd.corpus.item import Item
from filterd.errors import InputError
from filterd.mail import outlook

_Opener = Callable[[], AbstractContextManager[IO[bytes]]]
_SPOOL_ABOVE = 32 << 20


def whole_file(path: Path, label: str | None, modified: float) -> Item:
    """A file that holds one message, whatever its body looks like."""
    load = partial(_read_whole, str(path))  # A str is far smaller than a Path, and there may be millions.
    return Item(str(path), label, load, dates.of_maildir_name(path.name), modified)


def in_maildir_file(path: Path, label: str | None) -> list[Item]:
    with path.open("rb") as file:
        _head(file, str(path))
        return [whole_file(path, label, os.fstat(file.fileno()).st_mtime)]


def in_file(path: Path, label: str | None) -> list[Item]:
    modified = path.stat().st_mtime
    return _messages(whole_file(path, label, modified), lambda: path.open("rb"))


def in_stream(name: str, stream: IO[bytes], label: str | None) -> list[Item]:
    """A pipe can be read only once, so it is copied: to a nameless file, if it is large."""
    import shutil
    import tempfile
    import weakref

    copy = tempfile.SpooledTemporaryFile(_SPOOL_ABOVE)  # noqa: SIM115 (it lives as long as the items)
    shutil.copyfileobj(stream, copy)

    def rewound() -> AbstractContextManager[IO[bytes]]:
        copy.seek(0)
        return nullcontext(copy)

    weakref.finalize(rewound, copy.close)
    return _messages(Item(name, label, partial(_read_span, rewound, b"", 0, None)), rewound)


def _messages(whole: Item, opener: _Opener) -> list[Item]:
    """Those of an mbox, or else the whole as one message."""
    with opener() as file:
        head = _head(file, whole.name)
        spans = mbox.spans(file, head)
        if not spans:
            return [replace(whole, deleted=deleted.is_marked(head, in_mbox=False))]
        if b"\nX-IMAP: " in head[: spans[0][2]]:
            del spans[0]  # Not mail: IMAP servers keep the folder's state in it.
        return [
            Item(
                f"{whole.name}:{number}" if len(spans) > 1 else whole.name,
                whole.label,
                partial(_read_span, opener, line, start, end),
                dates.of_from_line(line),
                whole.modified,
                _is_deleted(file, start, end),
            )
            for number, (line, start, end) in enumerate(spans, 1)
        ]


def _is_deleted(file: IO[bytes], start: int, end: int) -> bool:
    file.seek(start)
    return deleted.is_marked(file.read(min(end - start, deleted.HEAD)), in_mbox=True)


def _head(file: IO[bytes], name: str) -> bytes:
    head = file.read(formats.HEAD)
    if head.startswith(outlook.MAGIC):
        try:
            outlook.as_mail(head + file.read())  # A Word file starts the same way.
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    elif cause := formats.why_not_mail(head):
        raise InputError(f"{name}: {cause}")
    return head


def _read_whole(path: str) -> bytes:
    return mbox.unwrap(outlook.as_mail(Path(path).read_bytes()))


def _read_span(opener: _Opener, from_line: bytes, start: int, end: int | None) -> bytes:
    with opener() as file:
        file.seek(start)
        raw = file.read(-1 if end is None else end - start)
    if not raw.startswith(from_line) or end not in (None, start + len(raw)):
        raise OSError("the mailbox changed while it was being read")
    return mbox.unwrap(outlook.as_mail(raw))
