"""The model that the rest of filterd talks to."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.bayes.counts import PLAIN, Counts, Floats
from filterd.bayes.personal import Personal
from filterd.bayes.settings import UNIT, Settings, Weights
from filterd.bayes.textbook import Textbook
from filterd.tokens.fields import FIELD_SHIFT, Features


class Model:
    """A function of the summed lessons and nothing else. Not thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._counts = Counts(histograms=settings.events == "bernoulli")

    def add(self, label: str, features: Features, counts: ArrayLike) -> None:
        self._counts.add(label, features, counts)

    def columns(self) -> dict[str, tuple[Features, NDArray[np.int32]]]:
        return self._counts.columns()

    @property
    def labels(self) -> list[str]:
        return sorted(label for label in self._counts.labels if self.lessons(label) > 0)

    @property
    def size(self) -> int:
        return self._counts.table.size

    @property
    def trained(self) -> bool:
        return len({label in self.settings.spam_classes for label in self.labels}) == 2

    def lessons(self, label: str) -> float:
        labels = self._counts.labels
        return int(self._counts.lessons[labels.index(label), PLAIN]) / UNIT if label in labels else 0.0

    def score(self, features: Features, personal: Personal | None = None) -> float:
        return float(self.explain(features, personal).sum())

    def explain(self, features: Features, personal: Personal | None = None) -> Floats:
        if not self.trained:
            return np.zeros(len(features))
        spam = np.array([label in self.settings.spam_classes for label in self._counts.labels])
        sides = np.array([~spam, spam], float)
        totals = sides @ self._counts.totals + 1
        fields = features >> FIELD_SHIFT
        floor = 0.1 * UNIT / totals.min(axis=1, keepdims=True)
        logs = np.log(sides @ self._counts.table.get(features) / totals[fields] + floor[fields])
        ratios = logs[:, 1] - logs[:, 0]
        shares: Floats = ratios / np.sqrt((ratios**2).sum(axis=0) + 10) @ np.array([0.3, 0.7])
        for label in personal.labels if personal else ():
            assert personal
            shares += self._sign(label) * personal.get(label, features) / UNIT / len(features)
        return shares

    def category(self, features: Features) -> str:
        posterior = self.log_probabilities(features)
        return max(posterior, key=posterior.__getitem__, default="ham")

    def log_probabilities(self, features: Features) -> dict[str, float]:
        textbook = Textbook(self._counts, self.settings)
        return dict(zip(textbook.labels, textbook.log_probabilities(features).tolist(), strict=True))

    def weigh(self, label: str, features: Features) -> Weights:
        if self.settings.training == "textbook":
            return Weights(UNIT, UNIT)
        margin = self._sign(label) * self.score(features)
        return Weights(UNIT, round(UNIT * min(1, max(0, 1 - margin / 7.5))))

    def personal_weight(self, label: str, features: Features, personal: Personal) -> int:
        return math.ceil(UNIT * max(1, 8 - self._sign(label) * self.score(features, personal)))

    def _sign(self, label: str) -> int:
        return 1 if label in self.settings.spam_classes else -1
