"""An exact sparse map from features to rows of counts, looked up a whole message at a time."""

import random

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import Features

Rows = NDArray[np.int32]

SLOTS_PER_ROW = 2.5  # Cuckoo hashing with two choices fails at 2.
MIN_ROWS = 1024
MAX_EVICTIONS = 200


class Table:
    """`counts[row, column]` is a (plain, hard) pair. Row 0 stays zero, and stands for any unknown feature.

    A cuckoo index finds the rows: a feature sits in one of two slots, so a look-up needs no loop.
    """

    def __init__(self) -> None:
        self.size = 0  # Rows that hold a count.
        self.counts = np.zeros((1, 0, 2), np.int32)
        self._keys = np.zeros(1, np.uint32)
        self._used = 1
        self._random = random.Random(0)
        self._rebuild(0)

    def add_column(self) -> None:
        wider = np.zeros((len(self.counts), self.counts.shape[1] + 1, 2), np.int32)
        wider[: self._used, :-1] = self.counts[: self._used]
        self.counts = wider

    def get(self, features: Features) -> NDArray[np.int32]:
        """The features' counts, indexed by feature, column and plane."""
        return self.counts.take(self._find(features), axis=0)

    def add(self, column: int, features: Features, counts: NDArray[np.int32]) -> NDArray[np.int32]:
        """Add to one column, and return what it held before."""
        rows = self._find(features)
        new = (rows == 0).nonzero()[0]
        if self._used + len(new) > len(self._keys):
            self._rebuild(len(new))
            return self.add(column, features, counts)
        rows[new] = self._append(features[new])

        block = self.counts.take(rows, axis=0)
        before = block[:, column].copy()
        self.size -= int(np.count_nonzero(_alive(block)))
        _pairs(block)[:, column] = after = _pairs(before + counts)
        self.size += int(np.count_nonzero(_alive(block)))
        _pairs(self.counts)[:, column][rows] = after

        if self._used > 2 * self.size + MIN_ROWS:
            self._rebuild(0)
        return before

    def column(self, column: int) -> tuple[Features, NDArray[np.int32]]:
        """The features that have a count in this column, in order, and those counts."""
        rows = _pairs(self.counts)[: self._used, column].nonzero()[0]
        rows = rows[self._keys[rows].argsort()]
        return self._keys[rows], self.counts[rows, column]

    def _find(self, features: Features) -> Rows:
        slots = self._hash(features)
        slots[1] ^= slots[0]
        rows = self._index.take(slots)
        rows *= self._keys.take(rows) == features
        found: Rows = rows[0] | rows[1]
        return found

    def _hash(self, features: Features) -> NDArray[np.uint32]:
        """Each feature's first slot, and the step that leads from either of its slots to the other."""
        hashes = self._multipliers * features
        hashes >>= self._shift
        return hashes

    def _append(self, features: Features) -> Rows:
        rows = np.arange(self._used, self._used + len(features), dtype=np.int32)
        self._keys[self._used : self._used + len(features)] = features
        self._used += len(features)
        if not self._place(rows):
            self._reindex()
        return rows

    def _place(self, rows: Rows) -> bool:
        """Each row takes a slot, and whichever row that leaves homeless goes to its other slot."""
        slots = self._hash(self._keys.take(rows))[0]
        for _ in range(MAX_EVICTIONS):
            evicted = self._index.take(slots)
            self._index.put(slots, rows)
            rows = np.where(self._index.take(slots) == rows, evicted, rows)
            homeless = rows.nonzero()[0]
            if not len(homeless):
                return True
            rows = rows.take(homeless)
            slots = slots.take(homeless) ^ self._hash(self._keys.take(rows))[1]
        return False

    def _rebuild(self, extra: int) -> None:
        """Drop the rows that went back to zero, and leave room for `extra` rows and for growth."""
        kept = np.concatenate(([0], _alive(self.counts[: self._used]).nonzero()[0]))
        self._used = len(kept)
        self._bits = int(max(MIN_ROWS, 1.2 * (self._used + extra)) * SLOTS_PER_ROW).bit_length()
        room = int(2**self._bits / SLOTS_PER_ROW)
        # Zeroed pages take no memory until they are written.
        keys, counts = np.zeros(room, np.uint32), np.zeros((room, *self.counts.shape[1:]), np.int32)
        keys[: self._used] = self._keys.take(kept)
        counts[: self._used] = self.counts.take(kept, axis=0)
        self._keys, self.counts = keys, counts
        self._reindex()

    def _reindex(self) -> None:
        """Draw hash functions until every row has a slot. The first pair nearly always does."""
        self._shift = np.uint32(32 - self._bits)
        while True:
            self._multipliers = np.array([[self._random.getrandbits(32) | 1] for _ in range(2)], np.uint32)
            self._index: Rows = np.zeros(2**self._bits, np.int32)
            if self._place(np.arange(1, self._used, dtype=np.int32)):
                return


def _pairs(counts: NDArray[np.int32]) -> NDArray[np.int64]:
    """A view of each (plain, hard) pair as one number, which NumPy moves and tests much faster."""
    return counts.view(np.int64)[..., 0]


def _alive(counts: NDArray[np.int32]) -> NDArray[np.bool_]:
    alive = np.zeros(len(counts), np.bool_)
    for column in _pairs(counts).T:
        alive |= column != 0
    return alive
