"""The model's whole state: the table of counts, and the sums over it that scoring needs."""

import copy
from collections import Counter
from collections.abc import Callable
from threading import RLock
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.bayes import sparse
from filterd.bayes.layers import Excerpt, Layered
from filterd.bayes.table import Arrays, Table, alive
from filterd.tokens.fields import EVERY_MESSAGE, FIELD_SHIFT, Features, Field

Floats = NDArray[np.float64]
Scored = tuple[float, Callable[[], Floats]]  # A score, and a way to each feature's contribution to it.

PLAIN, HARD = 0, 1

_LATER_FIELDS = np.arange(1, len(Field), dtype=np.uint32) << FIELD_SHIFT  # Where each but the first starts.


class Counts:
    """Arrays here are indexed by label in the order of `labels`, and last by plane."""

    def __init__(self, *, histograms: bool) -> None:
        self.labels: list[str] = []
        self.taught: list[str] = []  # The labels that have lessons now, sorted.
        self.table: Layered | Excerpt = Layered(Table())
        self.size = 0  # Features that have a count.
        self.lessons = np.zeros((0, 2), np.int64)  # The counts of the marker, which is not in the table.
        self.totals = np.zeros((len(Field), 0, 2), np.int64)  # The table's sums, by field.
        # How many features have each plain count. Bernoulli sums over these, not over the vocabulary.
        self.histograms: list[Counter[int]] = []
        self._keeps_histograms = histograms

    @classmethod
    def over(cls, arrays: Arrays, *, histograms: bool) -> Self:
        """What `arrays` gave. The table's own are used where they lie, and are never written to."""
        counts = cls(histograms=histograms)
        counts.labels, counts.size = arrays["labels"].tolist(), arrays["size"].item()
        counts.lessons, counts.totals = arrays["lessons"].copy(), arrays["totals"].copy()
        counts.table = Layered(Table.over(arrays))
        counts.histograms = [
            _tally(column) if histograms else Counter() for column in arrays["counts"][:, :, PLAIN].T
        ]
        counts._note_taught()
        return counts

    def arrays(self) -> Arrays:
        return {
            "labels": np.array(self.labels, np.str_),
            "size": np.array([self.size]),
            "lessons": self.lessons,
            "totals": self.totals,
            **self.whole_table.merged().arrays(),
        }

    def copy(self) -> Self:
        return self._with(self.whole_table.copy())

    def excerpt(self, features: Features, guard: RLock) -> Self:
        """A copy that holds only the rows that it is asked for, beginning with these. It reads ours under `guard`."""

        def fetch(features: Features) -> NDArray[np.int32]:
            with guard:
                return self.table.get(features)

        with guard:
            return self._with(Excerpt(fetch, len(self.labels), features))

    def _with(self, table: Layered | Excerpt) -> Self:
        twin = copy.copy(self)
        twin.table, twin.labels = table, [*self.labels]
        twin.lessons, twin.totals = self.lessons.copy(), self.totals.copy()
        twin.histograms = [one.copy() if self._keeps_histograms else one for one in self.histograms]
        return twin

    @property
    def whole_table(self) -> Layered:
        assert isinstance(self.table, Layered), "an excerpt has only some rows"
        return self.table

    def add(self, label: str, features: Features, counts: ArrayLike) -> None:
        column, features = self._column(label), np.asarray(features)
        change = np.empty((len(features), 2), np.int32)
        change[:] = counts
        if has_marker(features):
            self.lessons[column] += change[0]
            self._note_taught()
            features, change = features[1:], change[1:]
        if not len(features):
            return
        rows = self.table.add(column, features, change)

        fields, starts, _ = field_spans(features)
        self.totals[fields, column] += np.add.reduceat(change, starts, dtype=np.int64)
        if self._keeps_histograms:
            histogram = self.histograms[column]
            histogram.update(_tally(rows[:, column, PLAIN] + change[:, PLAIN]))
            histogram -= _tally(rows[:, column, PLAIN])
        self.size -= int(np.count_nonzero(alive(rows)))
        rows[:, column] += change
        self.size += int(np.count_nonzero(alive(rows)))

    def _note_taught(self) -> None:
        weights = zip(self.labels, self.lessons[:, PLAIN].tolist(), strict=True)
        self.taught = sorted(label for label, weight in weights if weight > 0)

    def sides(self, spam_classes: frozenset[str]) -> int:
        """How many of ham and spam have lessons."""
        return len({label in spam_classes for label in self.taught})

    def columns(self) -> dict[str, sparse.Column]:
        columns = {}
        for column, label in enumerate(self.labels):
            features, counts = self.whole_table.column(column)
            if self.lessons[column].any():
                features = np.insert(features, 0, EVERY_MESSAGE)
                counts = np.insert(counts, 0, self.lessons[column], axis=0)
            if len(features):
                columns[label] = features, counts
        return columns

    def _column(self, label: str) -> int:
        if label not in self.labels:
            self.labels.append(label)
            self.table.add_column()
            self.lessons = np.pad(self.lessons, ((0, 1), (0, 0)))
            self.totals = np.pad(self.totals, ((0, 0), (0, 1), (0, 0)))
            self.histograms.append(Counter())
        return self.labels.index(label)


def has_marker(features: Features) -> bool:
    return len(features) > 0 and features.item(0) == EVERY_MESSAGE


def unmarked(features: Features) -> Features:
    return np.asarray(features)[1:] if has_marker(features) else features


def field_spans(features: Features) -> tuple[list[int], list[int], list[int]]:
    """The fields that these features are in, where each starts, and how many features it has."""
    fields, starts, sizes, end = [], [], [], 0
    for field, following in enumerate([*features.searchsorted(_LATER_FIELDS).tolist(), len(features)]):
        if following > end:
            fields.append(field)
            starts.append(end)
            sizes.append(following - end)
            end = following
    return fields, starts, sizes


def _tally(counts: NDArray[np.int32]) -> Counter[int]:
    values, times = np.unique(counts[counts != 0], return_counts=True)
    return Counter(dict(zip(values.tolist(), times.tolist(), strict=True)))
