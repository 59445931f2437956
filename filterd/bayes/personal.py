"""One user's own lessons."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import Features


class Personal:
    """For each label, sorted features and their summed weights: eight bytes a feature and no slack."""

    def __init__(self) -> None:
        self.lessons = 0
        self._columns: dict[str, tuple[Features, NDArray[np.int32]]] = {}

    @classmethod
    def of(cls, lessons: Iterable[tuple[str, Features, int]]) -> Self:
        """The sum of (label, features, weight) lessons, sorted once instead of once each."""
        by_label: dict[str, list[tuple[Features, int]]] = {}
        for label, features, weight in lessons:
            by_label.setdefault(label, []).append((features, weight))
        personal = cls()
        for label, group in by_label.items():
            personal._merge(label, group)
        return personal

    def add(self, label: str, features: Features, weight: int) -> None:
        """Add a lesson, or with a negative weight take it back."""
        self._merge(label, [(features, weight)])

    @property
    def labels(self) -> list[str]:
        return list(self._columns)

    @property
    def nbytes(self) -> int:
        return sum(keys.nbytes + weights.nbytes for keys, weights in self._columns.values())

    def get(self, label: str, features: Features) -> NDArray[np.int32]:
        """The weight of each feature under one of `labels`."""
        keys, weights = self._columns[label]
        places = keys.searchsorted(features)
        found: NDArray[np.bool_] = keys.take(places, mode="clip") == features
        return weights.take(places, mode="clip") * found

    def _merge(self, label: str, lessons: list[tuple[Features, int]]) -> None:
        self.lessons += sum((weight > 0) - (weight < 0) for _, weight in lessons)
        parts = [(features, np.full(len(features), weight, np.int32)) for features, weight in lessons]
        if label in self._columns:
            parts.append(self._columns.pop(label))
        keys, places = np.unique(np.concatenate([part[0] for part in parts]), return_inverse=True)
        sums = np.bincount(places, np.concatenate([part[1] for part in parts]))
        if (kept := sums != 0).any():
            self._columns[label] = keys[kept], sums[kept].astype(np.int32)
