"""The private Redis in a state folder.

Two locks, both on folders, keep it in order. Every user holds the state folder's, shared: the server
lives while one does. The server holds the data folder's, alone: two would silently lose writes.
"""

import fcntl
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from filterd.errors import InputError, TemporaryError
from filterd.store.embedded import salvage
from filterd.store.embedded.damage import Damage
from filterd.store.errors import StoreUnusable

OLDEST_VERSION = 7
LONGEST_SOCKET_PATH = 100
START_SECONDS = 300  # Reading a large store back takes a while.
RETRY_SECONDS = 2  # between starts of a server that keeps failing
REJOIN_SECONDS = 10
KEEPER = "import sys; sys.path.append(sys.argv.pop()); from filterd.store.embedded.keeper import main; main()"
NO_PROGRAM = (
    "no redis-server or valkey-server is installed; get one with `sudo apt-get install redis-server`, "
    "or name a running Redis with --redis URL"
)


class Embedded:
    def __init__(self, folder: Path) -> None:
        self.folder, self._data = folder, folder / "redis"
        self._keeper: subprocess.Popen[bytes] | None = None
        self._started = 0.0
        self._rejoining = threading.Lock()
        self._moves = 0
        self.damage = Damage(self._data)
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
        # Not a folder that also serves for something else.
        if {entry.name for entry in self.folder.iterdir()} <= {"redis", "model"}:
            os.fchmod(state, 0o700)
        self._data.mkdir(mode=0o700, exist_ok=True)
        data = os.open(self._data, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        if os.fstat(data).st_uid != owner.st_uid:
            os.fchown(data, owner.st_uid, owner.st_gid)
        return state, data

    def start(self) -> None:
        """Start the server unless it runs, and wait until it answers."""
        deadline = time.monotonic() + START_SECONDS
        # A server whose files are gone is about to be replaced by its keeper.
        patience = time.monotonic() + REJOIN_SECONDS
        while not salvage.is_in_place(self._data) and self._answers() and time.monotonic() < patience:
            time.sleep(0.05)
        while not self._answers():
            if self._keeper and self._keeper.poll() is not None:
                raise TemporaryError(f"the Redis in {self.folder} did not start: {self._last_words()}")
            if time.monotonic() > deadline:
                raise TemporaryError(f"the Redis in {self.folder} does not answer")
            self.revive()
            time.sleep(0.005)
        # A daemon that lost this folder comes over while the new server runs.
        deadline = time.monotonic() + REJOIN_SECONDS
        while self._keeper and self.has_stray() and time.monotonic() < deadline:
            time.sleep(0.05)

    def check(self) -> int:
        """Raise unless the server's files are where the next start looks. The number changes with the folder."""
        if has_moved := self._has_moved():
            self._rejoin()
        if (has_moved and self._has_moved()) or not salvage.is_in_place(self._data):
            raise StoreUnusable(
                f"the store's files in {self.folder} were removed, replaced or damaged; "
                "run `filterd restore FILE`, or `filterd reset` to start afresh"
            )
        return self._moves

    def has_stray(self) -> bool:
        """Whether a server still runs on a folder that used to be at this path."""
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                words = os.fsdecode((process / "cmdline").read_bytes()).split("\0")
                if KEEPER in words:
                    # Through its own root, since a container may have another folder of the same name.
                    path = process / "root" / words[words.index(KEEPER) + 3].lstrip("/")
                    if self._data.samefile(path) and not self._data.samefile(process / "cwd"):
                        return True
        return False

    def _has_moved(self) -> bool:
        try:
            return not os.path.samestat(self._data.stat(), os.fstat(self._data_fd))
        except OSError:
            return True

    def _rejoin(self) -> None:
        """Go over to a new folder at our path once a command runs a server there. Before, it may be half made."""
        with self._rejoining, ExitStack() as stack, suppress(OSError):
            if not self._has_moved():
                return
            use, data = (_opened(stack, folder) for folder in (self.folder, self._data))
            fcntl.flock(use, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if _ask(f"/proc/self/fd/{data}/redis.sock", b"PING\r\n").startswith(b"+PONG"):
                self._moves += 1
                # The same numbers, since the URL may name one. The old server ends when all have left it.
                os.dup2(use, self._use, inheritable=False)
                os.dup2(data, self._data_fd, inheritable=False)

    def revive(self) -> None:
        """Start a keeper if the folder has none."""
        self._rejoin()
        has_ended = self._keeper and self._keeper.poll() is not None
        if self._has_moved() or (has_ended and time.monotonic() - self._started < RETRY_SECONDS):
            return
        lock = os.open(".", os.O_RDONLY, dir_fd=self._data_fd)
        try:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                arguments = [_program(), str(lock), str(self._data), str(Path(__file__).parents[3])]
                self._started = time.monotonic()
                self._keeper = subprocess.Popen(
                    [sys.executable, "-I", "-S", "-c", KEEPER, *arguments],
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
            last = not self._has_moved()
        except BlockingIOError:
            last = False
        if last:
            # Asked while nobody can join, the server's lock is that of the keeper we are about to release.
            _ask(self._socket, b"SHUTDOWN\r\n")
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
        return _ask(self._socket, b"PING\r\n").startswith((b"+PONG", b"-BUSY", b"-MISCONF", b"silent"))

    def _last_words(self) -> str:
        log = self._data / "redis.log"
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        return f"{lines[-1] if lines else 'it left no message'} (see {log})"


def _program() -> str:
    too_old = None
    for program in filter(None, map(shutil.which, ("redis-server", "valkey-server"))):
        said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
        version = re.search(r" v=((\d+)[\d.]*)", said)
        if not version or int(version[2]) >= OLDEST_VERSION:
            return program
        too_old = (
            f"{program} is version {version[1]}, and filterd needs Redis {OLDEST_VERSION} or later, or Valkey; "
            "install one, or name a running one with --redis URL"
        )
    raise InputError(too_old or NO_PROGRAM)


def _opened(stack: ExitStack, folder: Path) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    stack.callback(os.close, descriptor)
    return descriptor


def _ask(path: str, command: bytes) -> bytes:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(5)
        try:
            probe.connect(path)
            probe.sendall(command)
            return probe.recv(100)
        except TimeoutError:
            return b"silent"  # It is there; whoever uses it next will report that it hangs.
        except OSError:
            return b""


def _fits_a_url(path: str) -> bool:
    return path.isprintable() and not set(path) & set("?#%@")
