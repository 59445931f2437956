"""The model that the rest of filterd talks to."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.bayes import calibration, portions
from filterd.bayes.adaptive import Adaptive
from filterd.bayes.counts import PLAIN, Counts, Floats, Scored, has_marker, unmarked
from filterd.bayes.personal import Personal
from filterd.bayes.resemblance import Resemblance
from filterd.bayes.settings import UNIT, Settings, Weights
from filterd.bayes.textbook import Textbook
from filterd.tokens.fields import Features


class Judgement(NamedTuple):
    score: float  # Above 0 leans to spam. It is 0 when the model is untrained.
    shared: float  # The same, without the user's own lessons.
    # Each feature's contribution to the score, as it was then. The marker has a textbook model's prior.
    # After the message's own features come those of its unseen text, if that decided the score.
    contributions: Callable[[], Floats]


class Model:
    """A function of the summed lessons and of nothing else, so any lesson can be undone. Not thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.kept_ham = 0  # How many of the lessons are of ham from mailboxes. The caller counts them.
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

    @property
    def spam_lessons(self) -> float:
        """In full lessons."""
        counts, spam = self._counts, self.settings.spam_classes
        return int(counts.lessons[[label in spam for label in counts.labels], PLAIN].sum()) / UNIT

    def judge(self, messages: Sequence[tuple[Features, Personal | None]]) -> list[Judgement]:
        """Each comes with its recipient's own lessons, if there are any."""
        mail = [features for features, _ in messages]
        scorable = (
            [features for features in mail if len(features) > has_marker(features)] if self.trained else []
        )
        scored = iter(self._scored(self._scorer, scorable) if scorable else ())
        return [
            self._judgement(features, personal, *next(scored))
            if scorable and len(features) > has_marker(features)
            else Judgement(0.0, 0.0, partial(np.zeros, len(features)))
            for features, personal in messages
        ]

    def _scored(self, scorer: Adaptive | Textbook, mail: list[Features]) -> list[Scored]:
        if isinstance(scorer, Adaptive):
            return [
                calibration.lifted(one, self.kept_ham, scorer.hard_ratio)
                for one in portions.judge(scorer, mail)
            ]
        return scorer.judge([*map(unmarked, mail)])

    def _judgement(
        self, features: Features, personal: Personal | None, counted: float, parts: Callable[[], Floats]
    ) -> Judgement:
        shared, shifts, marked = counted, None, int(has_marker(features))
        if personal and personal.lessons:
            if personal.private and self.settings.training == "adaptive":
                [(counted, parts)] = self._scored(Adaptive(self._counts, self.settings, personal), [features])
            tokens = unmarked(features)
            resemblance = Resemblance(
                tokens, personal.get(tokens), personal.lessons, self._counts, self.settings
            )
            shifts = resemblance.shifts(counted)

        def contributions() -> Floats:
            found = np.concatenate((np.zeros(marked), parts()))
            if marked and self.settings.training == "textbook":
                found[0] = counted - found.sum()
            if shifts is not None:
                found[marked : len(features)] += shifts
            return found

        return Judgement(counted if shifts is None else counted + float(shifts.sum()), shared, contributions)

    def score(self, features: Features, personal: Personal | None = None) -> float:
        return self.judge([(features, personal)])[0].score

    def score_after(self, label: str, features: Features, weights: Weights) -> float:
        """The message's score if it were learned with these weights."""
        self.add(label, features, weights)
        try:
            return self.score(features)
        finally:
            self.add(label, features, [-weight for weight in weights])

    def category(self, features: Features, side: int = 0) -> str:
        """The likeliest label: among the spam classes if `side` is 1, among the others if it is -1."""
        if not (labels := self._counts.taught):
            return "ham"
        likelihoods = self._scorer.likelihoods(unmarked(features))
        likelihoods[[self.settings.sign(label) == -side for label in labels]] = -np.inf
        return labels[likelihoods.argmax()]

    def weigh(
        self, label: str, features: Features, personal: Personal | None = None, doubting: bool = True
    ) -> Weights:
        """What a new lesson should add to the shared counts, or with `personal` to that user's private ones."""
        tokens = unmarked(features)
        if self.settings.training == "adaptive" and len(tokens):
            return Adaptive(self._counts, self.settings, personal).weigh(label, tokens, doubting)
        return Weights(UNIT, UNIT)

    def personal_weight(self, label: str, features: Features, personal: Personal) -> int:
        """How much a user's new lesson must weigh, so that the next copy obeys it."""
        tokens = unmarked(features)
        if not len(tokens):
            return UNIT
        resemblance = Resemblance(tokens, personal.get(tokens), personal.lessons, self._counts, self.settings)
        return resemblance.weight_to_teach(self.settings.sign(label))

    @property
    def _scorer(self) -> Adaptive | Textbook:
        if self._view is None:
            kind = Adaptive if self.settings.training == "adaptive" else Textbook
            self._view = kind(self._counts, self.settings)
        return self._view
