"""The default scoring: Naive Bayes likelihood ratios, made comparable between messages.

docs/maths.md gives each step. Every constant here was tuned on all the corpora at once.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.bayes import calibration
from filterd.bayes.counts import HARD, PLAIN, Counts, Floats, Scored, field_spans
from filterd.bayes.personal import WEIGHT, Personal
from filterd.bayes.settings import UNIT, Settings, Weights
from filterd.tokens.fields import Features, Field

ALPHA = 0.25  # Smoothing of the hard plane, in lessons. The plain plane takes half.
LEAST_EVENNESS = 0.02  # How far that smoothing can shrink when one class was taught first.
PLAIN_WEIGHT = 0.25  # In the score. It steadies the hard plane, which wrong reports can sway.
PLAIN_IN_HARD = 0.01  # Keeps the hard plane from being empty where every lesson was easy.
COMMON = 3.0  # A feature that is in every message counts 1 / (1 + COMMON).
SHARPEN = 1.5  # One strong clue outweighs several weak ones.
DOUBT = 3.0  # The variance that each feature adds, known or not.
# The words of one text are far from independent, so a long text that leans a little proves little.
FULL_SIZE = 130  # Features, past which they count less,
REDUNDANCY = 0.15  # by this power.
# Lessons of ham, and of spam, at which a field has half its say. Ham is more varied, and costlier to lose.
HALF_TRUST = 40.0, 12.0
HEAD_START = 3.0  # Lessons, so that a model of a few messages can still tag a copy of one.
FAINT = 0.1  # The square of the clarity of a field that says nothing.
HALF_SIZE = 10.0  # Features at which a field has half its say.
# A sender is easy to forge, and parts and link hosts repeat what the text has said.
LESSER_SAY: dict[int, float] = {Field.SENDER: 0.5, Field.STRUCTURE: 0.85}
POINTS = 4.2  # Per unit of evidence. It puts the default tag, 5, where under 0.1% of ham falls.

SURE = 3.2  # Evidence for its label at which a lesson adds nothing to the hard plane.
UNLIKELY = 0.3  # Evidence against its label from which a lesson is doubted,
DISBELIEF = 0.8  # and how quickly.

CATEGORY_ALPHA = 0.4  # Of ALPHA.
CATEGORY_SURE = 2.0

HAM, SPAM = 0, 1  # The sides.
_PLANES_AND_SIDES = 2, 2
_LATIN = int(Field.LATIN)

Singles = NDArray[np.float32]
Sums = list[list[float]]  # By plane and side.


class _Evidence(NamedTuple):
    total: float
    ratios: Singles  # By plane and feature.
    factors: list[tuple[float, float]]  # What multiplies the ratios, by field and plane.
    sizes: list[int]  # Of the fields.
    fields: list[int]

    def contributions(self, points: float) -> Floats:
        plain, hard = np.array(self.factors).T.repeat(self.sizes, axis=1) * self.ratios
        contributions: Floats = points * (plain + hard)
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
        self._personal = personal
        self._alpha = UNIT * (ALPHA if settings.alpha is None else settings.alpha)
        fold = _folding(tuple(counts.labels), settings.spam_classes)
        self._fold = fold.astype(np.float32)
        sums = np.concatenate([counts.lessons[None], counts.totals]).reshape(1 + len(Field), -1) @ fold.T
        for label, private in personal.private.items() if personal else ():
            sums += private @ _folding((label,), settings.spam_classes).T
        self._lessons: Sums
        self._totals: list[Sums]  # By field.
        self._lessons, *self._totals = sums.reshape(-1, *_PLANES_AND_SIDES).tolist()
        self._scales: dict[int, Sums] = {}
        self.hard_ratio = self._lessons[HARD][HAM] / max(1.0, self._lessons[HARD][SPAM])

    def judge(self, messages: Sequence[Features]) -> list[Scored]:
        """Each message's score, and a function that gives each feature's contribution to it."""
        scored: list[Scored] = []
        for evidence in self._evidence(messages):
            points = POINTS * self._credit(evidence) if evidence.total > 0 else POINTS
            scored.append((points * evidence.total, partial(evidence.contributions, points)))
        return scored

    def likelihoods(self, features: Features) -> Floats:
        """Of each label that has lessons, as logarithms, up to a constant."""
        sums: Floats = self._category_terms(features).sum(axis=0)
        return sums

    def weigh(self, label: str, features: Features, doubting: bool = True) -> Weights:
        """Mail that the model already knows adds little; a report that it finds absurd is likely a slip."""
        counts = self._counts
        two_sided = counts.sides(self._settings.spam_classes) == 2
        margin = self._evidence([features])[0].total * self._settings.sign(label) if two_sided else 0.0
        need = 1 - margin / SURE
        if len({label, *counts.taught}) > 2 or not two_sided:
            need = max(need if two_sided else 0.0, 1 - self._category_margin(label, features) / CATEGORY_SURE)
        belief = math.exp(DISBELIEF * min(0.0, margin + UNLIKELY)) if doubting else 1.0
        return Weights(UNIT, round(UNIT * min(1.0, max(0.0, need)) * belief))

    def _evidence(self, messages: Sequence[Features]) -> list[_Evidence]:
        """Steps 1 to 5. The messages go through each NumPy call together; a span is one field of one message."""
        seen = self._seen(np.concatenate(messages))
        spans = [field_spans(message) for message in messages]
        fields = [field for some, _, _ in spans for field in some]
        sizes = [size for _, _, some in spans for size in some]
        starts = [0, *accumulate(sizes)]
        trusts = [
            self._trust(field, seen[PLAIN, :, start:end])
            for field, (start, end) in zip(fields, pairwise(starts), strict=True)
        ]
        ratios = self._ratios(seen, fields, sizes)
        sums = np.add.reduceat(ratios, starts[:-1], axis=1).T.tolist()
        squares = np.add.reduceat(ratios * ratios, starts[:-1], axis=1).T.tolist()

        found, first = [], 0
        for own_fields, _, own_sizes in spans:
            last, factors, total = first + len(own_sizes), [], 0.0
            clarities = [_clarity(squares[span][HARD], sizes[span]) for span in range(first, last)]
            weights = _field_weights(own_fields, own_sizes, trusts[first:last], clarities)
            for span, weight in enumerate(weights, first):
                doubt = DOUBT * sizes[span]
                weight *= min(1.0, FULL_SIZE / sizes[span]) ** REDUNDANCY
                plain = weight * PLAIN_WEIGHT / math.sqrt(squares[span][PLAIN] + doubt)
                hard = weight * (1 - PLAIN_WEIGHT) / math.sqrt(squares[span][HARD] + doubt)
                factors.append((plain, hard))
                total += plain * sums[span][PLAIN] + hard * sums[span][HARD]
            found.append(
                _Evidence(total, ratios[:, starts[first] : starts[last]], factors, own_sizes, own_fields)
            )
            first = last
        return found

    def _seen(self, features: Features) -> Singles:
        """The features' counts, by plane, side and feature."""
        rows = self._counts.table.get(features).reshape(len(features), -1)
        seen = self._fold @ rows.astype(np.float32).T
        for label, private in self._personal.get(features).items() if self._personal else ():
            seen += _folding((label,), self._settings.spam_classes) @ private[:, :WEIGHT].T
        return seen.reshape(*_PLANES_AND_SIDES, -1)

    def _ratios(self, seen: Singles, fields: list[int], sizes: list[int]) -> Singles:
        """Steps 1 and 2: d, by plane and feature."""
        commonness = seen[PLAIN, HAM] + seen[PLAIN, SPAM]
        commonness *= COMMON / sum(self._lessons[PLAIN])
        commonness += 1
        # Each rate is in units of the smoothing, so (s + ε) / (h + ε) is (s + 1) / (h + 1).
        rates = np.array([*map(self._scale, fields)], np.float32).transpose(1, 2, 0).repeat(sizes, axis=2)
        rates *= seen
        rates += 1
        ratios: Singles = np.log(rates[:, SPAM] / rates[:, HAM])
        ratios /= commonness
        ratios *= np.abs(ratios) * SHARPEN + 1
        return ratios

    def _scale(self, field: int) -> Sums:
        """Factors that shrink the larger side to the mass of the smaller, and make the smoothing 1.

        So both sides' rates get the same smoothing, and an unseen feature favours neither.
        """
        if field not in self._scales:
            masses = self._lessons if self._settings.events == "bernoulli" else self._totals[field]
            alphas = self._alpha / 2, self._alpha * _evenness(self._lessons)
            self._scales[field] = [
                [min(sides) / alpha / mass for mass in sides]
                for sides, alpha in zip(map(_at_least_one, masses), alphas, strict=True)
            ]
        return self._scales[field]

    def _trust(self, field: int, seen: Singles) -> float:
        """From 0 to 1, by how many messages like this one each side has shown in a field.

        So a script that one side has never used says nothing. A few long messages must not pass for many,
        so a script is also held to its plain counts, `seen`. Every lesson has the fields up to LATIN.
        """
        lessons, totals, size = self._lessons[PLAIN], self._totals[field][PLAIN], seen.shape[1]
        shown = seen.max(axis=1).tolist() if field > _LATIN else lessons
        least: float = min(
            min(shown[HAM], totals[HAM] / size) * (1 / UNIT + HEAD_START / lessons[HAM]) / HALF_TRUST[HAM],
            min(shown[SPAM], totals[SPAM] / size)
            * (1 / UNIT + HEAD_START / lessons[SPAM])
            / HALF_TRUST[SPAM],
        )
        return least / (least + 1) if least > 0 else 0.0

    def _credit(self, evidence: _Evidence) -> float:
        """That of the message's scripts, by how much of its text each has."""
        text = [
            (field, size)
            for field, size in zip(evidence.fields, evidence.sizes, strict=True)
            if field >= _LATIN
        ]
        credits = sum(size * calibration.credit(*self._totals[field][PLAIN]) for field, size in text)
        return credits / sum(size for _, size in text) if text else 1.0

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
    fold = np.zeros((*_PLANES_AND_SIDES, len(labels), 2))
    for column, label in enumerate(labels):
        side = SPAM if label in spam_classes else HAM
        fold[PLAIN, side, column, PLAIN] = fold[HARD, side, column, HARD] = 1
        fold[HARD, side, column, PLAIN] = PLAIN_IN_HARD
    return fold.reshape(4, -1)


