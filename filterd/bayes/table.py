"""An exact sparse map from features to rows of counts, looked up a whole message at a time."""

import copy
import random
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import Features

Rows = NDArray[np.int32]
Arrays = Mapping[str, NDArray[Any]]

SLOTS_PER_ROW = 2.5  # Cuckoo hashing with two choices fails at 2.
MIN_ROWS = 1024
MAX_EVICTIONS = 200


class Table:
    """`counts[row, column]` is a (plain, hard) pair. Row 0 stays zero, and stands for any unknown feature.

    A cuckoo index finds the rows: a feature sits in one of two slots, so a look-up needs no loop.
    No feature here is 0, which is the key of a row that is not in use.
    """

    def __init__(self, columns: int = 0) -> None:
        self.counts = np.zeros((1, columns, 2), np.int32)
        self._keys = np.zeros(1, np.uint32)
        self._used = 1
        self._rebuild(0)

    @classmethod
    def over(cls, arrays: Arrays) -> Self:
        """What `arrays` gave, used where it lies. It can be read and copied."""
        table = cls.__new__(cls)
        table._keys, table.counts, table._used = arrays["keys"], arrays["counts"], len(arrays["keys"])
        table._use(arrays["index"], arrays["multipliers"])
        return table

    def arrays(self) -> Arrays:
        return {
            "keys": self._keys[: self._used],
            "counts": self.counts[: self._used],
            "index": self._index,
            "multipliers": self._multipliers,
        }

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._index = self._index.copy()
        twin._hold(self._keys[: self._used], self.counts[: self._used], len(self._index))
        return twin

    @property
    def is_empty(self) -> bool:
        return self._used == 1

    @property
    def room(self) -> int:
        """How many new features fit before the whole table must be built again."""
        return len(self._keys) - self._used

    def add_column(self) -> None:
        wider = np.zeros((len(self.counts), self.counts.shape[1] + 1, 2), np.int32)
        wider[: self._used, :-1] = self.counts[: self._used]
        self.counts = wider

    def get(self, features: Features) -> NDArray[np.int32]:
        """The features' counts, indexed by feature, column and plane."""
        return self.counts.take(self._find(features), axis=0)

    def add(self, column: int, features: Features, counts: NDArray[np.int32]) -> NDArray[np.int32]:
        """Add to one column, and return what `get` gave before."""
        rows = self._find(features)
        new = (rows == 0).nonzero()[0]
        if len(new) > self.room:
            self._rebuild(len(new))
            return self.add(column, features, counts)
        if len(new):
            rows[new] = self._append(features.take(new))
        return add_to_rows(self.counts, rows, column, counts)

    def column(self, column: int) -> tuple[Features, NDArray[np.int32]]:
        """The features that have a count in this column, in no order, and those counts."""
        rows = pairs(self.counts)[: self._used, column].nonzero()[0]
        return self._keys.take(rows), self.counts[rows, column]

    def drop_empty_rows(self) -> None:
        """Leave no trace of the features whose counts went back to zero."""
        rows = (alive(self.counts[: self._used]) == 0).nonzero()[0][1:]
        if 2 * len(rows) > self._used:
            self._rebuild(0)
            return
        slots = self._slots(self._keys.take(rows))
        self._index[slots[self._index.take(slots) == rows]] = 0
        self._keys[rows] = 0

    def _find(self, features: Features) -> Rows:
        rows = self._index.take(self._slots(features))
        rows *= self._keys.take(rows) == features
        found: Rows = rows[0] | rows[1]
        return found

    def _slots(self, features: Features) -> NDArray[np.uint32]:
        slots = self._hash(features)
        slots[1] ^= slots[0]
        return slots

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
            self._reindex(len(self._index))
        return rows

    def _place(self, rows: Rows) -> bool:
        """Each row takes a slot, and whichever row that leaves homeless goes to its other slot."""
        slots, steps = self._hash(self._keys.take(rows))
        slots ^= steps * (self._index.take(slots) != 0)  # Most then need evict nobody.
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
        kept = np.concatenate(([0], alive(self.counts[: self._used]).nonzero()[0]))
        slots = 2 ** int(max(MIN_ROWS, 1.2 * (len(kept) + extra)) * SLOTS_PER_ROW).bit_length()
        self._hold(self._keys.take(kept), self.counts.take(kept, axis=0), slots)
        self._reindex(slots)

    def _hold(self, keys: Features, counts: NDArray[np.int32], slots: int) -> None:
        room, self._used = int(slots / SLOTS_PER_ROW), len(keys)
        # Zeroed pages take no memory until they are written.
        self._keys, self.counts = np.zeros(room, np.uint32), np.zeros((room, *counts.shape[1:]), np.int32)
        self._keys[: self._used], self.counts[: self._used] = keys, counts

    def _reindex(self, slots: int) -> None:
        """Draw hash functions until every row has a slot. The first pair nearly always does."""
        chance = random.Random(self._used)
        while True:
            multipliers = np.array([[chance.getrandbits(32) | 1] for _ in range(2)], np.uint32)
            self._use(np.zeros(slots, np.int32), multipliers)
            if self._place(self._keys.nonzero()[0].astype(np.int32)):
                return

    def _use(self, index: Rows, multipliers: NDArray[np.uint32]) -> None:
        self._index, self._multipliers = index, multipliers
        self._shift = np.uint32(33 - len(index).bit_length())


def pairs(counts: NDArray[np.int32]) -> NDArray[np.int64]:
    """A view of each (plain, hard) pair as one number, which NumPy moves and tests much faster."""
    return counts.view(np.int64)[..., 0]


def alive(counts: NDArray[np.int32]) -> NDArray[np.int64]:
    """Not zero for each row that holds a count."""
    found = np.zeros(len(counts), np.int64)
    for column in pairs(counts).T:
        found |= column
    return found


def add_to_rows(
    table: NDArray[np.int32], rows: NDArray[Any], column: int, counts: NDArray[np.int32]
) -> NDArray[np.int32]:
    """Returns the whole rows as they were."""
    before = table.take(rows, axis=0)
    pairs(table)[:, column][rows] = pairs(before[:, column] + counts)
    return before
