"""Sparse columns: sorted features, each with a row of counts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.tokens.fields import Features

Column = tuple[Features, NDArray[np.int32]]


def of_lessons(features: Sequence[Features], rows: ArrayLike) -> Column:
    """The sum of lessons, each of which adds its one row to all its features."""
    if len(features) == 1:
        return np.asarray(features[0]), np.array(rows, np.int32).repeat(len(features[0]), axis=0)
    lesson_of = np.arange(len(features), dtype=np.uint32).repeat([len(own) for own in features])
    return _summed(np.concatenate(features), lesson_of, np.array(rows, np.int32))


def union(features: Sequence[Features]) -> Features:
    found = np.concatenate(features)
    found.sort()
    return found[np.append(True, found[1:] != found[:-1])] if len(found) else found


def summed(features: Features, counts: NDArray[np.int32]) -> Column:
    """Add up the rows of each feature, and drop those that come to nothing."""
    return _summed(features, np.arange(len(features), dtype=np.uint32), counts)


def _summed(features: Features, row_of: NDArray[np.uint32], rows: NDArray[np.int32]) -> Column:
    if not len(features):
        return features, rows[:0]
    # Sorting feature and row number as one integer is several times faster than argsort.
    pairs = np.stack([row_of, features], axis=1).astype("<u4", copy=False)
    pairs.view("<u8").sort(axis=0)
    row_of, features = pairs.T
    last = np.flatnonzero(np.append(features[1:] != features[:-1], True))
    # Differences of a running sum are right even where the sum wraps around.
    running = (np.ascontiguousarray(plane)[row_of].cumsum(dtype=np.int32)[last] for plane in rows.T)
    planes = [np.diff(plane, prepend=np.int32(0)) for plane in running]
    kept = np.flatnonzero(np.bitwise_or.reduce(planes))
    return features[last[kept]], np.stack([plane[kept] for plane in planes], axis=1)


def rows_of(column: Column, features: Features) -> NDArray[np.int32]:
    """Zeros for a feature that the column lacks. It must not be empty."""
    keys, counts = column
    places = keys.searchsorted(features)
    rows = counts.take(places, axis=0, mode="clip")
    rows[keys.take(places, mode="clip") != features] = 0
    return rows


def with_lesson(column: Column, features: Features, row: NDArray[np.int32]) -> Column:
    """A new column, with one row added to these features. It is not sorted again."""
    keys, counts = column[0], column[1].copy()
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
