"""Find the store that the settings name."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from filterd.config import Config
from filterd.store.connection import Connection, without_secrets
from filterd.store.embedded import Embedded
from filterd.store.head import read_head


def describe(config: Config) -> str:
    return (
        f"Redis at {without_secrets(config.redis)}" if config.redis else f"embedded in {config.state_folder}"
    )


def connect(config: Config, embedded: Embedded | None) -> Connection:
    url, password = (embedded.url, None) if embedded else (config.redis or "", config.redis_password)
    return Connection(url, config.redis_prefix, password, config.redis_timeout)


@contextmanager
def embedded_store(config: Config) -> Iterator[Embedded | None]:
    """The private Redis, running, unless an outside one is set."""
    with ExitStack() as stack:
        embedded = None if config.redis else stack.enter_context(closing(Embedded(config.state_folder)))
        if embedded:
            embedded.start()
        yield embedded


@contextmanager
def open_store(config: Config) -> Iterator[Connection]:
    with embedded_store(config) as embedded, closing(connect(config, embedded)) as db:
        read_head(db)  # A newer format is refused before any command can misread it.
        yield db
