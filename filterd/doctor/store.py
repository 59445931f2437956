"""Will this Redis keep what it is given?"""

from collections.abc import Iterator
from typing import Any

from filterd.config import Config
from filterd.doctor.finding import Finding, fault, ok, warning
from filterd.learning import alarms
from filterd.learning.store_opening import describe
from filterd.store import redis_admin, replicas
from filterd.store.connection import Connection
from filterd.store.embedded.server import OLDEST_VERSION

NEARLY_FULL = 0.9
DURABLE = "Put `appendonly yes` and `appendfsync always` in redis.conf."
# A restart with the log newly on would start from an empty one.
START_LOG = f"{DURABLE} Run `CONFIG SET appendonly yes` before Redis next restarts."
KEEP_KEYS = "Put `maxmemory-policy noeviction` in redis.conf, or give filterd a Redis of its own."


def check(db: Connection, config: Config) -> Iterator[Finding]:
    for damage in alarms.damage(db):
        yield fault(damage, "The alert stands until you do one or the other.")
    if not (info := redis_admin.info(db)):
        yield warning(
            f"{describe(config)} does not let this account ask about it",
            "Allow it INFO, without which no report waits for a replica. "
            f"Or see to these yourself. {DURABLE} {KEEP_KEYS}",
        )
        return
    version = str(info.get("valkey_version") or info["redis_version"])
    if int(version.partition(".")[0]) < OLDEST_VERSION:
        yield fault(f"Redis {version} is too old", f"Upgrade to Redis {OLDEST_VERSION} or later, or Valkey.")
    else:
        yield ok(f"{describe(config)}, version {version}")
    if info.get("role") == "slave":
        yield fault("this Redis is a replica, so it cannot learn", 'Name the primary in "redis".')
    if (replication := replicas.look(db)).online:
        yield ok("each lesson is on a replica before it is acknowledged")
    elif replication.expected:
        yield fault(
            "this primary has lost its replicas, so feedback waits",
            f"Bring one back. If they are gone for good, run `DEL {replicas.note_key(db)}` in Redis.",
        )
    yield _durability(db, info)
    yield _eviction(info)
    if (most := info.get("maxmemory")) and (used := info["used_memory"] / most) > NEARLY_FULL:
        yield (fault if used >= 1 else warning)(
            f"Redis has used {used:.0%} of its maxmemory; when it is full, feedback waits",
            'Raise maxmemory, or lower "history_size", or run `filterd budget SIZE`.',
        )


def remedy(config: Config) -> str:
    """For a store that cannot be opened or read."""
    if config.redis:
        return 'See that Redis runs, and that "redis" and FILTERD_REDIS_PASSWORD are those of the daemon.'
    return f"Run as root or as the owner of {config.state_folder}, and read redis/redis.log there."


def _durability(db: Connection, info: dict[str, Any]) -> Finding:
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        return fault("Redis cannot write to its disk", "Free some space there, and read Redis's log.")
    if not info.get("aof_enabled"):
        if redis_admin.setting(db, "save") == "":
            return fault("Redis keeps nothing on disk, so its restart loses every lesson", START_LOG)
        return warning("Redis keeps no log, so a crash loses the lessons since its last snapshot", START_LOG)
    if (sync := redis_admin.setting(db, "appendfsync")) != "always":
        return warning(
            f"appendfsync is {sync or 'hidden'}, so a power cut may lose the last lessons", DURABLE
        )
    return ok("each lesson is on disk before it is acknowledged")


def _eviction(info: dict[str, Any]) -> Finding:
    policy = info.get("maxmemory_policy", "hidden")
    if policy == "noeviction":
        return ok("Redis evicts nothing")
    if policy.startswith("allkeys") and info.get("maxmemory"):
        return fault(f"maxmemory-policy is {policy}, so a full Redis deletes the model", KEEP_KEYS)
    return warning(f"maxmemory-policy is {policy}, so Redis may come to delete filterd's keys", KEEP_KEYS)
