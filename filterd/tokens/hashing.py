"""Hash many slices of one text at once, with no Python loop.

Stored lessons hold these hashes and no text, so nothing here may ever change.
"""

from functools import cache, lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import FIELD_SHIFT

Hashes = NDArray[np.uint32]
Offsets = NDArray[np.intp]

_BASE = 0x9E3779B1
_USUAL_BITS = 19  # Powers for this many bits of length serve all but hostile mail.
# Constants are arrays, since NumPy would take as long to convert a number as to do the sum.
_PAIR, _MIX, _HALF, _FIELD_BITS = (
    np.array(number, np.uint32) for number in (0x85EBCA6B, 0xC2B2AE35, 16, 32 - FIELD_SHIFT)
)


class Slices:
    """A slice's hash is the sum of byte[i] * BASE^i modulo 2^32, taken from one running sum of the text."""

    __slots__ = "_inverses", "_sums"

    def __init__(self, *texts: bytes) -> None:
        """Of these texts, one after the other."""
        terms = np.frombuffer(b"".join((b"\0", *texts)), np.uint8).astype(np.uint32)
        powers, self._inverses = _powers(max(_USUAL_BITS, len(terms).bit_length()))
        terms *= powers[: len(terms)]
        self._sums = np.add.accumulate(terms, out=terms)

    def hash(self, starts: Offsets, ends: Offsets, origin: int = 0) -> Hashes:
        """The offsets are counted from `origin`."""
        sums = self._sums[origin:]
        hashes = sums.take(ends)
        hashes -= sums.take(starts)
        hashes *= self._inverses[origin:].take(starts)
        return hashes


def pairs(hashes: Hashes) -> Hashes:
    """A hash of each item with the next."""
    paired = hashes[:-1] * _PAIR
    paired += hashes[1:]
    return paired


@cache
def salt(name: str) -> int:
    """Added to a hash, it keeps the same word in two places, or under two rules, apart."""
    return crc32(name.encode())


def mixed(hashes: Hashes) -> Hashes:
    """With every bit uniform, and room on top for a field."""
    mixed = hashes >> _HALF
    mixed ^= hashes
    mixed *= _MIX
    mixed >>= _FIELD_BITS
    return mixed


def preload() -> None:
    _powers(_USUAL_BITS)


@lru_cache(maxsize=2)
def _powers(bits: int) -> tuple[Hashes, Hashes]:
    """BASE^i from i = 0, and BASE^-i from i = 1: a zero byte stands before the text."""
    powers = np.empty((2, 1 << bits), np.uint32)
    powers[0], powers[1], powers[0, 0] = _BASE, pow(_BASE, -1, 1 << 32), 1
    up, down = np.multiply.accumulate(powers, axis=1, out=powers)
    return up, down
