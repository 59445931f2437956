"""Sparse columns: sorted features, each with a row of counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.tokens.fields import Features

Column = tuple[Features, NDArray[np.int32]]


def of_lessons(features: Sequence[Features], rows: ArrayLike) -> Column:
    """The sum of lessons, each of which adds its one row to all its features."""
    repeated = np.array(rows, np.int32).repeat([len(own) for own in features], axis=0)
    return summed(np.concatenate(features), repeated)


def summed(features: Features, counts: NDArray[np.int32]) -> Column:
    """Add up the rows of each feature, and drop those that come to nothing."""
    if not len(features):
        return features, counts
    # Sorting feature and row number as one integer is several times faster than argsort.
    packed = features.astype(np.uint64) << np.uint64(32) | np.arange(len(features), dtype=np.uint64)
    packed.sort()
    features = (packed >> np.uint64(32)).astype(np.uint32)
    last = np.flatnonzero(np.append(features[1:] != features[:-1], True))
    # Differences of a running sum are right even where the sum wraps around.
    running = counts.take(packed.astype(np.uint32), axis=0).cumsum(axis=0, dtype=np.int32).take(last, axis=0)
    sums = np.diff(running, axis=0, prepend=np.zeros_like(running[:1]))
    kept = np.flatnonzero(np.bitwise_or.reduce([*sums.T]))
    return features[last[kept]], sums.take(kept, axis=0)


def rows_of(column: Column, features: Features) -> NDArray[np.int32]:
    """Zeros for a feature that the column lacks. It must not be empty."""
    keys, counts = column
    places = keys.searchsorted(features)
    rows = counts.take(places, axis=0, mode="clip")
    rows[keys.take(places, mode="clip") != features] = 0
    return rows


def with_lesson(column: Column, features: Features, row: NDArray[np.int32]) -> Column:
    """Add one row to these features, without sorting the column again. Its arrays may be reused."""
    keys, counts = column
    places = keys.searchsorted(features)
    known = keys.take(places, mode="clip") == features
    counts[touched := places[known]] += row
    whole = counts.view(f"V{row.nbytes}")[:, 0]  # Rows as single items move much faster.
    if len(emptied := touched[~counts[touched].any(axis=1)]):
        keys, whole = np.delete(keys, emptied), np.delete(whole, emptied)
    if len(new := features[~known]):
        places = keys.searchsorted(new)
        keys, whole = np.insert(keys, places, new), np.insert(whole, places, row.view(whole.dtype))
    return keys, whole.view(np.int32).reshape(-1, len(row))
