"""Wait until a replica has what was written, so that a failover cannot lose it.

A primary that has had a replica is noted by its replication ID. If it has none now, it may be the one
that is cut off, so nothing counts as stored. A promoted replica has a new ID, and works alone until it
gets a replica of its own.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from filterd.errors import TemporaryError
from filterd.store import redis_admin
from filterd.store.connection import Connection


class NoReplica(TemporaryError):
    def __init__(self, db: Connection) -> None:
        super().__init__(
            f"the primary at {db.name} has the change, but no replica has confirmed it, so a failover "
            "would lose it; bring a replica back and try again"
        )


class Replication(NamedTuple):
    primary: str  # its replication ID, or empty where the account may not ask
    online: int
    expected: bool


def note_key(db: Connection) -> str:
    return db.keys.meta.removesuffix("meta") + "replicated"


def look(db: Connection) -> Replication:
    """Notes a primary that has a replica. That is a write, so a WAIT after it covers all earlier ones."""
    found = {} if db.embedded else redis_admin.info(db, "replication")
    if found.get("role") != "master":
        return Replication("", 0, False)
    primary = str(found["master_replid"])
    replicas = (found.get(f"slave{number}", {}) for number in range(found["connected_slaves"]))
    online = sum(replica.get("state") == "online" for replica in replicas)
    expected = db.run("replicated", primary, online, flags="allow-oom", more_keys=(note_key(db),))
    return Replication(primary, online, bool(expected))


def wait(db: Connection, rounds: int = 1) -> str:
    """Wait for all that the primary holds. `db` must be pinned. Returns the primary's ID."""
    primary, online, expected = look(db)
    if expected:
        with db.client() as client:
            milliseconds = max(1, int(db.timeout * 1000 / 2))
            if not (online and any(client.wait(1, milliseconds) for _ in range(rounds))):
                raise NoReplica(db)
    return primary


@contextmanager
def confirmed(db: Connection, rounds: int = 1) -> Iterator[Connection]:
    """A connection whose writes are on a replica, where there is one, when the block ends."""
    with db.pinned() as pinned:
        yield pinned
        wait(pinned, rounds)


def confirm_all(db: Connection) -> str:
    """Wait for what others, or earlier attempts, have written. Returns the primary's ID."""
    with db.pinned() as pinned:
        return wait(pinned)
