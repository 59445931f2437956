"""How much a user's report counts for the other users: by how many of them have said the same."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from filterd.bayes import UNIT, Model, Weights
from filterd.learning.campaigns import Report
from filterd.tokens.fields import Features

DECISIVE = 3  # Users whose agreement turns any verdict.
CLEAR = 2.0  # Points above the threshold from which mail is clearly spam. Ham is clear from 0 down.
ROOM = 0.7  # Points that a lone report leaves to the threshold, since another copy has other headers.
TURNED = 3.0  # Points past the threshold to which agreement takes a message, for the same reason.
MOST_HARD = 16 * UNIT
# With fewer lessons of spam, a score near 0 is ignorance and no verdict, and each lesson is badly needed.
YOUNG_LESSONS, YOUNG_CLEAR = 60, 3.0
BISECTIONS = 7


class Votes(NamedTuple):
    users: int  # who say this of the campaign, the reporter among them, less those who say the opposite
    is_repeated: bool  # The reporter has said it of another copy.

    @classmethod
    def among(cls, reports: Sequence[Report], reporter: str, is_spam: bool) -> Self:
        same = {one.reporter for one in reports if one.is_spam == is_spam}
        opposed = {one.reporter for one in reports if one.is_spam != is_spam} - {reporter}
        return cls(len(same | {reporter}) - len(opposed), reporter in same)


def shared_weights(
    model: Model, label: str, features: Features, votes: Votes, tag_at: float, was: float | None = None
) -> Weights:
    """What the report adds to the shared counts. `was` is its score before evidence gave way to it."""
    weights = model.weigh(label, features, doubting=votes.users < 2)
    if model.settings.training != "adaptive" or not model.trained:
        return weights
    sign = model.settings.sign(label)

    def past_threshold(tried: Weights) -> float:
        """How far the message would then be on the reported side."""
        return sign * (model.score_after(label, features, tried) - tag_at)

    if votes.users >= DECISIVE:
        while weights.hard < MOST_HARD and past_threshold(weights) < TURNED:
            weights = Weights(UNIT, min(MOST_HARD, max(UNIT // 4, weights.hard * 3 // 2)))
    elif votes.users < 2 and votes.is_repeated:
        return Weights(0, 0)  # Or one user could walk a campaign across the threshold, a copy at a time.
    elif votes.users < 2:
        scores = [model.score(features)] + ([] if was is None else [was])
        if any(_is_clear(model, score, sign, tag_at) for score in scores):
            weights = _most(weights, lambda tried: past_threshold(tried) <= -ROOM)
    return weights


def _is_clear(model: Model, score: float, sign: int, tag_at: float) -> bool:
    """Whether the report goes against a verdict that one user may not turn."""
    if sign < 0:
        return score >= tag_at + CLEAR
    return is_clear_ham(model, score) and score < tag_at


def is_clear_ham(model: Model, score: float) -> bool:
    return score <= (-YOUNG_CLEAR if model.spam_lessons < YOUNG_LESSONS else 0)


def _most(full: Weights, is_allowed: Callable[[Weights], bool]) -> Weights:
    """The plain weight gives way first, since it is the hard one that helps with similar mail."""

    def part(amount: float) -> Weights:
        return Weights(max(1, round(full.plain * (2 * amount - 1))), round(full.hard * min(1, 2 * amount)))

    if is_allowed(full):
        return full
    low, high = 0.0, 1.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_allowed(part(middle)) else (low, middle)
    return part(low)
