"""Messages as the rows of a sparse matrix, which is what scikit-learn takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from filterd.config import Config
from filterd.tokens.fields import Features
from filterd.tokens.passages import Reader
from filterd.tokens.words import Sheet

Matrix = Any  # Neither SciPy nor scikit-learn has types.
Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


class Occurrences:
    """filterd's features with their repeats, which the filter drops and the textbook counts."""

    def __init__(self, config: Config) -> None:
        self._reader = Reader(config.words, config.stop_words)

    def __call__(self, raw: bytes) -> Features:
        return Sheet([self._reader.read(raw).fields]).features().astype(np.uint32)


def matrix(rows: Sequence[Features]) -> tuple[Matrix, Features]:
    """How often each row holds each feature, and the feature that each column stands for."""
    vocabulary, columns = np.unique(np.concatenate(rows), return_inverse=True)
    starts = np.cumsum([0, *map(len, rows)])
    counts = csr_matrix((np.ones(len(columns)), columns, starts), (len(rows), len(vocabulary)))
    counts.sum_duplicates()
    return counts, vocabulary


def sample(labels: Sequence[object], most: int, seed: int) -> Integers:
    """The places of about `most` of them, in order. Each label keeps its share, and at least two."""
    _, classes, sizes = np.unique(list(map(str, labels)), return_inverse=True, return_counts=True)
    chance = np.random.default_rng(seed)
    chosen = [
        chance.permutation(np.flatnonzero(classes == number))[: max(2, round(size * most / len(labels)))]
        for number, size in enumerate(sizes)
    ]
    return np.sort(np.concatenate(chosen))
