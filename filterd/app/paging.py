"""Long listings come a page at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

T = TypeVar("T")

SIZE = 1000


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None  # What to pass for the following page. None after the last.


def first(items: Iterable[T], size: int, cursor_of: Callable[[T], str]) -> Page[T]:
    taken = list(islice(items, size))
    return Page(taken, cursor_of(taken[-1]) if taken and len(taken) == size else None)


def every(fetch: Callable[[str | None], Page[T]]) -> Iterator[T]:
    page = fetch(None)
    yield from page.items
    while page.next:
        page = fetch(page.next)
        yield from page.items
