"""How a user's own lessons move the shared score: by how much a message resembles them.

Counting them like any lesson is not enough. To turn one message, its common words would have to
outweigh the whole site's, and would then turn the user's other mail too.
"""

import math

import numpy as np

from filterd.bayes.counts import PLAIN, Counts, Floats, field_spans
from filterd.bayes.personal import WEIGHT, Rows
from filterd.bayes.settings import UNIT, Settings
from filterd.bayes.spans import say
from filterd.tokens.fields import FIELD_SHIFT, Features, Field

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
        self._net, self._gross = np.zeros((2, len(features)))
        for label, rows in own.items():
            weights = rows[:, WEIGHT]
            self._net += settings.sign(label) * weights
            self._gross += weights

        plain = counts.table.get(features)[:, :, PLAIN] @ np.ones(len(counts.labels))
        rates = np.minimum(1, (plain + UNIT) / (counts.lessons[:, PLAIN].sum() + 2 * UNIT))
        # The more lessons a user has, the more of any message they hold by chance.
        self._gross += UNIT * max(1, lessons) * rates
        # A rare feature says more about which message this is.
        rarity = 0.1 - np.log(rates)
        fields, starts, sizes = field_spans(features)
        says = np.array(
            [say(field, size) * LESSER_SAY.get(field, 1) for field, size in zip(fields, sizes, strict=True)]
        )
        self._parts = rarity * (says / says.sum() / np.add.reduceat(rarity, starts)).repeat(sizes)
        self._sender = (features >> FIELD_SHIFT) == Field.SENDER.value

    def shifts(self, score: float) -> Floats:
        """What each feature adds to the shared score. A score already past the target stays."""
        parts = self._parts * self._net / self._gross
        resemblance = float(parts.sum())
        way = min(1.0, (self._closeness(parts, resemblance) - STRANGER) / (COPY - STRANGER))
        gap = TARGET - score * np.sign(resemblance)
        shifts: Floats = parts * (way * gap / abs(resemblance) if way > 0 and gap > 0 else 0.0)
        return shifts

    def weight_to_teach(self, sign: int) -> int:
        """The least weight that makes this message a report's copy, against the user's earlier lessons."""
        weight = UNIT
        while (
            weight < MAX_WEIGHT
            and self._parts @ ((sign * self._net + weight) / (self._gross + weight)) < REPORTED
        ):
            weight *= 2
        return weight

    def _closeness(self, parts: Floats, resemblance: float) -> float:
        """A newsletter's next issue has new text and the same sender. A forged sender alone is not enough."""
        whole = self._parts @ self._sender
        sender = float(parts @ self._sender / whole) if whole else 0.0
        return math.sqrt(max(resemblance * resemblance, resemblance * sender))
