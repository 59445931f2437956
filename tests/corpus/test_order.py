import random

import pytest

from filterd.corpus import Item, by_date, interleave


def item(label, name="", time=None):
    return Item(str(name), label, bytes, time)


@pytest.mark.parametrize("seed", range(20))
def test_interleave_spreads_each_class_and_keeps_its_order(seed):
    chance = random.Random(seed)
    sizes = {"ham": chance.randint(1, 200), "spam": chance.randint(1, 200)}
    items = [item(label, n) for label, size in sizes.items() for n in range(size)]
    mixed = interleave(items)
    assert sorted(mixed, key=lambda one: one.label) == items
    for end in range(len(mixed)):
        assert abs(sum(one.label == "ham" for one in mixed[:end]) - end * sizes["ham"] / len(mixed)) <= 1


def test_by_date_puts_the_undated_last_and_mixes_ties():
    items = [item("ham", "a"), item("ham", "b", 9), *(item(label, label, 5) for label in "xxyy")]
    assert "".join(one.name for one in by_date(items)) == "xyxyba"
