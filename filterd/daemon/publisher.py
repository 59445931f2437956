"""The process that reads the tables from Redis, folds them, and writes the file that the workers map."""

import asyncio
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

from filterd.daemon import worker

NAME = "filterd-model"
LAST_SECONDS = 10  # for the last file


async def work(kit: worker.Kit, supervisor: socket.socket, heartbeat: "memoryview[float]") -> None:
    """Until the supervisor closes its end, or dies. The first heartbeat lets the workers start."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(NAME)
    app, stopping, last_round = worker.new_app(kit), asyncio.Event(), threading.Event()
    app.publisher.claim()
    thread = threading.Thread(target=app.publisher.run, args=(last_round,), name="publish", daemon=True)
    thread.start()
    obeying = asyncio.create_task(worker.obey(supervisor, app, stopping))
    clock, worked = time.pthread_getcpuclockid(thread.ident or 0), -1.0
    while thread.is_alive() and not stopping.is_set():
        # A round may be long, but a thread that uses no time at all is stuck.
        if worked != (worked := time.clock_gettime(clock)):
            heartbeat[0] = time.monotonic()
        await asyncio.wait([obeying], timeout=worker.BEAT_SECONDS)
    last_round.set()
    thread.join(LAST_SECONDS)
    os._exit(0)  # A thread that waits on a hung Redis must not keep the process.
