import numpy as np
import pytest
from sklearn.metrics import auc, roc_auc_score

from filterd.evaluation.roc import Roc


@pytest.mark.parametrize("seed", range(10))
def test_area_and_curve_agree_with_scikit_learn_even_with_ties(seed):
    chance = np.random.default_rng(seed)
    ham, spam = chance.normal(-1, 2, 90).round(), chance.normal(2, 2, 40).round()
    expected = 1 - roc_auc_score([0] * 90 + [1] * 40, [*ham, *spam])
    roc = Roc(ham, spam)
    assert roc.area().percent == pytest.approx(100 * expected)
    assert auc(*roc.curve()) == pytest.approx(expected)


def test_the_interval_holds_the_truth_about_95_times_in_100():
    chance = np.random.default_rng(0)
    truth = 7.865  # Two unit normals, 2 apart: 100 * Phi(-2 / sqrt(2)).
    areas = [Roc(chance.normal(0, 1, 300), chance.normal(2, 1, 150)).area() for _ in range(1000)]
    assert 925 <= sum(area.low < truth < area.high for area in areas) <= 975


@pytest.mark.parametrize(("ham", "spam"), [([-2, -1], [1, 2]), ([1, 2], [-2, -1]), ([0], [-1, 1])])
def test_no_interval_is_claimed_without_evidence(ham, spam):
    assert Roc(ham, spam).area().low is None


def test_spam_missed_for_a_given_loss_of_ham():
    assert Roc(range(1000), [5, 998, 998.5, 2000]).spam_missed(one_ham_in=1000) == 0.5
