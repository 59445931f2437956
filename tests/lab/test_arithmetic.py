"""What the lab works out itself, against the definitions."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics import mutual_info_score

from filterd.config import Config
from filterd.lab.matrix import Occurrences, matrix, sample
from filterd.lab.semi_naive import Aode, Spode, Tan, information
from tests.support import mail, tokens

WORDS = 4
EVERY_MESSAGE = np.array(list(itertools.product((0.0, 1.0), repeat=WORDS)))


@pytest.fixture(params=range(8))
def data(request):
    chance = np.random.default_rng(request.param)
    classes = np.arange(40) % (2 + request.param % 2)
    return (chance.random((40, WORDS)) < chance.random((3, WORDS))[classes]).astype(float), classes


def joint(present, classes, message, label, parents):
    """P(class, message), one word at a time. The root's parent is negative."""
    own = present[classes == label]
    chance = len(own) / len(present)
    for word, parent in enumerate(parents):
        like = own if parent < 0 else own[own[:, parent] == message[parent]]
        chance *= ((like[:, word] == message[word]).sum() + 1) / (len(like) + 2)
    return chance


def star(root):
    return [-1 if word == root else root for word in range(WORDS)]


def test_information_is_scikit_learns(data):
    present, classes = data
    expected = [mutual_info_score(word, classes) for word in present.T.astype(int)]
    assert information(csr_matrix(present), classes) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("kind", [Spode, Aode, Tan])
def test_each_model_follows_its_definition_and_sums_to_one(data, kind):
    model = kind().fit(*data)
    if kind is Tan:
        shapes = [model.parents_]
    else:
        shapes = [star(root) for root in (range(WORDS) if kind is Aode else [information(*data).argmax()])]
    expected = [
        [np.mean([joint(*data, message, label, shape) for shape in shapes]) for label in model.classes_]
        for message in EVERY_MESSAGE
    ]
    found = np.exp(model.predict_joint_log_proba(EVERY_MESSAGE))
    assert found == pytest.approx(np.array(expected))
    assert found.sum() == pytest.approx(1)


def test_no_tree_has_more_information_than_tans(data):
    present, classes = data
    shared = {
        pair: sum(
            (classes == c).sum() * mutual_info_score(*present[classes == c][:, pair].T.astype(int))
            for c in set(classes)
        )
        for pair in itertools.combinations(range(WORDS), 2)
    }
    # Three edges that touch all four words are a tree.
    trees = [edges for edges in itertools.combinations(shared, 3) if len({*sum(edges, ())}) == WORDS]
    ours = [tuple(sorted(edge)) for edge in enumerate(Tan().fit(*data).parents_) if edge[1] >= 0]
    assert sum(map(shared.get, ours)) == pytest.approx(max(sum(map(shared.get, tree)) for tree in trees))


def test_the_matrix_has_the_filters_features_with_their_repeats():
    raws = [mail.spam(1), "Subject: 发票\n\nplease buy buy buy".encode()]
    counts, vocabulary = matrix([Occurrences(Config())(raw) for raw in raws])
    tokenizer = Config().tokenizer()
    for row, raw in zip(counts, raws, strict=True):
        assert vocabulary[row.indices].tolist() == tokenizer.features(raw)[1:].tolist()
    names = tokens.names(raws[1])
    assert dict(zip(map(names.get, vocabulary[row.indices]), row.data, strict=True))["text:buy"] == 3


@pytest.mark.parametrize("seed", range(10))
def test_a_sample_keeps_every_class_and_its_share(seed):
    labels = np.random.default_rng(seed).choice(list("abc"), 500, p=[0.8, 0.19, 0.01]).tolist()
    chosen = sample(labels, 50, seed).tolist()
    assert chosen == sorted(set(chosen))
    for label, size in Counter(labels).items():
        assert 1 <= sum(labels[at] == label for at in chosen) <= max(2, math.ceil(size / 10))
    assert sample(labels, 500, seed).tolist() == list(range(500))
