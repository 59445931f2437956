"""The default scoring: Naive Bayes likelihood ratios, made comparable between messages.

docs/maths.md gives each step. Every constant here was tuned on all the corpora at once.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.bayes.counts import HARD, PLAIN, Counts, Floats, Scored, field_spans
from filterd.bayes.personal import WEIGHT, Personal, Rows
from filterd.bayes.settings import UNIT, Settings, Weights
from filterd.tokens.fields import Features, Field

ALPHA = 0.25  # Smoothing of the hard plane, in lessons. The plain plane takes half.
PLAIN_SHARE = 0.25  # Of the score. It steadies the hard plane, which wrong reports can sway.
PLAIN_IN_HARD = 0.01  # Keeps the hard plane from being empty where every lesson was easy.
COMMON = 3.0  # A feature that is in every message counts 1 / (1 + COMMON).
SHARPEN = 1.5  # One strong clue outweighs several weak ones.
DOUBT = 3.0  # The variance that each feature adds, known or not.
# Lessons of ham, and of spam, at which a field has half its say. Ham is more varied, and costlier to lose.
HALF_TRUST = 40.0, 12.0
HEAD_START = 3.0  # Lessons, so that a model of a few messages can still tag a copy of one.
HALF_SIZE = 10.0  # Features at which a field has half its say.
# A sender is easy to forge, and parts and link hosts repeat what the text has said.
LESSER_SAY: dict[int, float] = {Field.SENDER: 0.5, Field.STRUCTURE: 0.35}
POINTS = 4.0  # Per unit of evidence. It puts the default tag, 5, where under 0.1% of ham falls.

SURE = 3.6  # Evidence for its label at which a lesson adds nothing to the hard plane.
UNLIKELY = 0.3  # Evidence against its label from which a lesson is doubted,
DISBELIEF = 0.8  # and how quickly.

CATEGORY_ALPHA = 0.4  # Of ALPHA.
CATEGORY_SURE = 2.0

_LATIN = int(Field.LATIN)

Singles = NDArray[np.float32]


class _Evidence(NamedTuple):
    total: float
    ratios: Singles  # By plane and feature.
    factors: list[tuple[float, float]]  # What multiplies the ratios, by field and plane.
    sizes: list[int]  # Of the fields.

    def contributions(self) -> Floats:
        plain, hard = np.array(self.factors).T.repeat(self.sizes, axis=1) * self.ratios
        contributions: Floats = POINTS * (plain + hard)
        return contributions


def say(field: int, size: int) -> float:
    """How much a field with this many of a message's features counts beside the other fields."""
    return size / (size + HALF_SIZE) * LESSER_SAY.get(field, 1.0)


