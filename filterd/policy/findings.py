"""What a check says of a message."""

from enum import StrEnum
from typing import NamedTuple


class Effect(StrEnum):
    MODEL = "model"  # Part of the model's score. Without one, a message is unscored.
    ADDS = "adds"
    ALLOWS = "allows"  # Of these only the strongest counts, so that a forger cannot pile them up.
    # Each of the rest overrules all above it.
    VOUCHES = "vouches"  # Ham, with at most these points.
    DENIES = "denies"  # Spam, with at least these points.
    EXEMPTS = "exempts"  # Ham, with these points.
    BLOCKS = "blocks"  # Spam, with at least these points.
    SUSPENDS = "suspends"  # No verdict at all.


class Finding(NamedTuple):
    name: str
    points: float
    reason: str  # in plain words, for the recipient or the help desk
    effect: Effect = Effect.ADDS


class Name(StrEnum):
    """The findings of filterd's own checks. A site rule's has the rule's name."""

    BAYES = "BAYES"
    PERSONAL = "PERSONAL"
    PROVEN = "PROVEN"
    PROOF_FAILED = "PROOF_FAILED"
    LOOKALIKE = "LOOKALIKE"
    REPLY = "REPLY"
    CORRESPONDENT = "CORRESPONDENT"
    REPUTATION = "REPUTATION"
    ALLOWED = "ALLOWED"
    BLOCKED = "BLOCKED"
    GTUBE = "GTUBE"
    PAUSED = "PAUSED"
