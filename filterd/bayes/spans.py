"""The last steps of adaptive scoring: from what each field of a message says, to its score.

A message has only a few fields, and for so few numbers Python is quicker than NumPy.
"""

from math import sqrt

import numpy as np
from numpy.typing import NDArray

from filterd.bayes.counts import Floats
from filterd.tokens.fields import Field

PLAIN_WEIGHT = 0.25  # In the score. It steadies the hard plane, which wrong reports can sway.
DOUBT = 3.0  # The variance that each feature adds, known or not.
# The words of one text are far from independent, so a long text that leans a little proves little.
FULL_SIZE = 130  # Features, past which they count less,
REDUNDANCY = 0.15  # by this power.
FAINT = 0.1  # The square of the clarity of a field that says nothing.
HALF_SIZE = 10.0  # Features at which a field has half its say.
# A sender is easy to forge, and parts and link hosts repeat what the text has said.
LESSER_SAY: dict[int, float] = {Field.SENDER: 0.5, Field.STRUCTURE: 0.85}
POINTS = 4.2  # Per unit of evidence. It puts the default tag, 5, where under 0.1% of ham falls.

TEXT = int(Field.LATIN)  # The first of the fields that text is in.

Singles = NDArray[np.float32]


def say(field: int, size: int) -> float:
    """How much a field with this many of a message's features counts beside the other fields."""
    return size / (size + HALF_SIZE) * LESSER_SAY.get(field, 1.0)


class Span:
    """What the features of one field say, in a message or in a portion of it."""

    __slots__ = "clarity", "credit", "evidence", "field", "hard", "plain", "say", "size", "trust"

    def __init__(self, field: int, size: int, sums: list[float], trust: float, credit: float) -> None:
        """`sums` are of the ratios in each plane, and then of their squares."""
        plain_sum, hard_sum, plain_squares, hard_squares = sums
        self.field, self.size = field, size
        self.trust, self.credit = trust, credit
        self.say = say(field, size) * trust
        # Up to 1, by how far the features lean either way. A field that says nothing dilutes the rest less.
        self.clarity = sqrt((hard_squares + FAINT * size) / (hard_squares + size))
        discount = (FULL_SIZE / size) ** REDUNDANCY if size > FULL_SIZE else 1.0
        # What multiplies the ratios of each plane.
        self.plain = plain = discount * PLAIN_WEIGHT / sqrt(plain_squares + DOUBT * size)
        self.hard = hard = discount * (1 - PLAIN_WEIGHT) / sqrt(hard_squares + DOUBT * size)
        self.evidence: float = plain * plain_sum + hard * hard_sum


class Mean:
    """A mean of the fields that is trusted as far as the best known of them."""

    __slots__ = "_points", "_says", "_spans", "evidence", "score"

    def __init__(self, spans: list[Span]) -> None:
        best = most_trust = 0.0
        enough = 1.0  # The clarity of the field that is best known and clearest.
        for span in spans:
            if span.trust * span.clarity > best:
                best, enough = span.trust * span.clarity, span.clarity
            if span.trust > most_trust:
                most_trust = span.trust

        says, total = [], 0.0
        for span in spans:
            says.append(own := span.say * span.clarity / enough if span.clarity < enough else span.say)
            total += own * span.evidence
        whole = max(1.0, sum(says) / (most_trust or 1.0))
        points = POINTS * _credit(spans) if total > 0 else POINTS
        self.evidence = total / whole
        self.score = points * self.evidence
        self._spans, self._says, self._points = spans, says, points / whole

    def contributions(self, ratios: Singles) -> Floats:
        """Each feature's, from the ratios of all the spans, by plane and feature."""
        plain, hard, sizes = [], [], []
        for span, own in zip(self._spans, self._says, strict=True):
            plain.append(self._points * own * span.plain)
            hard.append(self._points * own * span.hard)
            sizes.append(span.size)
        parts = np.array((plain, hard), np.float32).repeat(sizes, axis=1)
        parts *= ratios
        contributions: Floats = (parts[0] + parts[1]).astype(np.float64)
        return contributions


def _credit(spans: list[Span]) -> float:
    """That of the message's scripts, by how much of its text each has."""
    credits, size = 0.0, 0
    for span in spans:
        if span.field >= TEXT:
            credits += span.size * span.credit
            size += span.size
    return credits / size if size else 1.0
