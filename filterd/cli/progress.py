"""A progress bar, on a terminal only."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def bar(items: Iterable[T], doing: str, unit: str = " messages") -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # No thread of its own: `train` forks.
    return tqdm(items, doing, unit=unit, leave=False)
