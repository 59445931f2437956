"""How a user's own lessons move the shared score: by how much a message resembles them.

Counting them like any lesson is not enough. To turn one message, its common words would have to
outweigh the whole site's, and would then turn the user's other mail too.
"""

import math

import numpy as np

from filterd.bayes.counts import PLAIN, Counts, Floats, field_spans
from filterd.bayes.personal import WEIGHT, Rows
from filterd.bayes.settings import UNIT, Settings
from filterd.bayes.spans import Singles, say
from filterd.tokens.fields import Features, Field

TARGET = 10.0  # The score of a copy of a reported message.
STRANGER = 0.3  # Resemblance up to which nothing moves,
COPY = 0.7  # and from which the score goes all the way.
REPORTED = 0.85  # What a reported message itself must reach, to leave room for a copy's new headers.
# Unrelated mail has the same route and recipient, and is built alike.
LESSER_SAY: dict[int, float] = {Field.HEADER: 0.5, Field.STRUCTURE: 0.4}
MAX_WEIGHT = 1024 * UNIT


class Resemblance:
    """Of one message, whose features come without the marker, to one user's lessons."""

    def __init__(
        self, features: Features, own: Rows, lessons: int, counts: Counts, settings: Settings
    ) -> None:
        rows = counts.table.get(features)
        rates = np.full(len(features), UNIT, np.float32)
        for column in range(len(counts.labels)):
            rates += rows[:, column, PLAIN].astype(np.float32)
        rates /= sum(counts.lessons[:, PLAIN].tolist()) + 2 * UNIT
        np.minimum(rates, 1, out=rates)

        # The more lessons a user has, the more of any message they hold by chance.
        self._gross = rates * (UNIT * max(1, lessons))
        self._net = np.zeros(len(features), np.float32)
        for label, own_rows in own.items():
            weights = own_rows[:, WEIGHT].astype(np.float32)
            self._gross += weights
            self._net += weights if settings.sign(label) > 0 else -weights

        # A rare feature says more about which message this is.
        self._parts: Singles = np.float32(0.1) - np.log(rates)
        fields, starts, sizes = field_spans(features)
        says = [
            say(field, size) * LESSER_SAY.get(field, 1) for field, size in zip(fields, sizes, strict=True)
        ]
        rarities, whole = np.add.reduceat(self._parts, starts).tolist(), sum(says)
        shares = [own_say / whole / rarity for own_say, rarity in zip(says, rarities, strict=True)]
        self._parts *= np.array(shares, np.float32).repeat(sizes)
        self._fields, self._starts, self._share_of = fields, starts, [own_say / whole for own_say in says]

    def shifts(self, score: float) -> Floats:
        """What each feature adds to the shared score. A score already past the target stays."""
        parts = self._parts * self._net
        parts /= self._gross
        by_field: list[float] = np.add.reduceat(parts, self._starts).tolist()
        resemblance = sum(by_field)
        way = min(1.0, (self._closeness(by_field) - STRANGER) / (COPY - STRANGER))
        gap = TARGET - (score if resemblance > 0 else -score)
        if way <= 0 or gap <= 0:
            return np.zeros(len(parts))
        return parts.astype(np.float64) * (way * gap / abs(resemblance))

    def weight_to_teach(self, sign: int) -> int:
        """The least weight that makes this message a report's copy, against the user's earlier lessons."""
        weight = UNIT
        while (
            weight < MAX_WEIGHT
            and self._parts @ ((sign * self._net + weight) / (self._gross + weight)) < REPORTED
        ):
            weight *= 2
        return weight

    def _closeness(self, by_field: list[float]) -> float:
        """A newsletter's next issue has new text and the same sender. A forged sender alone is not enough."""
        resemblance, sender = sum(by_field), 0.0
        if Field.SENDER in self._fields:
            at = self._fields.index(Field.SENDER)
            sender = by_field[at] / self._share_of[at]
        return math.sqrt(max(resemblance * resemblance, resemblance * sender))
