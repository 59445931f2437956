"""Reach one Redis, a Sentinel set or a Cluster, and turn its failures into ours."""

import copy
import functools
import hashlib
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.cluster import ClusterNode
from redis.exceptions import NoScriptError, OutOfMemoryError, RedisClusterException
from redis.retry import Retry

from filterd.errors import InputError, TemporaryError
from filterd.store.embedded.server import Embedded

logging.getLogger("redis").addHandler(logging.NullHandler())  # We report its failures ourselves.

SCHEMES = "redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://"


class StoreDown(TemporaryError):
    pass


class StoreFull(TemporaryError):
    pass


class Keys(NamedTuple):
    """Every script gets these, in this order."""

    meta: str
    lessons: str
    catalog: str
    tables: str
    journal: str
    reporters: str
    rates: str
    folding: str
    history: str
    history_features: str
    history_index: str
    history_sizes: str
    ledgers: str
    sweeps: str
    marks: str
    last_pass: str

    @classmethod
    def under(cls, prefix: str, space: str = "") -> "Keys":
        # One hash tag puts them all on one Cluster node, where a script can change them together.
        return cls(*(f"{prefix}:{{{prefix}}}:{space}{name}" for name in cls._fields))


def without_secrets(url: str) -> str:
    return re.sub(r"(?<=//).*@", "***@", url, flags=re.DOTALL).partition("?")[0]


class Connection:
    """Safe to share between threads. Nothing is sent until the first call."""

    def __init__(
        self,
        url: str,
        prefix: str = "filterd",
        password: str | None = None,
        timeout: float = 5,
        embedded: Embedded | None = None,
    ):
        self.name = without_secrets(url)
        self.prefix = prefix
        self.keys = Keys.under(prefix)
        self.timeout = timeout
        self.embedded, self._moves = embedded, 0
        self._new_client: Callable[[], Any] = lambda: functools.cache(_client_maker(url, password, timeout))
        try:
            self._client = self._new_client()
        except (ValueError, TypeError):
            # The cause is left out because it may quote the password.
            raise InputError(f"cannot use the Redis URL {self.name}; expected {SCHEMES}") from None

    def beside(self, space: str) -> "Connection":
        """A second, separate store in the same Redis, for staging."""
        other = copy.copy(self)
        other.keys = Keys.under(self.prefix, space + ":")
        return other

    @contextmanager
    def pinned(self) -> Iterator["Connection"]:
        """The same store over one socket to its primary, for one thread. WAIT knows only its own socket."""
        if self.embedded:
            yield self
            return
        with self.client() as client, self.node(client).client() as single:
            other = copy.copy(self)
            other._client = functools.cache(lambda: single)
            yield other

    def node(self, client: Any) -> Any:
        """The server that holds our keys."""
        if isinstance(client, redis.RedisCluster):
            return client.get_redis_connection(client.get_node_from_key(self.keys.meta))
        return client

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            # A private Redis answers on after its files are gone, so look before and after.
            if (moves := self.embedded.check() if self.embedded else 0) != self._moves:
                self._client = self._new_client()
                self._moves = moves
            yield self._client()
            if self.embedded and self.embedded.check() != moves:
                raise StoreDown(f"the state folder {self.embedded.folder} has just been replaced")
        except OutOfMemoryError:
            raise StoreFull(
                f"Redis at {self.name} is full; raise its maxmemory or run `filterd budget SIZE`"
            ) from None
        except (redis.RedisError, RedisClusterException, OSError) as error:
            cause = "it is older than Redis 7" if "near '#'" in str(error) else " ".join(str(error).split())
            raise StoreDown(f"cannot use Redis at {self.name}: {cause}") from None

    def run(self, script: str, *args: Any, flags: str = "no-writes", more_keys: tuple[str, ...] = ()) -> Any:
        """Run a file of scripts/. Without `allow-oom` in flags, a full Redis refuses a write before it starts."""
        source, digest = _script(script, flags)
        keys = self.keys + more_keys
        with self.client() as client:
            try:
                return client.evalsha(digest, len(keys), *keys, *args)
            except NoScriptError:
                return client.eval(source, len(keys), *keys, *args)

    def close(self) -> None:
        if self._client.cache_info().currsize:
            self._client().close()


@functools.cache
def _script(name: str, flags: str) -> tuple[str, str]:
    body = (Path(__file__).with_name("scripts") / f"{name}.lua").read_text()
    source = f"#!lua flags={flags}\nlocal {', '.join(Keys._fields)} = unpack(KEYS)\n{body}"
    return source, hashlib.sha1(source.encode()).hexdigest()


def _client_maker(url: str, password: str | None, timeout: float) -> Any:
    options: dict[str, Any] = {
        "socket_timeout": timeout,
        "socket_connect_timeout": timeout,
        "protocol": 2,
        "driver_info": None,
        # Callers retry, or answer 4xx; retrying here too would multiply the wait.
        "retry": Retry(NoBackoff(), 0),
        "password": password,
    }
    scheme, _, rest = url.partition("://")
    transport, _, topology = scheme.partition("+")
    if not topology:
        client = redis.Redis.from_url(url, **options)
        client.connection_pool.make_connection()  # Checks the options.
        return lambda: client
    if transport not in ("redis", "rediss"):
        raise ValueError(scheme)

    # redis-py has no URL for several hosts.
    parts = urlsplit("//" + re.sub(r"[\[\]]", "", rest))
    hosts = [
        (host, int(port))
        for host, port in (h.rsplit(":", 1) for h in parts.netloc.rpartition("@")[2].split(","))
    ]
    query = dict(parse_qsl(parts.query))
    sentinel_password = query.pop("sentinel_password", None)
    if not all(name.startswith("ssl_") for name in query):
        raise ValueError(query)
    options |= query | ({"ssl": True} if transport == "rediss" else {})
    login = {
        "username": unquote(parts.username or "") or None,
        "password": unquote(parts.password or "") or password,
    }
    if topology == "cluster":
        # One more try lets the client follow a MOVED.
        options |= login | {"retry": Retry(NoBackoff(), 1), "require_full_coverage": False}
        return lambda: redis.RedisCluster(startup_nodes=[ClusterNode(*host) for host in hosts], **options)
    service, _, database = parts.path.strip("/").partition("/")
    if topology != "sentinel" or not service:
        raise ValueError(scheme)
    sentinel: Any = redis.Sentinel
    client = sentinel(hosts, sentinel_kwargs=options | {"password": sentinel_password}).master_for(
        service, db=int(database or 0), **options | login
    )
    return lambda: client
