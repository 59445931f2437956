"""The classifiers that filterd is compared with. Each takes a matrix of counts."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from filterd.lab.matrix import Floats, Matrix
from filterd.lab.semi_naive import Aode, Spode, Tan, information

WORDS = 1000  # For rivals that need a dense matrix,
PAIRED_WORDS = 300  # and for those that count every pair.
KERNEL_MESSAGES = 5000  # A kernel costs the square of this.
MANY_MESSAGES = 12_000
SCALED_ALPHA = 0.01  # Rows of length 1 would drown in Laplace's smoothing.
_BATCH = 1000


class Rival(NamedTuple):
    name: str
    estimator: Any
    most: int | None = None  # Messages that it can learn in good time.


def rivals(features: int, messages: int, seed: int) -> list[Rival]:
    """The sizes are those of the matrix to be learned."""

    def weighted(estimator: Any) -> Any:
        return make_pipeline(TfidfTransformer(sublinear_tf=True), estimator)

    def informative(words: int, estimator: Any) -> Any:
        dense = FunctionTransformer(lambda rows: rows.toarray())
        return make_pipeline(Binarizer(), SelectKBest(information, k=min(words, features)), dense, estimator)

    def tree(criterion: str) -> Any:
        return informative(
            WORDS, DecisionTreeClassifier(criterion=criterion, min_samples_leaf=2, random_state=seed)
        )

    frequencies = make_pipeline(TfidfTransformer(use_idf=False), MultinomialNB(alpha=SCALED_ALPHA))
    # As functions the kernels are one sparse product, many times faster than libsvm's own.
    polynomial, radial = partial(polynomial_kernel, degree=2, gamma=1), partial(rbf_kernel, gamma=0.5)
    neighbours = KNeighborsClassifier(min(5, messages), weights="distance", metric="cosine")
    return [
        Rival("Multinomial NB, counts", make_pipeline(MultinomialNB())),
        Rival("Multinomial NB, term frequency", frequencies),
        Rival("Multinomial NB, TF-IDF", weighted(MultinomialNB(alpha=SCALED_ALPHA))),
        Rival("Bernoulli NB", make_pipeline(BernoulliNB())),
        Rival("Gaussian NB", informative(WORDS, GaussianNB(var_smoothing=0.01))),
        Rival("SPODE", informative(PAIRED_WORDS, Spode())),
        Rival("AODE", informative(PAIRED_WORDS, Aode())),
        Rival("TAN", informative(PAIRED_WORDS, Tan())),
        Rival("Linear SVM", weighted(LinearSVC(random_state=seed))),
        Rival("Polynomial SVM", weighted(SVC(kernel=polynomial, C=10)), KERNEL_MESSAGES),
        Rival("RBF SVM", weighted(SVC(kernel=radial, C=10)), KERNEL_MESSAGES),
        Rival("Logistic regression", weighted(LogisticRegression(C=100, solver="newton-cg")), MANY_MESSAGES),
        Rival("k nearest neighbours", weighted(neighbours), MANY_MESSAGES),
        Rival("Decision tree, Gini", tree("gini"), MANY_MESSAGES),
        Rival("Decision tree, entropy", tree("entropy"), MANY_MESSAGES),
    ]


def class_scores(estimator: Any, rows: Matrix) -> Floats:
    """By message and class. Probabilities come last, since they round to 0 and 1 and then tie."""
    steps, last = estimator[:-1], estimator[-1]
    methods = ("predict_joint_log_proba", "decision_function", "predict_proba")
    method = next(getattr(last, name) for name in methods if hasattr(last, name))
    batches = (rows[at : at + _BATCH] for at in range(0, rows.shape[0], _BATCH))
    scores = np.concatenate([method(steps.transform(batch) if len(steps) else batch) for batch in batches])
    return scores if scores.ndim == 2 else np.column_stack([-scores, scores])
