"""Metrics as cells of shared memory, a row per process.

A worker writes only its own row, with no lock or system call, and whichever worker is scraped adds
the rows up. A restarted worker takes over its row, so counters never go back.
"""

import mmap
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import ClassVar

ROW_CELLS = 1024


class Board:
    def __init__(self) -> None:
        self.used = 0
        self.rows = [memoryview(bytearray(8 * ROW_CELLS)).cast("d")]
        self.own = self.rows[0]

    def share(self, workers: int) -> None:
        """Call before forking. The last row is the supervisor's."""
        cells = memoryview(mmap.mmap(-1, 8 * ROW_CELLS * (workers + 1))).cast("d")
        self.rows = [cells[at : at + ROW_CELLS] for at in range(0, len(cells), ROW_CELLS)]
        self.own = self.rows[-1]

    @property
    def workers(self) -> "list[memoryview[float]]":
        return self.rows[:-1] or self.rows

    def reserve(self, cells: int) -> int:
        self.used += cells
        assert self.used <= ROW_CELLS
        return self.used - cells


board = Board()


class Metric:
    all: ClassVar[list["Metric"]] = []
    width = 1

    def __init__(self, name: str, about: str, **labels: Iterable[str]) -> None:
        self.name, self.about, self.labels = "filterd_" + name, about, list(labels)
        self.cells = {values: board.reserve(self.width) for values in product(*labels.values())}
        self.all.append(self)


class Counter(Metric):
    def inc(self, *labels: str, by: float = 1) -> None:
        board.own[self.cells[labels]] += by


class Gauge(Metric):
    def __init__(self, name: str, about: str, **labels: Iterable[str]) -> None:
        super().__init__(name, about, **labels)
        self.combine: Callable[[list[float]], float] = max

    def over_workers(self, combine: Callable[[list[float]], float]) -> "Gauge":
        self.combine = combine
        return self

    def set(self, value: float, *labels: str) -> None:
        board.own[self.cells[labels]] = value

    def by_worker(self, *labels: str) -> list[float]:
        return [row[self.cells[labels]] for row in board.workers]

    def value(self, *labels: str) -> float:
        return self.combine(self.by_worker(*labels))

    def clear(self, worker: int) -> None:
        for cell in self.cells.values():
            board.rows[worker][cell] = 0


class StoredCounter(Gauge):
    """A count that another process keeps in the store, and that workers only copy."""


class Histogram(Metric):
    def __init__(self, name: str, about: str, bounds: Sequence[float], **labels: Iterable[str]) -> None:
        self.bounds = bounds
        self.width = len(bounds) + 2  # the sum, then a cell per bucket and one for the rest
        super().__init__(name, about, **labels)

    def observe(self, value: float, *labels: str) -> None:
        row, at = board.own, self.cells[labels]
        row[at] += value
        row[at + 1 + bisect_left(self.bounds, value)] += 1
