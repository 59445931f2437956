"""A handle on one message, light enough to list a mailbox of many gigabytes."""

from collections.abc import Callable
from dataclasses import dataclass

from filterd.corpus import dates
from filterd.errors import InputError

Tell = Callable[[str], None]  # Takes one line for a person to read.


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    label: str | None
    load: Callable[[], bytes]
    arrived: float | None = None  # As the mailbox recorded it.
    modified: float | None = None  # Of the file; a last resort, since copying resets it.
    deleted: bool = False  # Its headers say so.

    def read(self) -> bytes:
        try:
            return self.load()
        except OSError as error:
            raise InputError(failure(self.name, error)) from error
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error

    def time(self) -> float | None:
        """When the message arrived, by the best evidence there is."""
        if self.arrived is not None:
            return self.arrived
        try:
            written = dates.of_headers(self.load())
        except (OSError, InputError):
            written = None  # Whoever goes on to read() it is told why.
        return self.modified if written is None else written


def failure(name: object, error: OSError) -> str:
    return f"{name}: {error.strerror or error}"
