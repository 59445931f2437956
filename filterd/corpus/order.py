"""The orders in which a corpus is learned."""

import math
from collections import Counter
from collections.abc import Iterable

from filterd.corpus.item import Item


def interleave(items: Iterable[Item]) -> list[Item]:
    """Spread each class evenly through the run, keeping the order within it."""
    items = list(items)
    sizes = Counter(item.label for item in items)
    seen: Counter[str | None] = Counter()

    def place(item: Item) -> float:
        seen[item.label] += 1
        return (seen[item.label] - 0.5) / sizes[item.label]

    return sorted(items, key=place)


def by_date(items: Iterable[Item]) -> list[Item]:
    """Oldest first, undated last. Ties are interleaved, lest one class come all before another."""
    dated: dict[float, list[Item]] = {}
    for item in items:
        time = item.time()
        dated.setdefault(math.inf if time is None else time, []).append(item)
    return [item for time in sorted(dated) for item in interleave(dated[time])]