def _clarity(squares: float, size: int) -> float:
    """Up to 1, by how far a field's features lean either way. One that says nothing dilutes the rest less."""
    return math.sqrt((squares + FAINT * size) / (squares + size))


def _field_weights(
    fields: list[int], sizes: list[int], trusts: list[float], clarities: list[float]
) -> list[float]:
    """For a mean of the fields that is trusted as far as the best known of them."""
    _, enough = max((trust * clarity, clarity) for trust, clarity in zip(trusts, clarities, strict=True))
    says = [
        say(field, size) * trust * min(1.0, clarity / enough)
        for field, size, trust, clarity in zip(fields, sizes, trusts, clarities, strict=True)
    ]
    whole = max(1.0, sum(says) / (max(trusts) or 1.0))
    return [own / whole for own in says]


def _evenness(lessons: Sums) -> float:
    """Below 1 when one class was taught first, and so has all its lessons in the hard plane.

    Shrunk to the other's mass, its rare features would drown in the smoothing, so that shrinks too.
    """
    plain, hard = (max(sides) / min(sides) for sides in map(_at_least_one, lessons))
    return min(1.0, max(LEAST_EVENNESS, (plain / hard) ** 2))


def _at_least_one(masses: list[float]) -> list[float]:
    return [max(mass, 1.0) for mass in masses]
