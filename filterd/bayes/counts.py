"""The model's whole state: the table of counts, and the sums over it that scoring needs."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.bayes.table import Table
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
        self.table = Table()
        self.lessons = np.zeros((0, 2), np.int64)  # The counts of the marker, which is not in the table.
        self.totals = np.zeros((len(Field), 0, 2), np.int64)  # The table's sums, by field.
        # How many features have each plain count. Bernoulli sums over these, not over the vocabulary.
        self.histograms: list[Counter[int]] = []
        self._keeps_histograms = histograms

    def add(self, label: str, features: Features, counts: ArrayLike) -> None:
        column = self._column(label)
        change = np.empty((len(features), 2), np.int32)
        change[:] = counts
        if has_marker(features):
            self.lessons[column] += change[0]
            weights = zip(self.labels, self.lessons[:, PLAIN].tolist(), strict=True)
            self.taught = sorted(label for label, weight in weights if weight > 0)
            features, change = features[1:], change[1:]
        if not len(features):
            return
        before = self.table.add(column, features, change)

        fields, starts, _ = field_spans(features)
        self.totals[fields, column] += np.add.reduceat(change, starts, dtype=np.int64)
        if self._keeps_histograms:
            histogram = self.histograms[column]
            histogram.update(_tally(before[:, PLAIN] + change[:, PLAIN]))
            histogram -= _tally(before[:, PLAIN])

    def sides(self, spam_classes: frozenset[str]) -> int:
        """How many of ham and spam have lessons."""
        return len({label in spam_classes for label in self.taught})

    def columns(self) -> dict[str, tuple[Features, NDArray[np.int32]]]:
        columns = {}
        for column, label in enumerate(self.labels):
            features, counts = self.table.column(column)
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
