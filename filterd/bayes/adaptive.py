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

from filterd.bayes import calibration
from filterd.bayes.counts import HARD, PLAIN, Counts, Floats, field_spans
from filterd.bayes.personal import WEIGHT, Personal
from filterd.bayes.settings import UNIT, Settings, Weights
from filterd.bayes.spans import DOUBT, TEXT, Mean, Singles, Span
from filterd.tokens.fields import Features, Field

ALPHA = 0.25  # Smoothing of the hard plane, in lessons. The plain plane takes half.
LEAST_EVENNESS = 0.02  # How far that smoothing can shrink when one class was taught first.
PLAIN_IN_HARD = 0.01  # Keeps the hard plane from being empty where every lesson was easy.
COMMON = 3.0  # A feature that is in every message counts 1 / (1 + COMMON).
SHARPEN = 1.5  # One strong clue outweighs several weak ones.
# Lessons of ham, and of spam, at which a field has half its say. Ham is more varied, and costlier to lose.
HALF_TRUST = 40.0, 12.0
HEAD_START = 3.0  # Lessons, so that a model of a few messages can still tag a copy of one.

SURE = 3.2  # Evidence for its label at which a lesson adds nothing to the hard plane.
UNLIKELY = 0.3  # Evidence against its label from which a lesson is doubted,
DISBELIEF = 0.8  # and how quickly.

CATEGORY_ALPHA = 0.4  # Of ALPHA.
CATEGORY_SURE = 2.0

HAM, SPAM = 0, 1  # The sides.
_FIELDS = len(Field)
# NumPy would take as long to convert a number as to do the sum.
_ONE, _SHARPEN = np.array(1, np.float32), np.array(SHARPEN, np.float32)

Sums = list[float]  # Of ham in the plain and the hard plane, and then of spam.


class Evidence(NamedTuple):
    """Of one message. The arrays have a column for each feature."""

    spans: list[Span]
    terms: Singles  # The ratios in each plane, and then their squares.
    seen: Singles  # The plain counts of each side.

    @property
    def ratios(self) -> Singles:
        return self.terms[:2]


class _Known(NamedTuple):
    """What the lessons have shown of a field."""

    mass: float  # The lesser of the sides' totals, in the units of `Adaptive._worth`.
    credit: float


