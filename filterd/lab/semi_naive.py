"""Bayes in which each word depends on the class and on one other word. scikit-learn has none.

Words are present or absent, classes are numbered from 0, and every table has Laplace smoothing.
"""

from typing import Self

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import logsumexp, rel_entr
from sklearn.base import BaseEstimator, ClassifierMixin

from filterd.lab.matrix import Floats, Integers, Matrix


def information(present: Matrix, classes: Integers) -> Floats:
    """Each word's mutual information with the class. scikit-learn's takes a Python call for each word."""
    members = np.eye(classes.max() + 1)[classes] / len(classes)
    prior, held = members.sum(axis=0), present.T @ members
    joint = np.stack([np.maximum(prior - held, 0), held])
    return np.asarray(rel_entr(joint, joint.sum(axis=2, keepdims=True) * prior).sum(axis=(0, 2)))


class _OneDependence(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Its tables are indexed by class, the parent's value, the child's value, the parent and the child."""

    def fit(self, present: Floats, classes: Integers) -> Self:
        self.classes_ = np.unique(classes)
        states = (_states(present[classes == label]) for label in self.classes_)
        pairs = np.array([[[parent.T @ child for child in own] for parent in own] for own in states])
        singles = pairs.sum(axis=2, keepdims=True)
        sizes = singles.sum(axis=1, keepdims=True)
        self._child = np.log((pairs + 1) / (singles + 2))
        self._parent = np.log((singles + 1) / (sizes + 2) * sizes / len(classes))[:, :, 0, :, 0]
        self._strongest = int(information(present, classes).argmax())
        self._choose_parents(pairs)
        return self

    def _choose_parents(self, pairs: Floats) -> None:
        self._child *= 1 - np.eye(pairs.shape[-1])  # No word is its own child.

    def _under_each_parent(self, present: Floats) -> Floats:
        """log P(class, words) by message, class and the word that is parent to all the others."""
        states = _states(present)
        joint = np.zeros((len(present), len(self.classes_), present.shape[1]))
        for label, value in np.ndindex(len(self.classes_), 2):
            children = sum(
                state @ table.T for state, table in zip(states, self._child[label, value], strict=True)
            )
            joint[:, label] += states[value] * (self._parent[label, value] + children)
        return joint


class Spode(_OneDependence):
    """The most informative word is the parent of all the others."""

    def predict_joint_log_proba(self, present: Floats) -> Floats:
        return self._under_each_parent(present)[:, :, self._strongest]


class Aode(_OneDependence):
    """The mean of the SPODEs of every word."""

    def predict_joint_log_proba(self, present: Floats) -> Floats:
        return np.asarray(logsumexp(self._under_each_parent(present), axis=2, b=1 / present.shape[1]))


class Tan(_OneDependence):
    """The parents form the tree that has the most mutual information, given the class."""

    def _choose_parents(self, pairs: Floats) -> None:
        sizes = pairs.sum(axis=(1, 2), keepdims=True)
        apart = pairs.sum(axis=1, keepdims=True) * pairs.sum(axis=2, keepdims=True) / sizes
        shared = rel_entr(pairs, apart).sum(axis=(0, 1, 2))
        tree = minimum_spanning_tree(np.triu(shared.max() + 1 - shared, 1))  # SciPy takes 0 for no edge.
        self.parents_ = breadth_first_order(tree, self._strongest, directed=False)[1]

    def predict_joint_log_proba(self, present: Floats) -> Floats:
        values, children = present.astype(int), np.flatnonzero(self.parents_ >= 0)
        parents = self.parents_[children]
        edges = self._child[:, values[:, parents], values[:, children], parents, children]
        return np.asarray(
            (self._parent[:, values[:, self._strongest], self._strongest] + edges.sum(axis=2)).T
        )


def _states(present: Floats) -> tuple[Floats, Floats]:
    return 1 - present, present
