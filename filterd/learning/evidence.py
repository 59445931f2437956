"""What mail that lies in a mailbox teaches, though nobody has said a word about it."""

from enum import Enum
from typing import NamedTuple

from filterd.bayes import Model, Weights
from filterd.learning.agreement import YOUNG_LESSONS, is_clear_ham
from filterd.tokens.fields import EVERY_MESSAGE, FIELD_SHIFT, Features, Field

YOUNG_HARD = 0.55


class _Rule(NamedTuple):
    label: str
    plain: float  # These two multiply a full lesson's weights.
    hard: float
    limit: float | None  # The score beyond which the model knows better. None is that of clear ham.


class Evidence(Enum):
    """Some spam is read and kept, and some ham is never rescued. So none of these overrules the model."""

    KEPT = _Rule("ham", 0.75, 2.5, 4.0)
    ANSWERED = _Rule("ham", 1.0, 2.5, 5.0)
    SENT = _Rule("ham", 0.25, 0.5, 0.0)  # It may quote spam, and it is unlike most of what comes in.
    LEFT_IN_JUNK = _Rule("spam", 1.0, 0.55, 8.0)  # Our own verdict put it there.
    FOUND_IN_JUNK = _Rule("spam", 1.0, 0.55, None)  # Another filter did, or its user before we were there.

    @property
    def label(self) -> str:
        return self.value.label

    def features(self, features: Features) -> Features:
        """The headers of sent mail would teach the model to trust a forged own address."""
        if self is not Evidence.SENT:
            return features
        return features.compress((features == EVERY_MESSAGE) | (features >> FIELD_SHIFT > Field.SENDER))

    def weights(self, model: Model, features: Features) -> Weights | None:
        """None if it is not believed."""
        label, plain, hard, limit = self.value
        score = model.score(features)
        if is_clear_ham(model, score) if limit is None else model.settings.sign(label) * (score - limit) < 0:
            return None
        full = model.weigh(label, features)
        if model.settings.training != "adaptive":
            return full
        if model.spam_lessons < YOUNG_LESSONS:  # It cannot yet tell the spam that was read and kept.
            hard = min(hard, YOUNG_HARD)
        return Weights(round(full.plain * plain), round(full.hard * hard))
