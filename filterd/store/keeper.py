"""Run a state folder's Redis for as long as anything uses it, and start it again if it dies.

This file is run as a script with only the standard library, so that it starts quickly and stays
small. Its arguments are the Redis program, and a descriptor that holds the lock on the data folder.
Its working directory is that folder.
"""

import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

PR_SET_PDEATHSIG = 1
FIRST_START_SECONDS = 3.0
LOG_BYTES = 1 << 20
SETTINGS = {
    "port": "0",
    "unixsocket": "redis.sock",
    "unixsocketperm": "600",
    "dir": ".",
    "save": "",
    "appendonly": "yes",
    "appendfsync": "always",
    "auto-aof-rewrite-min-size": "256mb",
    "rdbcompression": "no",  # Hashes do not compress.
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
}


def start(program: str, lock: int) -> "subprocess.Popen[bytes]":
    def die_with_keeper() -> None:
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)

    command = [program, *(word for name, value in SETTINGS.items() for word in (f"--{name}", value))]
    with Path("redis.log").open("ab") as log:
        if log.tell() > LOG_BYTES:
            log.truncate(0)
        # Redis holds the lock too: even without its keeper, no second server can open these files.
        return subprocess.Popen(command, stdout=log, stderr=log, pass_fds=[lock], preexec_fn=die_with_keeper)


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
    server, started = start(program, lock), time.monotonic()

    def stop_when_unused() -> None:
        # Users hold this lock shared. Having it alone keeps newcomers waiting until we are gone.
        fcntl.flock(state, fcntl.LOCK_EX)
        unused.set()
        while True:
            server.terminate()
            time.sleep(1)

    threading.Thread(target=stop_when_unused, daemon=True).start()
    while True:
        status = server.wait()
        # A server that gives up at once will do so again; let whoever waits for it say why.
        if unused.is_set() or (status > 0 and time.monotonic() - started < FIRST_START_SECONDS):
            return
        if unused.wait(0.2):
            return
        server, started = start(program, lock), time.monotonic()


if __name__ == "__main__":
    main()
