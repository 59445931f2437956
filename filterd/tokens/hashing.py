"""Hash many slices of one text at once, with no Python loop.

Stored lessons hold these hashes and no text, so nothing here may ever change.
"""

from functools import cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import FIELD_SHIFT

Hashes = NDArray[np.uint32]
Offsets = NDArray[np.intp]

_BASE = 0x9E3779B1
_PAIR = np.uint32(0x85EBCA6B)
_MIX = np.uint32(0xC2B2AE35)


class Slices:
    """A slice's hash is the sum of byte[i] * BASE^i modulo 2^32, taken from one running sum of the text."""

    def __init__(self, text: bytes) -> None:
        powers, self._inverses = _powers(max(14, len(text).bit_length()))
        self._sums = np.zeros(len(text) + 1, np.uint32)
        terms = self._sums[1:]
        terms[:] = np.frombuffer(text, np.uint8)
        terms *= powers[: len(text)]
        np.add.accumulate(terms, out=terms)

    def hash(self, starts: Offsets, ends: Offsets) -> Hashes:
        hashes = self._sums.take(ends)
        hashes -= self._sums.take(starts)
        hashes *= self._inverses.take(starts)
        return hashes


def pairs(hashes: Hashes) -> Hashes:
    """A hash of each item with the next."""
    return hashes[:-1] * _PAIR + hashes[1:]


@cache
def salt(name: str) -> int:
    """Added to a hash, it keeps the same word in two places, or under two rules, apart."""
    return crc32(name.encode())


def to_features(hashes: Hashes, fields: Hashes) -> Hashes:
    """Mix the hashes, so that every bit is uniform, and put the fields on top. Only their low bits count."""
    mixed = hashes >> np.uint32(16)
    mixed ^= hashes
    mixed *= _MIX
    mixed >>= 32 - FIELD_SHIFT
    mixed |= fields << FIELD_SHIFT
    return mixed


@cache
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    up, down = (
        np.full(1 << bits, base, np.uint32).cumprod(dtype=np.uint32)
        for base in (_BASE, pow(_BASE, -1, 1 << 32))
    )
    return up, down
