"""The model is the sum of its lessons."""

import random
import threading
from collections import Counter

import numpy as np
import pytest

from filterd.bayes import UNIT, Model, Personal, PersonalLesson, Settings, Weights
from filterd.bayes.table import Table

ALL_SETTINGS = [
    Settings(events, training)
    for events in ("multinomial", "bernoulli")
    for training in ("adaptive", "textbook")
]


def features_of(values):
    return np.array(sorted({0, *values}), np.uint32)


def contributions(model, features):
    return model.judge([(features, None)])[0].contributions()


def as_dict(model):
    return {
        (label, feature, plane): count
        for label, (features, counts) in model.columns().items()
        for feature, pair in zip(features.tolist(), counts.tolist(), strict=True)
        for plane, count in enumerate(pair)
        if count
    }


@pytest.mark.parametrize("settings", ALL_SETTINGS)
@pytest.mark.parametrize("seed", range(3))
def test_learning_and_forgetting_leave_the_sum_of_the_survivors(settings, seed):
    chance = random.Random(seed)
    vocabulary = [chance.getrandbits(32) for _ in range(8000)]
    model, lessons = Model(settings), []
    for _ in range(300):
        if lessons and chance.random() < 0.4:
            label, features, weights = lessons.pop(chance.randrange(len(lessons)))
            model.add(label, features, (-weights.plain, -weights.hard))
        else:
            label = chance.choice(["ham", "spam", "news"])
            features = features_of(chance.sample(vocabulary, chance.randrange(150)))
            lessons.append((label, features, weights := model.weigh(label, features)))
            model.add(label, features, weights)

    expected = Counter()
    for label, features, weights in lessons:
        for plane, weight in enumerate(weights):
            expected.update({(label, feature, plane): weight for feature in features.tolist()})
    assert as_dict(model) == dict(+expected)
    assert model.size == len({feature for _, feature, _ in expected} - {0})

    loaded = Model(settings)
    for label, column in reversed(model.columns().items()):
        loaded.add(label, *column)
    probe = features_of(chance.sample(vocabulary, 200))
    assert loaded.score(probe) == pytest.approx(model.score(probe), abs=1e-4)
    assert loaded.category(probe) == model.category(probe)
    assert contributions(model, probe).sum() == pytest.approx(model.score(probe), abs=1e-4)

    for label, features, weights in lessons:
        model.add(label, features, (-weights.plain, -weights.hard))
    assert (model.columns(), model.size, model.labels, model.score(probe)) == ({}, 0, [], 0)


@pytest.mark.parametrize("settings", ALL_SETTINGS)
@pytest.mark.parametrize("seed", range(2))
def test_layers_copies_and_excerpts_score_as_one_table_does(settings, seed):
    chance = random.Random(seed)
    vocabulary = [chance.getrandbits(32) for _ in range(5000)]
    plain, layered, lessons = Model(settings), Model(settings), []

    def message():
        return features_of(chance.sample(vocabulary, chance.randrange(1, 150)))

    for round_ in range(12):
        arrays = layered.arrays()
        for array in arrays.values():
            array.flags.writeable = round_ % 3 == 0
        below, before = Model(settings, arrays), as_dict(layered)
        layered = below.copy()
        excerpt = below.excerpt([message()], threading.RLock())
        for _ in range(20):
            if lessons and chance.random() < 0.4:
                label, features, weights = lessons.pop(chance.randrange(len(lessons)))
                weights = -weights.plain, -weights.hard
            else:
                label, features = chance.choice(["ham", "spam", f"class {round_ // 4}"]), message()
                lessons.append((label, features, weights := plain.weigh(label, features)))
            for model in plain, layered, excerpt:
                model.add(label, features, weights)
        probe = message()
        for model in layered, excerpt:
            assert (model.size, model.labels) == (plain.size, plain.labels)
            assert model.score(probe) == pytest.approx(plain.score(probe), abs=1e-6)
        assert as_dict(layered) == as_dict(plain) and as_dict(below) == before
        known = {feature for _, feature, _ in as_dict(plain)}
        assert set(layered.arrays()["keys"].tolist()) == known | {0}


@pytest.mark.parametrize("settings", ALL_SETTINGS)
def test_a_model_scores_once_it_has_both_sides(settings):
    model, probe = Model(settings), features_of([1, 2])
    assert model.category(probe) == "ham"
    model.add("spam", probe, model.weigh("spam", probe))
    assert (model.trained, model.score(probe), contributions(model, probe).any()) == (False, 0, False)
    model.add("ham", features_of([2, 3]), model.weigh("ham", features_of([2, 3])))
    assert model.trained
    assert model.score(probe) > 0 == model.score(features_of([]))
    assert model.labels == ["ham", "spam"]


@pytest.mark.parametrize("settings", ALL_SETTINGS)
def test_lessons_without_tokens_or_weight_do_no_harm(settings):
    model = Model(settings)
    for label in ("ham", "spam"):
        model.add(label, features_of([]), model.weigh(label, features_of([])))
        model.add(label, features_of([7]), (0, 0))
    assert (model.size, model.score(features_of([7]))) == (0, 0)


def test_forgotten_rows_do_not_pile_up():
    table = Table()
    table.add_column()
    for start in range(1, 200_000, 500):
        features = np.arange(start, start + 500, dtype=np.uint32)
        for sign in (1, -1):
            table.add(0, features, np.full((500, 2), sign, np.int32))
    assert len(table.counts) < 5000


@pytest.mark.parametrize("step", [1, 2**12, 21_473])
def test_regular_keys_are_all_found(step):
    table = Table()
    table.add_column()
    features = np.arange(1, 200_000, dtype=np.uint32) * np.uint32(step)
    counts = np.arange(1, 2 * len(features) + 1, dtype=np.int32).reshape(-1, 2)
    table.add(0, features[::2], counts[::2])
    found = table.get(features)[:, 0]
    assert np.array_equal(found[::2], counts[::2])
    assert not found[1::2].any()


def test_a_personal_table_is_the_sum_of_its_lessons():
    chance = random.Random(0)
    lessons = [
        PersonalLesson(
            chance.choice(["ham", "spam"]),
            features_of(chance.sample(range(300), 40)),
            UNIT * chance.randint(1, 9),
            chance.choice([Weights(0, 0), Weights(UNIT, chance.randint(0, UNIT))]),
        )
        for _ in range(30)
    ]
    stepwise, everything = Personal(), features_of(range(310))
    for lesson in lessons:
        stepwise.add(lesson)
    for lesson in lessons[10:]:
        stepwise.add(lesson, -1)
    bulk = Personal.of(lessons[:10])
    assert (stepwise.lessons, stepwise.nbytes) == (10, bulk.nbytes)
    for label in ("ham", "spam"):
        expected = sum(
            np.outer(np.isin(everything, own), [*private, weight])
            for name, own, weight, private in lessons[:10]
            if name == label
        )
        assert (
            stepwise.get(everything)[label].tolist()
            == bulk.get(everything)[label].tolist()
            == expected.tolist()
        )
    assert {k: v.tolist() for k, v in stepwise.private.items()} == {
        k: v.tolist() for k, v in bulk.private.items()
    }
