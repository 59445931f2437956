"""The model that the rest of filterd talks to."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from itertools import compress
from threading import RLock
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from filterd.bayes import calibration, portions, sparse
from filterd.bayes.adaptive import Adaptive
from filterd.bayes.counts import PLAIN, Counts, Floats, Scored, has_marker, unmarked
from filterd.bayes.personal import Personal
from filterd.bayes.resemblance import Resemblance
from filterd.bayes.settings import UNIT, Settings, Weights
from filterd.bayes.table import Arrays
from filterd.bayes.textbook import Textbook
from filterd.tokens.fields import EVERY_MESSAGE, Features

_MARKER = np.array([EVERY_MESSAGE], np.uint32)


class Judgement(NamedTuple):
    score: float  # Above 0 leans to spam. It is 0 when the model is untrained.
    shared: float  # The same, without the user's own lessons.
    # Each feature's contribution to the score, as it was then. The marker has a textbook model's prior.
    # After the message's own features come those of its unseen text, if that decided the score.
    contributions: Callable[[], Floats]


class Model:
    """A function of the summed lessons and of nothing else, so any lesson can be undone. Not thread-safe."""

    def __init__(self, settings: Settings, arrays: Arrays | None = None) -> None:
        """Empty, or on top of another model's `arrays`, which it reads where they lie and never changes."""
        self.settings = settings
        self.kept_ham = 0
        histograms = (settings.training, settings.events) == ("textbook", "bernoulli")
        self._counts = Counts.over(arrays, histograms=histograms) if arrays else Counts(histograms=histograms)
        self._view: Adaptive | Textbook | None = None

    def calibrate(self, settings: Settings, kept_ham: int) -> None:
        """The classes' sides may change. `kept_ham` is how many of the lessons are of ham from mailboxes."""
        self.kept_ham = kept_ham
        if settings != self.settings:
            self.settings, self._view = settings, None

    def arrays(self) -> Arrays:
        return self._counts.arrays()

    def copy(self) -> "Model":
        return self._with(self._counts.copy())

    def excerpt(self, messages: Sequence[Features], guard: RLock) -> "Model":
        """A cheap copy on which to try out lessons, mainly on these messages. It reads this one under `guard`."""
        return self._with(self._counts.excerpt(sparse.union([_MARKER, *messages]), guard))

    def _with(self, counts: Counts) -> "Model":
        twin = copy.copy(self)
        twin._counts, twin._view = counts, None
        return twin

    def has_room(self, features: int) -> bool:
        """Whether that many new features can be added in a time that does not grow with the table."""
        return features <= self._counts.whole_table.room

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
        return self._counts.size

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
        trained = self.trained
        marks = [int(has_marker(features)) for features, _ in messages]
        are_scorable = [trained and len(one[0]) > mark for one, mark in zip(messages, marks, strict=True)]
        mail = [features for features, _ in compress(messages, are_scorable)]
        scored = iter(self._scored(self._scorer, mail) if mail else ())
        return [
            self._judgement(features, marked, personal, next(scored))
            if is_scorable
            else Judgement(0.0, 0.0, partial(np.zeros, len(features)))
            for (features, personal), marked, is_scorable in zip(messages, marks, are_scorable, strict=True)
        ]

    def _scored(self, scorer: Adaptive | Textbook, mail: list[Features]) -> list[Scored]:
        if isinstance(scorer, Adaptive):
            return [
                calibration.lifted(one, self.kept_ham, scorer.hard_ratio)
                for one in portions.judge(scorer, mail)
            ]
        return scorer.judge([*map(unmarked, mail)])

    def _judgement(
        self, features: Features, marked: int, personal: Personal | None, scored: Scored
    ) -> Judgement:
        counted, parts = scored
        shared, shifts = counted, None
        if personal and personal.lessons:
            tokens = unmarked(features)
            if personal.private and self.settings.training == "adaptive":
                personal = personal.about(tokens)
                [(counted, parts)] = self._scored(Adaptive(self._counts, self.settings, personal), [features])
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
