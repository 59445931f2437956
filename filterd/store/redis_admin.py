"""Ask the Redis that holds our keys about itself."""

import time
from contextlib import suppress
from typing import Any

import redis

from filterd.store.connection import Connection


def info(db: Connection, *sections: str) -> dict[str, Any]:
    """Empty where the account may not ask."""
    with db.client() as client, suppress(redis.ResponseError):
        return dict(db.node(client).info(*sections))
    return {}


def setting(db: Connection, name: str) -> str | None:
    """None where CONFIG is switched off, as on most hosted services."""
    with db.client() as client, suppress(redis.ResponseError):
        return str(db.node(client).config_get(name).get(name))
    return None


def memory(db: Connection) -> tuple[int, int]:
    """Bytes used, and the most allowed."""
    found = info(db, "memory")
    return found.get("used_memory", 0), found.get("maxmemory", 0)


def rewrite_log(db: Connection) -> bool:
    """Have Redis write its append-only file afresh, without what was deleted. Returns whether it did."""

    def settled() -> dict[str, Any]:
        while (state := info(db, "persistence"))["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]:
            time.sleep(0.02)
        return state

    settled()  # One that is under way began before the deletion.
    with db.client() as client:
        db.node(client).bgrewriteaof()
    return bool(settled()["aof_last_bgrewrite_status"] == "ok")
