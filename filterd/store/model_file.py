"""The file through which a host's processes share one model. It is only ever a copy of what Redis holds.

One process at a time writes it, whole and under a new name, so those who have it mapped never see it change.
"""

import errno
import fcntl
import mmap
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from filterd.bayes.table import Arrays
from filterd.store import packing
from filterd.store.head import Head, Position

FOLDER = "model"
# Raise the number when what is filed changes its meaning: a file with another title is made again.
TITLE = b"filterd model 1\n"  # Its length keeps the arrays aligned.
LEFT_FREE = 64 << 20  # Redis may have its files on the same disk, and they matter more.
_SUM_BYTES = 8

Stamp = tuple[int, int, int]  # It differs between any two files that have had one name.


class Contents(NamedTuple):
    about: Any
    arrays: Arrays
    stamp: Stamp | None = None  # of the file that it was read from

    @property
    def position(self) -> Position:
        return Position(*self.about["position"])

    @property
    def head(self) -> Head:
        return Head(self.about["head"])


class ModelFile:
    def __init__(self, state_folder: Path, store: str) -> None:
        """`store` is any text that tells this store from others that use the folder."""
        self.folder = state_folder / FOLDER
        self._name = xxhash.xxh3_64_hexdigest(os.fsencode(store))
        self.path = self.folder / self._name
        self._lock: int | None = None

    def stamp(self) -> Stamp | None:
        try:
            return _stamp(self.path.stat())
        except OSError:
            return None

    def read(self, briefly: bool = False) -> Contents | None:
        """None if it is missing, damaged or not ours to read. The arrays are read-only.

        Who needs it only `briefly` touches few of its pages, and leaves the checksum to a running writer.
        """
        is_checked = not (briefly and self._lock is None and self.has_writer())
        flags = mmap.MAP_SHARED | (mmap.MAP_POPULATE if is_checked else 0)
        try:
            with self.path.open("rb") as file:
                data = memoryview(mmap.mmap(file.fileno(), 0, flags, mmap.PROT_READ))
                stamp = _stamp(os.fstat(file.fileno()))
            body, checksum = data[len(TITLE) : -_SUM_BYTES], data[-_SUM_BYTES:]
            if data[: len(TITLE)] != TITLE or (is_checked and xxhash.xxh3_64(body).digest() != checksum):
                return None
            return Contents(*packing.unpack(body), stamp)
        except (OSError, ValueError, TypeError):
            return None

    def write(self, contents: Contents) -> None:
        """Be the writer first."""
        size = sum(array.nbytes for array in contents.arrays.values())
        if shutil.disk_usage(self.folder).free < size + LEFT_FREE:
            raise OSError(errno.ENOSPC, "too little room is left on the disk", str(self.folder))
        checksum, draft = xxhash.xxh3_64(), f"{self._name}.new"
        with self._opened_folder() as folder:
            self._unlink(folder, draft)
            try:
                with open(draft, "xb", opener=partial(self._open_as_owner, folder)) as file:
                    file.write(TITLE)
                    for piece in packing.pack(contents.about, contents.arrays):
                        checksum.update(piece)
                        file.write(piece)
                    file.write(checksum.digest())
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(draft, self._name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                self._unlink(folder, draft)

    def remove(self) -> None:
        """A running daemon then writes a new one. Where we may not remove it, it does so as the store changes."""
        with suppress(OSError), self._opened_folder() as folder:
            self._unlink(folder, self._name)
            if not self.has_writer():
                self._unlink(folder, f"{self._name}.new")

    def remove_strays(self) -> None:
        """Those that no daemon keeps current: of another store, or of this one under another URL."""
        with suppress(OSError), self._opened_folder() as folder:
            for name in {path.stem for path in self.folder.iterdir()} - {self._name}:
                if not _is_locked(self.folder / f"{name}.lock"):
                    for ending in "", ".new", ".lock":
                        self._unlink(folder, name + ending)

    def become_writer(self) -> bool:
        """False if another process is. It lasts until `resign`, or until this process ends."""
        if self._lock is not None:
            with suppress(OSError):
                if os.path.samestat(os.fstat(self._lock), self._lock_path.stat()):
                    return True
            self.resign()
            return False  # Someone is removing the folder, or the one around it. Let them finish.
        with suppress(FileExistsError):
            self.folder.mkdir(mode=0o700)
        with self._opened_folder() as folder, ExitStack() as stack:
            self._give_to_owner(folder)
            lock = self._open_as_owner(folder, self._lock_path.name, os.O_CREAT | os.O_RDONLY)
            stack.callback(os.close, lock)
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._lock = lock
                stack.pop_all()
        return self._lock is not None

    def resign(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def has_writer(self) -> bool:
        return _is_locked(self._lock_path)

    @property
    def _lock_path(self) -> Path:
        return self.path.with_suffix(".lock")

    @contextmanager
    def _opened_folder(self) -> Iterator[int]:
        """A command may run as root in the daemon's folder, so it follows no link there."""
        folder = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            yield folder
        finally:
            os.close(folder)

    def _open_as_owner(self, folder: int, name: str, flags: int) -> int:
        file = os.open(name, flags | os.O_NOFOLLOW, 0o600, dir_fd=folder)
        if os.fstat(file).st_nlink == 1:
            self._give_to_owner(file)
        return file

    def _give_to_owner(self, file: int) -> None:
        if os.geteuid() == 0:
            owner = self.folder.parent.stat()
            os.fchown(file, owner.st_uid, owner.st_gid)

    @staticmethod
    def _unlink(folder: int, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)


def _stamp(file: os.stat_result) -> Stamp:
    return file.st_ino, file.st_mtime_ns, file.st_size


def _is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
