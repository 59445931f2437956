"""The model that the rest of filterd talks to."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.bayes.adaptive import Adaptive
from filterd.bayes.counts import PLAIN, Counts, Floats, has_marker
from filterd.bayes.personal import Personal
from filterd.bayes.resemblance import Resemblance
from filterd.bayes.settings import UNIT, Settings, Weights
from filterd.bayes.textbook import Textbook
from filterd.tokens.fields import Features


class Model:
    """A function of the summed lessons and of nothing else, so any lesson can be undone. Not thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._counts = Counts(histograms=settings.events == "bernoulli")
        self._view: Adaptive | Textbook | None = None

    def add(self, label: str, features: Features, counts: ArrayLike) -> None:
        """Add one (plain, hard) pair to every feature, or an array with a pair for each. Negative unlearns."""
        self._counts.add(label, features, counts)
        self._view = None

    def columns(self) -> dict[str, tuple[Features, NDArray[np.int32]]]:
        """Every count that is not zero, in the form that `add` takes."""
        return self._counts.columns()

    @property
    def labels(self) -> list[str]:
        """Those that have lessons, sorted."""
        return list(self._counts.taught)

    @property
    def size(self) -> int:
        """The number of known features, without the marker."""
        return self._counts.table.size

    @property
    def trained(self) -> bool:
        """One lesson on each side is enough, as adaptive scores stay near 0 until there are more."""
        return self._counts.sides(self.settings.spam_classes) == 2

    def lessons(self, label: str) -> float:
        labels = self._counts.labels
        return int(self._counts.lessons[labels.index(label), PLAIN]) / UNIT if label in labels else 0.0

    def score(self, features: Features, personal: Personal | None = None) -> float:
        """Above 0 leans to spam. It is 0 when the model is untrained."""
        tokens = _unmarked(features)
        if not self.trained or not len(tokens):
            return 0.0
        score = self._scorer.score(tokens)
        if personal and personal.labels:
            score += float(self._resemblance(tokens, personal).pull(score).sum())
        return score

    def explain(self, features: Features, personal: Personal | None = None) -> Floats:
        """Each feature's share of the score. The marker has what no token does, such as a textbook prior."""
        shares, tokens = np.zeros(len(features)), _unmarked(features)
        if not self.trained or not len(tokens):
            return shares
        score = self._scorer.score(tokens)
        shares[-len(tokens) :] = self._scorer.shares(tokens)
        if has_marker(features) and self.settings.training == "textbook":
            shares[0] = score - shares.sum()
        if personal and personal.labels:
            shares[-len(tokens) :] += self._resemblance(tokens, personal).pull(score)
        return shares

    def category(self, features: Features) -> str:
        """The likeliest label, on either side."""
        return self._scorer.category(_unmarked(features)) if self._counts.taught else "ham"

    def log_probabilities(self, features: Features) -> dict[str, float]:
        """The textbook posterior, whatever the training."""
        if not self._counts.taught:
            return {}
        textbook = Textbook(self._counts, self.settings)
        posterior = textbook.log_probabilities(_unmarked(features))
        return dict(zip(textbook.labels, posterior.tolist(), strict=True))

    def weigh(self, label: str, features: Features) -> Weights:
        """What a new lesson should add."""
        tokens = _unmarked(features)
        if self.settings.training == "adaptive" and len(tokens):
            return Adaptive(self._counts, self.settings).weigh(label, tokens)
        return Weights(UNIT, UNIT)

    def personal_weight(self, label: str, features: Features, personal: Personal) -> int:
        """What a user's new lesson should add to their own table, so that the next copy obeys it."""
        tokens = _unmarked(features)
        if not len(tokens):
            return UNIT
        return self._resemblance(tokens, personal).weight_to_teach(self.settings.sign(label))

    @property
    def _scorer(self) -> Adaptive | Textbook:
        if self._view is None:
            kind = Adaptive if self.settings.training == "adaptive" else Textbook
            self._view = kind(self._counts, self.settings)
        return self._view

    def _resemblance(self, tokens: Features, personal: Personal) -> Resemblance:
        return Resemblance(tokens, personal, self._counts, self.settings)


def _unmarked(features: Features) -> Features:
    return features[1:] if has_marker(features) else features