class Adaptive:
    """A view of the counts: make a new one when they change. Features come without the marker."""

    def __init__(self, counts: Counts, settings: Settings, personal: Personal | None = None) -> None:
        """With `personal`, that user's private counts are added to the shared ones."""
        self._counts = counts
        self._settings = settings
        self._alpha = UNIT * (ALPHA if settings.alpha is None else settings.alpha)
        fold = _folding(tuple(counts.labels), settings.spam_classes)
        self._fold = fold.astype(np.float32)
        sums = np.concatenate([counts.lessons[None], counts.totals]).reshape(1 + len(Field), -1) @ fold.T
        for label, private in personal.private.items() if personal else ():
            sums += private @ _folding((label,), settings.spam_classes).T
        self._lessons: list[float]
        self._totals: list[list[float]]
        self._lessons, *self._totals = sums.tolist()
        self._scales: dict[int, list[float]] = {}

    def judge(self, messages: Sequence[Features], own: Rows | None = None) -> list[Scored]:
        """Each message's score, and a function that gives each feature's part of it."""
        return [
            (POINTS * evidence.total, evidence.contributions) for evidence in self._evidence(messages, own)
        ]

    def likelihoods(self, features: Features) -> Floats:
        """Of each label that has lessons, as logarithms, up to a constant."""
        sums: Floats = self._category_terms(features).sum(axis=0)
        return sums

    def weigh(self, label: str, features: Features, own: Rows | None = None) -> Weights:
        """Mail that the model already knows adds little; a report that it finds absurd is likely a slip."""
        counts = self._counts
        two_sided = counts.sides(self._settings.spam_classes) == 2
        margin = self._evidence([features], own)[0].total * self._settings.sign(label) if two_sided else 0.0
        need = 1 - margin / SURE
        if len({label, *counts.taught}) > 2 or not two_sided:
            need = max(need if two_sided else 0.0, 1 - self._category_margin(label, features) / CATEGORY_SURE)
        belief = math.exp(DISBELIEF * min(0.0, margin + UNLIKELY))
        return Weights(UNIT, round(UNIT * min(1.0, max(0.0, need)) * belief))

    def _evidence(self, messages: Sequence[Features], own: Rows | None) -> list[_Evidence]:
        """The messages go through each NumPy call together. A span is one field of one message."""
        features, lessons = np.concatenate(messages), self._lessons
        rows = self._counts.table.get(features).reshape(len(features), -1)
        seen = self._fold @ rows.astype(np.float32).T
        for label, private in own.items() if own else ():
            seen += _folding((label,), self._settings.spam_classes) @ private[:, :WEIGHT].T
        common = seen[0] + seen[1]
        common *= COMMON / (lessons[0] + lessons[1])
        common += 1

        spans = [field_spans(message) for message in messages]
        fields = [field for some, _, _ in spans for field in some]
        sizes = [size for _, _, some in spans for size in some]
        starts = [0, *accumulate(sizes)]
        trusts = [
            _trust(
                size, seen[:2, start : start + size] if field > _LATIN else None, lessons, self._totals[field]
            )
            for field, start, size in zip(fields, starts, sizes, strict=False)
        ]
        seen *= np.array([*map(self._scale, fields)], np.float32).T.repeat(sizes, axis=1)
        seen += 1
        ratios = np.log(seen[1::2] / seen[::2])
        ratios /= common
        ratios *= np.abs(ratios) * SHARPEN + 1
        moments = np.add.reduceat(np.concatenate((ratios, ratios * ratios)), starts[:-1], axis=1).T.tolist()

        found, first = [], 0
        for own_fields, _, own_sizes in spans:
            last, factors, total = first + len(own_sizes), [], 0.0
            weights = _field_weights(own_fields, own_sizes, trusts[first:last])
            for weight, size, (plain_sum, hard_sum, plain_squares, hard_squares) in zip(
                weights, own_sizes, moments[first:last], strict=True
            ):
                plain = weight * PLAIN_SHARE / math.sqrt(plain_squares + DOUBT * size)
                hard = weight * (1 - PLAIN_SHARE) / math.sqrt(hard_squares + DOUBT * size)
                factors.append((plain, hard))
                total += plain * plain_sum + hard * hard_sum
            found.append(_Evidence(total, ratios[:, starts[first] : starts[last]], factors, own_sizes))
            first = last
        return found

    def _scale(self, field: int) -> list[float]:
        """Factors that shrink the larger side to the mass of the smaller, and make the smoothing 1.

        So both sides' rates get the same smoothing, and an unseen feature favours neither.
        """
        if field not in self._scales:
            masses = self._lessons if self._settings.events == "bernoulli" else self._totals[field]
            plain_ham, plain_spam, hard_ham, hard_spam = (max(mass, 1.0) for mass in masses)
            plain = min(plain_ham, plain_spam) / (self._alpha / 2)
            hard = min(hard_ham, hard_spam) / (self._alpha * _evenness(self._lessons))
            self._scales[field] = [plain / plain_ham, plain / plain_spam, hard / hard_ham, hard / hard_spam]
        return self._scales[field]

    def _category_terms(self, features: Features) -> Floats:
        """Each feature's log rate under each label that has lessons, up to a constant."""
        counts = self._counts
        columns = [counts.labels.index(label) for label in counts.taught]
        planes = np.array([PLAIN_IN_HARD, 1])
        totals = counts.lessons if self._settings.events == "bernoulli" else counts.totals.sum(axis=0)
        masses = np.maximum(totals[columns] @ planes, 1)
        seen = (counts.table.get(features) @ planes)[:, columns]
        terms: Floats = np.log1p(seen * (masses.mean() / masses / (CATEGORY_ALPHA * self._alpha)))
        return terms

    def _category_margin(self, label: str, features: Features) -> float:
        """The evidence for a label against its closest rival."""
        taught = self._counts.taught
        if label not in taught or len(taught) < 2:
            return 0.0
        terms = self._category_terms(features)
        sums = terms.sum(axis=0)
        sums[own := taught.index(label)] = -np.inf
        ratios = terms[:, own] - terms[:, sums.argmax()]
        return float(ratios.sum()) / math.sqrt(ratios @ ratios + DOUBT * len(ratios))


@lru_cache(maxsize=64)
def _folding(labels: tuple[str, ...], spam_classes: frozenset[str]) -> Floats:
    """The matrix that sums a row of counts into four: plain ham, plain spam, hard ham and hard spam."""
    fold = np.zeros((2, 2, len(labels), 2))
    for column, label in enumerate(labels):
        side = int(label in spam_classes)
        fold[PLAIN, side, column, PLAIN] = fold[HARD, side, column, HARD] = 1
        fold[HARD, side, column, PLAIN] = PLAIN_IN_HARD
    return fold.reshape(4, -1)


def _trust(size: int, seen: Singles | None, lessons: list[float], totals: list[float]) -> float:
    """From 0 to 1, by how many messages like this one each side has shown in a field.

    So a script that one side has never used says nothing. A few long messages must not pass for
    many, so for a script, `seen` has the plain counts. Every lesson has the fields up to LATIN.
    """
    ham, spam = lessons[:2] if seen is None else seen.max(axis=1).tolist()
    least: float = min(
        min(ham, totals[0] / size) * (1 / UNIT + HEAD_START / lessons[0]) / HALF_TRUST[0],
        min(spam, totals[1] / size) * (1 / UNIT + HEAD_START / lessons[1]) / HALF_TRUST[1],
    )
    return least / (least + 1) if least > 0 else 0.0


def _field_weights(fields: list[int], sizes: list[int], trusts: list[float]) -> list[float]:
    """For a mean of the fields that is trusted as far as the best known of them."""
    says = [say(field, size) * trust for field, size, trust in zip(fields, sizes, trusts, strict=True)]
    whole = max(1.0, sum(says) / (max(trusts) or 1.0))
    return [own / whole for own in says]


def _evenness(lessons: list[float]) -> float:
    """Below 1 when one class was taught first, and so has all its lessons in the hard plane.

    Shrunk to the other's mass, its rare features would drown in the smoothing, so that shrinks too.
    """
    plain_ham, plain_spam, hard_ham, hard_spam = (max(mass, 1.0) for mass in lessons)
    plain = max(plain_ham / plain_spam, plain_spam / plain_ham)
    hard = max(hard_ham / hard_spam, hard_spam / hard_ham)
    return min(1.0, max(0.02, (plain / hard) ** 2))
