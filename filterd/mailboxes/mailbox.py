"""What filterd needs of a mailbox. Only `move` and `make_junk` change anything in it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from enum import Enum
from typing import NamedTuple, Protocol

from filterd.errors import FilterdError
from filterd.mail.folder_roles import Role


class MailboxError(FilterdError):
    """One mailbox or folder cannot be used. The others may be."""


class State(Enum):
    """What a message's flags say that its user has done with it."""

    UNREAD = "unread"
    READ = "read"
    ANSWERED = "answered"
    DELETED = "deleted"  # It stays in its folder until it is expunged.


class Folder(NamedTuple):
    name: str
    role: Role | None


class Outline(NamedTuple):
    """What can be known of a message without reading it. A move changes neither."""

    arrived: float
    size: int


class Mailbox(Protocol):
    """A key names a message for as long as it stays in its folder.

    Users work while we look, so a message that has gone since it was listed is left out of an answer.
    Any other fault is a MailboxError.
    """

    def folders(self) -> list[Folder]: ...

    def listing(self, folder: Folder) -> dict[str, State]:
        """Every message, by its key. This is cheap. The calls below take keys of the latest listing."""

    def outlines(self, folder: Folder, keys: Sequence[str]) -> dict[str, Outline]: ...

    def headers(self, folder: Folder, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """The start of each message, with its header section unless that is huge."""

    def read(self, folder: Folder, key: str) -> bytes | None: ...

    def move(self, folder: Folder, key: str, target: Folder) -> bool:
        """False if it has gone. Its flags and its age stay."""

    def make_junk(self) -> Folder: ...


class Account(NamedTuple):
    user: str
    open: Callable[[], AbstractContextManager[Mailbox]]
