"""Divide the memory budget, so that a flood from one source or class pushes out only its own."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from filterd.store.head import Head
from filterd.store.lesson import Source

DEFAULT = 1 << 30
FOR_LESSONS = 0.9  # The rest is for the journal, and for evicted counts until it is folded.
PARTS = {
    Source.ADMINISTRATOR: 0.5,
    Source.USER: 0.25,
    Source.GUESS: 0.15,
    Source.TRAP: 0.05,
    Source.OUTGOING: 0.05,
}
MOST_COMPARED = 5000
ONE_CLASS = (Source.TRAP, Source.OUTGOING)


class Share(NamedTuple):
    source: Source
    label: str
    lessons: int
    used: int
    allowed: int


def total(configured: int | None, head: Head) -> int:
    """A command run without the daemon's config must not shrink the store to the default."""
    return configured or head.number("budget") or DEFAULT


def shares(budget: int, head: Head, labels: Collection[str]) -> list[Share]:
    counts, costs = head.by_share("count"), head.by_share("cost")
    classes = len({*labels, *(label for _, label in counts)})
    found = []
    for (name, label), count in sorted(counts.items()):
        source = Source(name)
        allowed = budget * FOR_LESSONS * PARTS[source] / (1 if source in ONE_CLASS else classes)
        found.append(Share(source, label, count, costs.get((name, label), 0), max(1, int(allowed))))
    return found


def first_to_go(share: Share, oldest: Callable[[int], list[tuple[int, str]]], count: int) -> list[str]:
    """The keys of the lessons to evict, given a way to list the oldest with their hard weights.

    The model rests on the administrator's few hard lessons, so among all but the newest quarter the
    easy ones go first. Elsewhere a hard lesson may be a wrong one, and must age out like any other.
    """
    among = min(share.lessons * 3 // 4, MOST_COMPARED) if share.source is Source.ADMINISTRATOR else 0
    return [key for _, key in sorted(oldest(max(count, among)), key=lambda entry: entry[0])[:count]]
