"""Find the store that the settings name."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from filterd.config import Config
from filterd.errors import TemporaryError
from filterd.store import maintenance
from filterd.store.connection import Connection, without_secrets
from filterd.store.embedded.server import Embedded
from filterd.store.head import read_head
from filterd.store.model_file import ModelFile
from filterd.telemetry import log


def describe(config: Config) -> str:
    return (
        f"Redis at {without_secrets(config.redis)}" if config.redis else f"embedded in {config.state_folder}"
    )


def connect(config: Config, embedded: Embedded | None) -> Connection:
    url, password = (embedded.url, None) if embedded else (config.redis or "", config.redis_password)
    return Connection(url, config.redis_prefix, password, config.redis_timeout, embedded)


def model_file(config: Config) -> ModelFile:
    return ModelFile(config.state_folder, f"{config.redis or ''} {config.redis_prefix}")


@contextmanager
def embedded_store(config: Config, required: bool = False) -> Iterator[Embedded | None]:
    """The private Redis, unless an outside one is set. A daemon goes on without it, so that mail flows."""
    with ExitStack() as stack:
        embedded = None if config.redis else stack.enter_context(closing(Embedded(config.state_folder)))
        try:
            if embedded:
                embedded.start()
        except TemporaryError as error:
            if required:
                raise
            log.event("error: starting without the store", cause=error)
        yield embedded


@contextmanager
def open_store(config: Config) -> Iterator[Connection]:
    with embedded_store(config, required=True) as embedded, closing(connect(config, embedded)) as db:
        read_head(db)  # A newer format is refused before any command can misread it.
        maintenance.mend(db)
        yield db