class Adaptive:
    """A view of the counts: make a new one when they change. Features come without the marker."""

    def __init__(self, counts: Counts, settings: Settings, personal: Personal | None = None) -> None:
        """With `personal`, that user's private counts are added to the shared ones."""
        self._counts = counts
        self._settings = settings
        self._personal = personal
        self._alpha = UNIT * (ALPHA if settings.alpha is None else settings.alpha)
        fold, self._fold = _folding(tuple(counts.labels), settings.spam_classes)
        sums = np.concatenate((counts.lessons[None], counts.totals)).reshape(1 + _FIELDS, -1).dot(fold)
        for label, private in personal.private.items() if personal else ():
            sums += private.dot(_folding((label,), settings.spam_classes)[0])
        self._lessons: Sums
        self._totals: list[Sums]  # By field.
        self._lessons, *self._totals = sums.tolist()
        # These two are filled in for a field when it is first met.
        self._known: dict[int, _Known] = {}
        self._scales = np.empty((4, _FIELDS), np.float32)

        ham, hard_ham, spam, hard_spam = self._lessons
        self.hard_ratio = hard_ham / max(1.0, hard_spam)
        self._alphas = self._alpha / 2, self._alpha * _evenness(self._lessons)
        self._common = np.array(COMMON / ((ham + spam) or 1), np.float32)
        # What a count of each side adds to the trust in a field.
        self._worth = (
            (1 / UNIT + HEAD_START / (ham or 1)) / HALF_TRUST[HAM],
            (1 / UNIT + HEAD_START / (spam or 1)) / HALF_TRUST[SPAM],
        )
        self._shown_by_all = min(ham * self._worth[HAM], spam * self._worth[SPAM])

    def evidence(self, messages: Sequence[Features]) -> list[Evidence]:
        """Steps 1 to 3. The messages go through each NumPy call together."""
        fields: list[int] = []
        sizes: list[int] = []
        ends = []
        for message in messages:
            own_fields, _, own_sizes = field_spans(message)
            fields += own_fields
            sizes += own_sizes
            ends.append(len(fields))
        for field in {*fields}.difference(self._known):
            self._know(field)
        starts = [0, *accumulate(sizes)]
        firsts = np.array(starts[:-1])

        seen = self._seen(np.concatenate(messages) if len(messages) > 1 else messages[0])
        terms, seen = self._terms(seen, fields, sizes), seen[PLAIN::2]
        sums = np.add.reduceat(terms, firsts, axis=1).T.tolist()
        has_scripts = max(fields) > TEXT
        most = np.maximum.reduceat(seen, firsts, axis=1).T.tolist() if has_scripts else [None] * len(fields)
        spans = [*map(self._span, fields, sizes, sums, most)]

        found, first = [], 0
        for end in ends:
            own = slice(starts[first], starts[end])
            found.append(Evidence(spans[first:end], terms[:, own], seen[:, own]))
            first = end
        return found

    def among(self, evidence: Evidence, chosen: NDArray[np.bool_]) -> list[Span]:
        """The spans of a portion, which has these of the text's features and all the others."""
        spans, end = [], 0
        for span in evidence.spans:
            start, end = end, end + span.size
            if span.field < TEXT:
                spans.append(span)
            elif size := np.count_nonzero(own := chosen[start:end]):
                ones = own.astype(np.float32)
                sums = (evidence.terms[:, start:end] @ ones).tolist()
                most = (
                    (evidence.seen[:, start:end] * ones).max(axis=1).tolist() if span.field > TEXT else None
                )
                spans.append(self._span(span.field, int(size), sums, most))
        return spans

    def likelihoods(self, features: Features) -> Floats:
        """Of each label that has lessons, as logarithms, up to a constant."""
        sums: Floats = self._category_terms(features).sum(axis=0)
        return sums

    def weigh(self, label: str, features: Features, doubting: bool = True) -> Weights:
        """Mail that the model already knows adds little; a report that it finds absurd is likely a slip."""
        counts = self._counts
        two_sided = counts.sides(self._settings.spam_classes) == 2
        margin = 0.0
        if two_sided:
            margin = Mean(self.evidence([features])[0].spans).evidence * self._settings.sign(label)
        need = 1 - margin / SURE
        if len({label, *counts.taught}) > 2 or not two_sided:
            need = max(need if two_sided else 0.0, 1 - self._category_margin(label, features) / CATEGORY_SURE)
        belief = math.exp(DISBELIEF * min(0.0, margin + UNLIKELY)) if doubting else 1.0
        return Weights(UNIT, round(UNIT * min(1.0, max(0.0, need)) * belief))

    def _seen(self, features: Features) -> Singles:
        """The features' counts, with a row for each of the Sums."""
        rows = self._counts.table.get(features).reshape(len(features), -1)
        seen: Singles = self._fold.dot(rows.astype(np.float32).T)
        if self._personal and self._personal.private:
            for label, private in self._personal.get(features).items():
                fold = _folding((label,), self._settings.spam_classes)[1]
                seen += fold.dot(private[:, :WEIGHT].astype(np.float32).T)
        return seen

    def _terms(self, seen: Singles, fields: list[int], sizes: list[int]) -> Singles:
        """Steps 1 and 2: d by plane and feature, and under it d squared."""
        commonness = seen[2 * HAM + PLAIN] + seen[2 * SPAM + PLAIN]
        commonness *= self._common
        commonness += _ONE
        # Each rate is in units of the smoothing, so (s + ε) / (h + ε) is (s + 1) / (h + 1).
        rates = self._scales.take(fields, axis=1).repeat(sizes, axis=1)
        rates *= seen
        rates += _ONE
        ham, spam = rates[:2], rates[2:]
        ratios = np.divide(spam, ham, out=ham)  # The terms take the place of the rates.
        np.log(ratios, out=ratios)
        ratios /= commonness
        sharpness = np.abs(ratios, out=spam)
        sharpness *= _SHARPEN
        sharpness += _ONE
        ratios *= sharpness
        np.square(ratios, out=spam)
        return rates

    def _know(self, field: int) -> None:
        """Its scale shrinks the larger side to the mass of the smaller, and makes the smoothing 1.

        So both sides' rates get the same smoothing, and an unseen feature favours neither.
        """
        totals = self._totals[field]
        masses = self._lessons if self._settings.events == "bernoulli" else totals
        ham, hard_ham, spam, hard_spam = _at_least_one(masses)
        plain, hard = min(ham, spam) / self._alphas[PLAIN], min(hard_ham, hard_spam) / self._alphas[HARD]
        self._scales[:, field] = plain / ham, hard / hard_ham, plain / spam, hard / hard_spam
        ham, spam = totals[PLAIN::2]
        mass = min(ham * self._worth[HAM], spam * self._worth[SPAM])
        self._known[field] = _Known(mass, calibration.credit(ham, spam))

    def _span(self, field: int, size: int, sums: list[float], most: list[float] | None) -> Span:
        """Its trust goes from 0 to 1, by how many messages like this one each side has shown in the field.

        So a script that one side has never used says nothing. A few long messages must not pass for many,
        so a script is also held to its highest plain counts, `most`. Every lesson has the fields up to LATIN.
        """
        mass, credit = self._known[field]
        shown = self._shown_by_all
        if most and field > TEXT:
            shown = min(most[HAM] * self._worth[HAM], most[SPAM] * self._worth[SPAM])
        least = shown if shown * size < mass else mass / size
        return Span(field, size, sums, least / (least + 1) if least > 0 else 0.0, credit)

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
def _folding(labels: tuple[str, ...], spam_classes: frozenset[str]) -> tuple[Floats, Singles]:
    """The matrix that turns a row of counts into Sums, and its transpose in single precision."""
    fold = np.zeros((len(labels), 2, 2, 2))
    for column, label in enumerate(labels):
        side = SPAM if label in spam_classes else HAM
        fold[column, PLAIN, side, PLAIN] = fold[column, HARD, side, HARD] = 1
        fold[column, PLAIN, side, HARD] = PLAIN_IN_HARD
    matrix = fold.reshape(-1, 4)
    return matrix, matrix.T.astype(np.float32, order="C")


def _evenness(lessons: Sums) -> float:
    """Below 1 when one class was taught first, and so has all its lessons in the hard plane.

    Shrunk to the other's mass, its rare features would drown in the smoothing, so that shrinks too.
    """
    ham, hard_ham, spam, hard_spam = _at_least_one(lessons)
    plain, hard = max(ham / spam, spam / ham), max(hard_ham / hard_spam, hard_spam / hard_ham)
    return min(1.0, max(LEAST_EVENNESS, (plain / hard) ** 2))


def _at_least_one(masses: Sums) -> Sums:
    return masses if min(masses) >= 1 else [max(mass, 1.0) for mass in masses]
