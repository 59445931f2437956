"""Damaged input to every parser: an error that we explain, or none, but never a crash."""

import random

import pytest

from tests.support.parsers import PARSERS


def damaged(seed, rng):
    data = bytearray(seed)
    for _ in range(rng.randint(1, 4)):
        at, size = rng.randrange(len(data) + 1), rng.choice([0, 1, 1, 2, 9])
        data[at : at + size] = rng.choice(
            [rng.randbytes(size), data[at : at + size] * 50, b"", b"\r\n", b"9" * 30]
        )
    return bytes(data)


def crashes(name, inputs):
    found = []
    for data in inputs:
        try:
            PARSERS[name][0](data)
        except Exception as error:
            found.append((error, data))
    return found


@pytest.mark.parametrize("name", PARSERS)
def test_no_damage_crashes_a_parser(name):
    rng, seeds = random.Random(name), PARSERS[name][1]
    assert crashes(name, [*seeds, *(damaged(rng.choice(seeds), rng) for _ in range(400))]) == []
