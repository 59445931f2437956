import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from filterd.bayes import UNIT, Model, Settings

REFERENCES = {"multinomial": MultinomialNB, "bernoulli": BernoulliNB}


@pytest.mark.parametrize("alpha", [None, 0.1])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("events", REFERENCES)
def test_the_posterior_is_scikit_learns(events, classes, alpha):
    chance = np.random.default_rng(classes)
    names = np.array(["ham", "spam", "news", "phish", "social"][:classes])
    vocabulary = np.unique(chance.integers(1, 2**32, 600, dtype=np.uint32))
    kinds = chance.integers(classes, size=140)
    present = chance.random((140, len(vocabulary))) < (chance.random((classes, len(vocabulary))) ** 12)[kinds]
    labels, mail = names[kinds], [np.insert(vocabulary[row], 0, 0) for row in present]
    model = Model(Settings(events, "textbook", alpha))

    def check(kept):
        known = present[kept].any(axis=0)
        reference = REFERENCES[events](alpha=alpha or 1.0).fit(present[kept][:, known], labels[kept])
        for features, row in zip(mail[120:], reference.predict_log_proba(present[120:, known]), strict=True):
            expected = dict(zip(reference.classes_, row, strict=True))
            assert model.category(features) == reference.classes_[row.argmax()]
            odds = expected.pop("spam") - np.logaddexp.reduce(list(expected.values()))
            assert model.score(features) == pytest.approx(odds, abs=1e-9, rel=0)

    for number in range(120):
        model.add(labels[number], mail[number], model.weigh(labels[number], mail[number]))
    check(np.arange(120))

    for number in range(20):
        model.add(labels[number], mail[number], (-UNIT, -UNIT))
        labels[number] = names[(kinds[number] + 1) % classes]
        model.add(labels[number], mail[number], (UNIT, UNIT))
    check(np.arange(120))

    # With five classes, one of them goes altogether.
    gone = (np.arange(120) % 3 == 0) | (labels[:120] == "social")
    for number in gone.nonzero()[0]:
        model.add(labels[number], mail[number], (-UNIT, -UNIT))
    check((~gone).nonzero()[0])


def test_the_case_in_the_docstring():
    buy, now, call = 1, 2, 3
    model = Model(Settings(training="textbook"))
    model.add("spam", np.array([0, buy, now], np.uint32), (UNIT, UNIT))
    model.add("ham", np.array([0, now, call], np.uint32), (UNIT, UNIT))
    assert np.exp(model.score(np.array([0, buy], np.uint32))) == pytest.approx((2 / 3) / (1 / 3))
