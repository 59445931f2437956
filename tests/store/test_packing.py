"""What is packed comes out as it went in."""

import random

import numpy as np
import pytest

from filterd.store import packing
from filterd.store.packing import Directory


@pytest.mark.parametrize("seed", range(20))
def test_arrays_and_directories_come_back(seed, monkeypatch):
    chance = random.Random(seed)
    if seed % 2:
        monkeypatch.setattr(packing, "_hash", len)  # Keys with one hash are told apart.
    entries = {
        "".join(chance.choices("ab\n\0é发\udc80", k=chance.randrange(6))): chance.randbytes(
            chance.randrange(20)
        )
        for _ in range(seed * 3)
    }
    arrays = {
        kind: np.arange(6 * chance.randrange(4), dtype=kind).reshape(-1, 3, 2)[:, ::2]
        for kind in ("u1", "i4", "i8")
    }
    data = b"".join(packing.pack({"seed": seed}, {**arrays, **Directory.arrays(entries, "some")}))

    about, found = packing.unpack(data)
    assert about == {"seed": seed} and all(array.flags.aligned for array in found.values())
    assert all(np.array_equal(found[name], array) for name, array in arrays.items())
    directory = Directory(found, "some")
    assert dict(directory) == entries and "c" not in directory
