"""Run a state folder's Redis for as long as anything uses it, and start it again if it dies.

It runs in a process of its own with only the standard library, so that it starts quickly and stays
small. Its arguments are the Redis program, a descriptor that holds the lock on the data folder, and
that folder's path, which is also its working directory.
"""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from filterd.store.embedded import log_sums, salvage

PR_SET_PDEATHSIG = 1
FIRST_START_SECONDS = 3.0
LOG_BYTES = 1 << 20
WATCH_SECONDS = 0.25
GONE_SECONDS = 2.0  # Long enough for whoever removes the whole folder to finish.
MAKING_SECONDS = 8.0  # for a new server to make its first files
DATA, LOG = Path(), Path("redis.log")
SETTINGS = {
    "port": "0",
    "unixsocket": "redis.sock",
    "unixsocketperm": "600",
    "dir": ".",
    "save": "",
    "appendonly": "yes",
    "appendfsync": "always",
    "auto-aof-rewrite-min-size": "256mb",
    "aof-load-truncated": "no",  # Redis would drop the end of a cut file, and keep no copy.
    "aof-use-rdb-preamble": "no",  # Of a damaged snapshot, nothing can be read.
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
}


def start(program: str, lock: int) -> "subprocess.Popen[bytes]":
    def die_with_keeper() -> None:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)

    command = [program, *(word for name, value in SETTINGS.items() for word in (f"--{name}", value))]
    with LOG.open("ab") as log:
        return subprocess.Popen(
            command,
            stdout=log,
            stderr=log,
            # Redis holds the lock too: even without its keeper, no second server can open these files.
            pass_fds=[lock],
            preexec_fn=die_with_keeper,
            # Redis 8 and Valkey refuse to start in a locale that is not installed.
            env=os.environ | {"LC_ALL": "C"},
        )


def update_sums(summed: dict[Path, int]) -> None:
    with suppress(OSError):  # A rewrite may remove a file at any moment.
        files = salvage.listed(DATA) or []
        for file in files:
            start = summed.pop(file) if file in summed else log_sums.resume(file)
            summed[file] = log_sums.extend(file, start)
        for sums in Path(salvage.FOLDER).glob("*" + log_sums.SUFFIX) if files else ():
            if sums.with_suffix("") not in files:
                sums.unlink()


def watch(server: "subprocess.Popen[bytes]") -> int:
    """Sum what the server writes until it ends. End it if its files are removed, as it would write on."""
    summed: dict[Path, int] = {}
    deadline = time.monotonic() + MAKING_SECONDS
    ended = threading.Thread(target=server.wait)
    ended.start()
    while ended.is_alive():
        ended.join(WATCH_SECONDS)
        update_sums(summed)
        if salvage.is_in_place(DATA):
            deadline = time.monotonic() + GONE_SECONDS
        elif time.monotonic() > deadline and DATA.stat().st_nlink:
            server.kill()
    return server.returncode


def try_salvage(program: str, complaint: str | None = None) -> bool:
    try:
        return salvage.salvage(DATA, program, complaint)
    except OSError as error:
        with LOG.open("a") as log:
            print(f"cannot mend the append-only files: {error}", file=log)
        raise


def main() -> None:
    program, lock = sys.argv[1], int(sys.argv[2])
    state, owner = os.open("..", os.O_RDONLY), Path().stat()
    if os.geteuid() == 0 and owner.st_uid != 0:
        os.setgroups([])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
    os.umask(0o077)
    # Only the last user's leaving ends the keeper: a daemon that is told to stop needs Redis to drain.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    unused = threading.Event()
    server = None

    def stop_when_unused() -> None:
        # Users hold this lock shared. Having it alone keeps newcomers waiting until we are gone.
        fcntl.flock(state, fcntl.LOCK_EX)
        unused.set()
        while True:
            if server:
                server.terminate()
            time.sleep(1)

    threading.Thread(target=stop_when_unused, daemon=True).start()
    while True:
        with LOG.open("ab") as log:
            logged = log.truncate(0) if log.tell() > LOG_BYTES else log.tell()
        try_salvage(program)
        server, started = start(program, lock), time.monotonic()
        status = watch(server)
        if unused.is_set():
            return
        has_failed = status not in (0, -signal.SIGKILL, -signal.SIGTERM)
        if has_failed and try_salvage(program, LOG.read_bytes()[logged:].decode(errors="replace")):
            continue
        # A server that gives up at once will do so again; let whoever waits for it say why.
        if (has_failed and time.monotonic() - started < FIRST_START_SECONDS) or unused.wait(0.2):
            return
