"""Sparse count columns, one per class: how they add up, and their bytes in the store."""

import json
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from filterd.store.lesson import Features, Step

Column = tuple[Features, NDArray[np.int32]]  # sorted features, and a (plain, hard) row for each
Columns = dict[str, Column]


def of_steps(steps: Iterable[Step]) -> Columns:
    by_label: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        by_label[step.lesson.now.label].append(step)
    columns = {}
    for label, own in by_label.items():
        features = [lesson.features for _, lesson in own]
        weights = np.array(
            [(sign * lesson.now.plain, sign * lesson.now.hard) for sign, lesson in own], np.int32
        )
        columns[label] = _merged(np.concatenate(features), weights.repeat([len(f) for f in features], axis=0))
    return columns


def total(parts: Iterable[Columns]) -> Columns:
    by_label: dict[str, list[Column]] = defaultdict(list)
    for part in parts:
        for label, column in part.items():
            by_label[label].append(column)
    merged = {
        label: _merged(np.concatenate([f for f, _ in own]), np.concatenate([c for _, c in own]))
        for label, own in by_label.items()
    }
    return {label: column for label, column in merged.items() if len(column[0])}


def _merged(features: Features, counts: NDArray[np.int32]) -> Column:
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
    sums = np.diff(running, axis=0, prepend=np.zeros((1, 2), np.int32))
    kept = np.flatnonzero(sums[:, 0] | sums[:, 1])
    return features[last[kept]], sums.take(kept, axis=0)


def split(columns: Columns, shards: int) -> list[Columns]:
    parts: list[Columns] = [{} for _ in range(shards)]
    for label, (features, counts) in columns.items():
        shard = (features % shards).astype(np.uint8)
        order = shard.argsort(kind="stable")
        for part, rows in zip(
            parts, np.split(order, np.bincount(shard, minlength=shards).cumsum()), strict=False
        ):
            part[label] = features[rows], counts.take(rows, axis=0)
    return parts


def equal(one: Columns, other: Columns) -> bool:
    return not total([one, {label: (features, -counts) for label, (features, counts) in other.items()}])


def encode(columns: Columns) -> bytes:
    sizes = json.dumps({label: len(features) for label, (features, _) in columns.items()})
    arrays = (f.astype("<u4").tobytes() + c.astype("<i4").tobytes() for f, c in columns.values())
    return b"".join([sizes.encode(), b"\n", *arrays])


def decode(data: bytes) -> Columns:
    at, columns = data.index(b"\n") + 1, {}
    for label, rows in json.loads(data[:at]).items():
        counts = np.frombuffer(data, "<i4", 2 * rows, at + 4 * rows).reshape(rows, 2)
        columns[label] = np.frombuffer(data, "<u4", rows, at), counts
        at += 12 * rows
    return columns
