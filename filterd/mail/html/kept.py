"""Results kept from one page to the next. Templates come again and again, and so do their styles."""

from collections.abc import Sequence
from typing import TypeVar

KEPT_EACH = 4_000_000  # Bytes in one store, roughly.
ENTRY = 200  # Bytes that an entry takes beside its text,
STRING = 60  # and a string beside its characters.

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Store(dict[_Key, _Value]):
    """Emptied when it is full. It counts bytes and not entries, as a sender can make each entry large."""

    __slots__ = ("_size",)

    def __init__(self) -> None:
        self._size = 0

    def keep(self, key: _Key, value: _Value, size: int) -> _Value:
        size += ENTRY
        if size <= KEPT_EACH:
            self._size += size
            if self._size > KEPT_EACH:
                self.clear()
                self._size = size
            self[key] = value
        return value


def size_of(strings: Sequence[str]) -> int:
    return STRING * len(strings) + len("".join(strings))
