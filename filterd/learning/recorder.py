"""Hand records to the store in batches, so that mail never waits for them."""

import threading
from collections import deque

from filterd.config import Config
from filterd.store import history, history_migration
from filterd.store.connection import Connection
from filterd.store.lesson import Features
from filterd.telemetry import metrics

MOST_WAITING = 5000
BATCH = 250
FLUSH_SECONDS = 0.1


class Recorder:
    def __init__(self, db: Connection, config: Config) -> None:
        self._db, self._config = db, config
        self._waiting: deque[history.Packed] = deque()
        self._flushing = threading.Lock()

    def add(self, record: history.Record, features: Features) -> None:
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(history.pack(record, features))
        else:
            metrics.errors.inc("history")

    def flush(self) -> None:
        """What cannot be written stays, for the next call."""
        with self._flushing:
            for _ in range(0, len(self._waiting), BATCH):
                batch = [self._waiting.popleft() for _ in range(min(BATCH, len(self._waiting)))]
                try:
                    history.add_packed(self._db, batch, self._config.history_size)
                except Exception:
                    self._waiting.extendleft(reversed(batch))
                    raise

    def expire(self) -> None:
        history_migration.migrate(self._db)
        history.expire(self._db, self._config.history_size, self._config.history_age)
