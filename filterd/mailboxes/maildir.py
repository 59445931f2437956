"""One user's Maildir, with its folders as Maildir++ (.Junk) or as directories (Junk).

We may be root, and the user may have a shell. So no link inside the Maildir is followed, and only plain
files are opened.
"""

import errno
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Self

from filterd.corpus import formats, mbox
from filterd.mail import headers
from filterd.mail.folder_roles import Role, role, role_on_disk
from filterd.mailboxes.mailbox import Folder, MailboxError, Outline, State

MOST_DEPTH = 16  # Of folders within folders.
HEADER_BYTES = 8192  # Most header sections are shorter, and then one read is enough.

_PARTS = "new", "cur"  # In this order, a file that is being moved from one to the other is not missed.
_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_KEYWORDS = re.compile(r"(:2,[A-Z]*)[a-z]+$")


class Maildir:
    def __init__(self, home: Path, below: Sequence[str] = ()) -> None:
        self._path = home.joinpath(*below)
        self._files: dict[str, dict[str, str]] = {}  # By folder and key: "cur/NAME" or "new/NAME".
        self._parts: dict[tuple[str, str], int] = {}  # The open directories of one folder.
        with self._explaining():
            top = os.open(home, os.O_RDONLY | os.O_DIRECTORY)
            try:
                self._root = _descend(top, below)
            finally:
                os.close(top)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_parts()
        os.close(self._root)

    def folders(self) -> list[Folder]:
        with self._explaining():
            return list(self._folders_from(()))

    def _folders_from(self, path: tuple[str, ...]) -> Iterator[Folder]:
        name = "/".join(path)
        try:
            with self._opened(path) as directory, os.scandir(directory) as entries:
                children = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except FileNotFoundError:
            return
        except PermissionError:
            yield Folder(name, _role(path))  # Listing it will name the fault.
            return
        if children.keys() & _PARTS:
            yield Folder(name, _role(path))
        for child, is_directory in sorted(children.items()):
            if is_directory and child not in (*_PARTS, "tmp") and len(path) < MOST_DEPTH:
                yield from self._folders_from((*path, child))

    def listing(self, folder: Folder) -> dict[str, State]:
        files, states = {}, {}
        with self._explaining(folder):
            for part in _PARTS:
                with suppress(FileNotFoundError), os.scandir(self._part(folder, part)) as entries:
                    for entry in entries:
                        if entry.is_file(follow_symlinks=False) and not entry.name.startswith("."):
                            key, _, flags = entry.name.partition(":")
                            files[key], states[key] = f"{part}/{entry.name}", _state(flags)
        self._files[folder.name] = files
        return states

    def outlines(self, folder: Folder, keys: Sequence[str]) -> dict[str, Outline]:
        outlines = {}
        with self._explaining(folder):
            for key in keys:
                with suppress(FileNotFoundError):
                    directory, name = self._find(folder, key)
                    found = os.stat(name, dir_fd=directory, follow_symlinks=False)
                    outlines[key] = Outline(found.st_mtime, found.st_size)
        return outlines

    def headers(self, folder: Folder, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        fault = None  # One bad file must not hide the rest.
        for key in keys:
            try:
                head = self._read(folder, key, HEADER_BYTES)
                if head and len(head) > HEADER_BYTES // 2 and headers.section_end(head) == len(head):
                    head = self._read(folder, key, headers.LOOKUP_LIMIT)
            except MailboxError as error:
                fault, head = fault or error, None
            if head is not None:
                yield key, head
        if fault:
            raise fault

    def read(self, folder: Folder, key: str) -> bytes | None:
        return self._read(folder, key)

    def _read(self, folder: Folder, key: str, most: int | None = None) -> bytes | None:
        with self._explaining(folder, key):
            try:
                directory, name = self._find(folder, key)
                descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=directory)
            except FileNotFoundError:
                return None
            with os.fdopen(descriptor, "rb") as file:
                if not stat.S_ISREG((found := os.fstat(descriptor)).st_mode):
                    return None
                raw = file.read(most or found.st_size)
        if other := formats.other_format(raw[:16]):
            raise MailboxError(
                f"{self._path / folder.name}: its mail is {other.partition(';')[0]}; use --imap"
            )
        return mbox.unwrap(raw)

    def move(self, folder: Folder, key: str, target: Folder) -> bool:
        part, _, name = self._files[folder.name][key].partition("/")
        with self._explaining(target), self._opened((*_steps(target), part)) as directory:
            try:
                # A letter stands for another keyword in each folder.
                renamed = _KEYWORDS.sub(r"\1", name)
                os.rename(name, renamed, src_dir_fd=self._part(folder, part), dst_dir_fd=directory)
            except FileNotFoundError:
                return False
        return True

    def make_junk(self) -> Folder:
        is_plain = any(folder.name and not folder.name.startswith(".") for folder in self.folders())
        junk = Folder("Junk" if is_plain else ".Junk", Role.JUNK)
        root = os.fstat(self._root)
        with self._explaining(junk), _as_owner_of(root):
            for *above, name in [(junk.name,), *((junk.name, part) for part in ("tmp", *_PARTS))]:
                with self._opened(above) as directory, suppress(FileExistsError):
                    os.mkdir(name, stat.S_IMODE(root.st_mode), dir_fd=directory)
        return junk

    def _find(self, folder: Folder, key: str) -> tuple[int, str]:
        part, _, name = self._files[folder.name][key].partition("/")
        return self._part(folder, part), name

    def _part(self, folder: Folder, part: str) -> int:
        if (folder.name, part) not in self._parts:
            if any(name != folder.name for name, _ in self._parts):
                self._close_parts()
            self._parts[folder.name, part] = _descend(self._root, (*_steps(folder), part))
        return self._parts[folder.name, part]

    def _close_parts(self) -> None:
        while self._parts:
            os.close(self._parts.popitem()[1])

    @contextmanager
    def _opened(self, path: Sequence[str]) -> Iterator[int]:
        directory = _descend(self._root, path)
        try:
            yield directory
        finally:
            os.close(directory)

    @contextmanager
    def _explaining(self, folder: Folder | None = None, key: str = "") -> Iterator[None]:
        try:
            yield
        except OSError as error:
            is_link = error.errno in (errno.ELOOP, errno.ENOTDIR)
            cause = "it is no folder, or is reached through a symbolic link" if is_link else error.strerror
            raise MailboxError(f"{Path(self._path, folder.name if folder else '', key)}: {cause}") from None


def _descend(top: int, path: Sequence[str]) -> int:
    directory = os.open(".", _DIRECTORY, dir_fd=top)
    for name in path:
        try:
            below = os.open(name, _DIRECTORY, dir_fd=directory)
        finally:
            os.close(directory)
        directory = below
    return directory


def _steps(folder: Folder) -> list[str]:
    return folder.name.split("/") if folder.name else []


def _role(path: tuple[str, ...]) -> Role | None:
    if not path:
        return Role.INBOX
    return role_on_disk(path[0]) if len(path) == 1 else role("/".join(path))


@lru_cache(maxsize=256)
def _state(flags: str) -> State:
    for letter, state in ("T", State.DELETED), ("R", State.ANSWERED), ("S", State.READ):
        if letter in flags:
            return state
    return State.UNREAD


@contextmanager
def _as_owner_of(found: os.stat_result) -> Iterator[None]:
    """What root made and then gave away would stay root's if we were killed in between."""
    with ExitStack() as stack:
        stack.callback(os.umask, os.umask(0))
        if os.geteuid() == 0:
            stack.callback(os.setegid, os.getegid())
            os.setegid(found.st_gid)
            stack.callback(os.seteuid, 0)
            os.seteuid(found.st_uid)
        yield
