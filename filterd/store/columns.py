"""Sparse count columns, one per class: how they add up, and their bytes in the store."""

import json
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from filterd.bayes import sparse
from filterd.store.lesson import Step

Columns = dict[str, sparse.Column]  # Each row is a plain and a hard count.


def of_steps(steps: Iterable[Step]) -> Columns:
    by_label: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        if step.lesson.now.plain:
            by_label[step.lesson.now.label].append(step)
    columns = {}
    for label, own in by_label.items():
        rows = [(sign * lesson.now.plain, sign * lesson.now.hard) for sign, lesson in own]
        columns[label] = sparse.of_lessons([lesson.features for _, lesson in own], rows)
    return columns


def total(parts: Iterable[Columns]) -> Columns:
    by_label: dict[str, list[sparse.Column]] = defaultdict(list)
    for part in parts:
        for label, column in part.items():
            by_label[label].append(column)
    merged = {
        label: sparse.summed(np.concatenate([f for f, _ in own]), np.concatenate([c for _, c in own]))
        for label, own in by_label.items()
    }
    return {label: column for label, column in merged.items() if len(column[0])}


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
