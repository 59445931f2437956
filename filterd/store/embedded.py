"""The private Redis in a state folder.

Two locks, both on folders, keep it in order. Every user holds the state folder's, shared: the server
lives while one does. The server holds the data folder's, alone: two would silently lose writes.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from filterd.errors import InputError, TemporaryError

LONGEST_SOCKET_PATH = 100
START_SECONDS = 300  # Reading a large store back takes a while.
NO_PROGRAM = (
    "no redis-server or valkey-server is installed; get one with `sudo apt-get install redis-server`, "
    "or name a running Redis with --redis URL"
)


class Embedded:
    def __init__(self, folder: Path) -> None:
        self.folder, self._data = folder, folder / "redis"
        self._keeper: subprocess.Popen[bytes] | None = None
        try:
            self._use, self._data_fd = self._open_folders()
        except OSError as error:
            advice = "run as its owner, or choose another with --state-dir"
            raise InputError(f"cannot use the state folder {folder}: {error.strerror}; {advice}") from None
        fcntl.flock(self._use, fcntl.LOCK_SH)
        self._socket = str(self._data / "redis.sock")
        if len(os.fsencode(self._socket)) > LONGEST_SOCKET_PATH or not _fits_a_url(self._socket):
            self._socket = f"/proc/self/fd/{self._data_fd}/redis.sock"
        self.url = f"unix://{self._socket}"

    def _open_folders(self) -> tuple[int, int]:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        state = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        owner = os.fstat(state)
        if os.geteuid() not in (0, owner.st_uid):
            raise PermissionError(0, "it belongs to another user")
        if {entry.name for entry in self.folder.iterdir()} <= {
            "redis"
        }:  # Not a folder that also serves for something else.
            os.fchmod(state, 0o700)
        self._data.mkdir(mode=0o700, exist_ok=True)
        data = os.open(self._data, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        if os.fstat(data).st_uid != owner.st_uid:
            os.fchown(data, owner.st_uid, owner.st_gid)
        return state, data

    def start(self) -> None:
        """Start the server unless it runs, and wait until it answers."""
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self._keeper and self._keeper.poll() is not None:
                raise TemporaryError(f"the Redis in {self.folder} did not start: {self._last_words()}")
            if time.monotonic() > deadline:
                raise TemporaryError(f"the Redis in {self.folder} does not answer")
            self.revive()
            time.sleep(0.005)

    def revive(self) -> None:
        """Start a keeper if the folder has none."""
        if self._keeper:
            self._keeper.poll()
        lock = os.open(".", os.O_RDONLY, dir_fd=self._data_fd)
        try:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not (program := shutil.which("redis-server") or shutil.which("valkey-server")):
                    raise InputError(NO_PROGRAM)
                self._keeper = subprocess.Popen(
                    [sys.executable, "-I", "-S", Path(__file__).with_name("keeper.py"), program, str(lock)],
                    cwd=self._data,
                    pass_fds=[lock],
                    start_new_session=True,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
        finally:
            os.close(lock)

    def close(self) -> None:
        """The last user waits for the server to end, so that none is left behind."""
        try:
            fcntl.flock(self._use, fcntl.LOCK_EX | fcntl.LOCK_NB)
            last = True
        except BlockingIOError:
            last = False
        if last:
            # Asked while nobody can join, the server's lock is that of the keeper we are about to release.
            self._ask(b"SHUTDOWN\r\n")
        os.close(self._use)
        deadline = time.monotonic() + (10 if last else 0)
        while time.monotonic() < deadline and not self._answers():
            with suppress(BlockingIOError):
                fcntl.flock(self._data_fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
                break
            time.sleep(0.002)
        os.close(self._data_fd)
        if self._keeper:
            self._keeper.poll()

    def _answers(self) -> bool:
        return self._ask(b"PING\r\n").startswith((b"+PONG", b"-BUSY", b"-MISCONF", b"silent"))

    def _ask(self, command: bytes) -> bytes:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.settimeout(5)
            try:
                probe.connect(self._socket)
                probe.sendall(command)
                return probe.recv(100)
            except TimeoutError:
                return b"silent"  # It is there; whoever uses it next will report that it hangs.
            except OSError:
                return b""

    def _last_words(self) -> str:
        log = self._data / "redis.log"
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        return f"{lines[-1] if lines else 'it left no message'} (see {log})"


def _fits_a_url(path: str) -> bool:
    return path.isprintable() and not set(path) & set("?#%@")
