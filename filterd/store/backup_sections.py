"""What a backup holds beside the lessons. To have something backed up, give it a section here."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from filterd.store import held_backup, mailbox_notes, senders
from filterd.store.connection import Connection


class Section(NamedTuple):
    dump: Callable[[Connection], Iterable[bytes]]  # pages, each of a size that memory holds easily
    # Called once the lessons are in place, with no pages if the backup has none. True is `--replace`.
    load: Callable[[Connection, Iterable[bytes], bool], None]


# Backups know a section by its name, so a name never changes.
SECTIONS: dict[str, Section] = {
    "senders": Section(senders.dump, senders.load),
    "held": Section(held_backup.dump, held_backup.load),
    "mailboxes": Section(mailbox_notes.dump, mailbox_notes.load),
}


def dump(db: Connection) -> Iterator[tuple[str, bytes]]:
    return ((name, page) for name, section in SECTIONS.items() for page in section.dump(db))


class Pages:
    """Keeps a backup's pages on disk until the whole file has proved sound."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._spans: dict[str, list[tuple[int, int]]] = {name: [] for name in SECTIONS}

    def add(self, name: str, page: bytes) -> None:
        if name not in self._spans:
            raise ValueError("no such section")
        self._spans[name].append((self._file.tell(), len(page)))
        self._file.write(page)

    def load(self, db: Connection, replace: bool) -> None:
        for name, section in SECTIONS.items():
            section.load(db, self._read(name), replace)

    def _read(self, name: str) -> Iterator[bytes]:
        for start, size in self._spans[name]:
            self._file.seek(start)
            yield self._file.read(size)


@contextmanager
def pages() -> Iterator[Pages]:
    with tempfile.SpooledTemporaryFile(32 << 20) as file:
        yield Pages(file)
