"""Arrays and dictionaries laid out in bytes, so that they can be used where they lie."""

import json
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from filterd.bayes.table import Arrays

Bytes = bytes | memoryview

ALIGNMENT = 8
_LENGTH_BYTES = 8


def pack(about: Any, arrays: Arrays) -> Iterator[Bytes]:
    """The length of some JSON, that JSON, and the arrays that it describes. `about` is anything that JSON can hold."""
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    text = json.dumps([about, layout]).encode()
    text += b" " * (-len(text) % ALIGNMENT)
    yield len(text).to_bytes(_LENGTH_BYTES, "little") + text
    for array in arrays.values():
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        yield bytes(-array.nbytes % ALIGNMENT)


def unpack(data: Bytes) -> tuple[Any, Arrays]:
    at = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    about, layout = json.loads(bytes(data[_LENGTH_BYTES:at]))
    arrays = {}
    for name, (kind, shape) in layout.items():
        arrays[name] = array = np.ndarray(shape, kind, data, at)
        at += array.nbytes + -array.nbytes % ALIGNMENT
    return about, arrays


class Directory(Mapping[str, memoryview]):
    """A dictionary of bytes that takes no time to open, however many entries it has."""

    def __init__(self, arrays: Arrays, name: str) -> None:
        self._hashes = arrays[f"{name} hashes"].data
        self._spans, self._data = arrays[f"{name} spans"], arrays[f"{name} data"].data

    @staticmethod
    def arrays(entries: Mapping[str, Bytes], name: str) -> Arrays:
        """Keys and values take turns, in the order of the keys' hashes."""
        keys = sorted(entries, key=_hash)
        pieces = [piece for key in keys for piece in (_encoded(key), entries[key])]
        sizes = np.array([*map(len, pieces)], np.int64)
        starts = np.array([0, *accumulate(sizes + -sizes % ALIGNMENT)], np.int64)
        data = np.zeros(starts[-1], np.uint8)
        for start, piece in zip(starts.tolist(), pieces, strict=False):
            data.data[start : start + len(piece)] = piece
        return {
            f"{name} hashes": np.array([*map(_hash, keys)], np.uint64),
            f"{name} spans": np.stack([starts[:-1], starts[:-1] + sizes], axis=1).reshape(-1, 4),
            f"{name} data": data,
        }

    def __len__(self) -> int:
        return len(self._hashes)

    def __iter__(self) -> Iterator[str]:
        for start, end, _, _ in self._spans.tolist():
            yield str(self._data[start:end], "utf-8", "surrogatepass")

    def __getitem__(self, key: str) -> memoryview:
        at = bisect_left(self._hashes, wanted := _hash(key))
        while at < len(self._hashes) and self._hashes[at] == wanted:
            key_start, key_end, start, end = self._spans[at].tolist()
            if self._data[key_start:key_end] == _encoded(key):
                return self._data[start:end]
            at += 1
        raise KeyError(key)


def _encoded(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


def _hash(key: str) -> int:
    return xxh3_64_intdigest(_encoded(key))
