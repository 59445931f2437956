"""Naive Bayes as the books give it, on the plain counts of the labels that have lessons."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from filterd.bayes.counts import PLAIN, Counts, Floats, Scored
from filterd.bayes.settings import UNIT, Settings
from filterd.tokens.fields import Features

LAPLACE = 1.0


class Textbook:
    """A view of the counts: make a new one when they change. Features come without the marker.

    Taught spam {buy, now} and ham {call, now} with alpha 1, the multinomial model has
    P(buy | spam) = (1 + 1) / (2 + 3) and P(buy | ham) = (0 + 1) / (2 + 3), so P(spam | buy) = 2/3.
    """

    def __init__(self, counts: Counts, settings: Settings) -> None:
        self._table, self._size = counts.table, counts.size
        self._alpha = alpha = LAPLACE if settings.alpha is None else settings.alpha
        self._bernoulli = settings.events == "bernoulli"
        self.labels = counts.taught
        self._columns = [counts.labels.index(label) for label in self.labels]
        self._spam = np.array([label in settings.spam_classes for label in self.labels])
        self._lessons = counts.lessons[self._columns, PLAIN] / UNIT
        self._mass = counts.totals[:, self._columns, PLAIN].sum(axis=0) / UNIT + alpha * self._size
        self._base = np.log(self._lessons / self._lessons.sum())
        if self._bernoulli:
            self._base += [
                self._all_absent(counts.histograms[column], lessons)
                for column, lessons in zip(self._columns, self._lessons, strict=True)
            ]

    def likelihoods(self, features: Features) -> Floats:
        """The log of the posterior of each of `labels`."""
        return self._posterior(self._terms(features))

    def judge(self, messages: Sequence[Features]) -> list[Scored]:
        return [*map(self._judge, messages)]

    def _judge(self, features: Features) -> Scored:
        """The log-odds of spam, and what each feature says for the likeliest class of each side."""
        posterior = self._posterior(terms := self._terms(features))
        sides = [np.where(side, posterior, -np.inf) for side in (self._spam, ~self._spam)]
        spam, ham = map(np.logaddexp.reduce, sides)
        return float(spam - ham), lambda: terms[:, sides[0].argmax()] - terms[:, sides[1].argmax()]

    def _posterior(self, terms: Floats) -> Floats:
        joint: Floats = terms.sum(axis=0) + self._base
        return joint - float(np.logaddexp.reduce(joint))

    def _terms(self, features: Features) -> Floats:
        """What each feature adds to each label's log-likelihood. One that no label has seen adds nothing."""
        counts = self._table.get(features)[:, :, PLAIN]
        known = counts.any(axis=1)
        seen = counts[known][:, self._columns] / UNIT
        # Bernoulli starts from "every word absent", so a present word also takes its absence back.
        against = np.maximum(self._lessons - seen, 0) + self._alpha if self._bernoulli else self._mass
        terms = np.zeros((len(features), len(self.labels)))
        terms[known] = np.log((seen + self._alpha) / against)
        return terms

    def _all_absent(self, histogram: Counter[int], lessons: float) -> float:
        """The log-likelihood of a message that has none of the known features."""
        seen = np.array([0, *histogram]) / UNIT
        times = np.array([self._size - histogram.total(), *histogram.values()])
        absent = (np.maximum(lessons - seen, 0) + self._alpha) / (lessons + 2 * self._alpha)
        return float(times @ np.log(absent))
