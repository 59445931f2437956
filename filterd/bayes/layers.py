"""Tables that change on top of one that does not, so that the one below can be shared."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from filterd.bayes import sparse
from filterd.bayes.table import Table, add_to_rows
from filterd.tokens.fields import Features


class Layered:
    """A table that is only read, plus what has been added since. Its calls are those of `Table`."""

    def __init__(self, base: Table, added: Table | None = None) -> None:
        self._base = base
        self._width = base.counts.shape[1]
        self._added = added or Table(self._width)

    def copy(self) -> Self:
        return type(self)(self._base, self._added.copy())

    @property
    def room(self) -> int:
        return self._added.room

    def add_column(self) -> None:
        self._added.add_column()

    def get(self, features: Features) -> NDArray[np.int32]:
        if self._added.is_empty and self._added.counts.shape[1] == self._width:
            return self._base.get(features)
        return self._with_base(self._added.get(features), features)

    def add(self, column: int, features: Features, counts: NDArray[np.int32]) -> NDArray[np.int32]:
        return self._with_base(self._added.add(column, features, counts), features)

    def column(self, column: int) -> sparse.Column:
        """In the order of the features."""
        layers = [self._added, self._base] if column < self._width else [self._added]
        features, counts = zip(*(layer.column(column) for layer in layers), strict=True)
        return sparse.summed(np.concatenate(features), np.concatenate(counts))

    def merged(self) -> Table:
        if self._base.is_empty:
            table = self._added.copy()
        else:
            table = self._base.copy()
            for column in range(self._added.counts.shape[1]):
                if column >= self._width:
                    table.add_column()
                table.add(column, *self._added.column(column))
        table.drop_empty_rows()
        return table

    def _with_base(self, rows: NDArray[np.int32], features: Features) -> NDArray[np.int32]:
        if not self._base.is_empty:
            rows[:, : self._width] += self._base.get(features)
        return rows


class Excerpt:
    """A private copy of some of a table's rows. Any other row is fetched when it is first asked for."""

    def __init__(
        self, fetch: Callable[[Features], NDArray[np.int32]], width: int, features: Features
    ) -> None:
        """`features` must not be empty."""
        self._fetch, self._fetched_width = fetch, width
        self._keys, self._counts = features, fetch(features)
        self._asked, self._rows = features, np.arange(len(features))

    def add_column(self) -> None:
        self._counts = self._widened(self._counts, self._counts.shape[1] + 1)

    def get(self, features: Features) -> NDArray[np.int32]:
        rows = self._find(features)
        return self._counts.take(rows, axis=0)

    def add(self, column: int, features: Features, counts: NDArray[np.int32]) -> NDArray[np.int32]:
        rows = self._find(features)
        return add_to_rows(self._counts, rows, column, counts)

    def _find(self, features: Features) -> NDArray[np.intp]:
        """A lesson is weighed, perhaps several times, and then added."""
        if not np.array_equal(features, self._asked):
            self._asked, self._rows = features, self._search(features)
        return self._rows

    def _search(self, features: Features) -> NDArray[np.intp]:
        rows = self._keys.searchsorted(features)
        lacking = self._keys.take(rows, mode="clip") != features
        if not np.count_nonzero(lacking):
            return rows
        new = sparse.union([features[lacking]])
        # The table may have gained a label meanwhile, which need not be the one that this has gained.
        counts = self._widened(self._fetch(new)[:, : self._fetched_width], self._counts.shape[1])
        places = self._keys.searchsorted(new)
        self._keys, self._counts = (
            np.insert(self._keys, places, new),
            np.insert(self._counts, places, counts, 0),
        )
        return self._keys.searchsorted(features)

    @staticmethod
    def _widened(counts: NDArray[np.int32], width: int) -> NDArray[np.int32]:
        wider = np.zeros((len(counts), width, 2), np.int32)
        wider[:, : counts.shape[1]] = counts
        return wider
