"""What a site may choose about the model, and the unit that counts are kept in."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

UNIT = 256  # One full lesson. Weights are integers so that a lesson can be subtracted exactly.


class Weights(NamedTuple):
    """What a lesson adds to each of its features, in each of the two planes of counts."""

    plain: int  # The same for every believable lesson.
    hard: int  # Larger the less sure the model was.

    def times(self, factor: float) -> "Weights":
        return Weights(round(self.plain * factor), round(self.hard * factor))


@dataclass(frozen=True)
class Settings:
    events: Literal["multinomial", "bernoulli"] = "multinomial"
    training: Literal["adaptive", "textbook"] = "adaptive"
    alpha: float | None = None  # Smoothing, in lessons. None takes the default of the training.
    spam_classes: frozenset[str] = frozenset({"spam"})  # Every other label counts as ham.

    def sign(self, label: str) -> int:
        """The way that a lesson with this label moves the score."""
        return 1 if label in self.spam_classes else -1
