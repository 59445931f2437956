"""Let one process at a time do a job, among all hosts. The claim of one that was killed soon lapses."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filterd.errors import TemporaryError
from filterd.store.connection import Connection

LIFE_SECONDS = 10.0
POLL_SECONDS = 0.05


class Claimed(TemporaryError):
    pass


@contextmanager
def claim(db: Connection, job: str, wait: bool = True) -> Iterator[None]:
    """Raises Claimed if another has it. With `wait`, only after it would have lapsed, had they died."""
    key, token = db.keys.meta.removesuffix("meta") + f"claim:{job}", os.urandom(16).hex()

    def keep_for(seconds: float) -> bool:
        return bool(db.run("claim", token, int(seconds * 1000), flags="allow-oom", more_keys=(key,)))

    def renew() -> None:
        while not done.wait(LIFE_SECONDS / 10):
            with suppress(TemporaryError):
                keep_for(LIFE_SECONDS)

    deadline = time.monotonic() + wait * LIFE_SECONDS * 1.1
    while not keep_for(LIFE_SECONDS):
        if time.monotonic() >= deadline:
            raise Claimed("someone else is doing that right now")
        time.sleep(POLL_SECONDS)
    done, renewing = threading.Event(), threading.Thread(target=renew, name="claim", daemon=True)
    renewing.start()
    try:
        yield
    finally:
        done.set()
        renewing.join()
        with suppress(TemporaryError):
            keep_for(0)
