"""A message scores at least as high as each of its portions, less an allowance.

So what lies outside a portion cannot drag the score far below it. Unseen text is in no portion but its
own, and the score is a maximum, so unseen text can raise a score and never lower it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.bayes.counts import Floats, Scored, unmarked
from filterd.tokens import portions
from filterd.tokens.fields import FIELD_SHIFT, Features, Field
from filterd.tokens.portions import Portions, Reach

# Points. One of several portions may look like spam by chance.
ALLOWANCE = 3.0
UNSEEN_ALLOWANCE = 1.5
CEILING = 10.0  # A portion may get a message tagged but should not get it refused.

_TEXT = Field.LATIN << FIELD_SHIFT


class _Portion(NamedTuple):
    features: Features
    places: NDArray[np.intp]  # Of their contributions, among the message's.
    allowance: float
    ceiling: float


def judge(scorer: Callable[[Sequence[Features]], list[Scored]], mail: Sequence[Features]) -> list[Scored]:
    """Each message's score, and its contributions: of its features but the marker, then of any unseen ones."""
    tokens = [*map(unmarked, mail)]
    scored = scorer(tokens)
    found = [
        (number, portion)
        for number, features in enumerate(mail)
        if (own := portions.of(features))
        for portion in _portions(tokens[number], own, scored[number][0])
        if len(portion.features)
    ]
    if found:
        for (number, portion), (score, parts) in zip(
            found, scorer([one.features for _, one in found]), strict=True
        ):
            allowed = min(portion.ceiling, score - portion.allowance)
            if allowed > scored[number][0]:
                scored[number] = allowed, partial(_spread, portion, parts, allowed, len(tokens[number]))
    return scored


def _portions(tokens: Features, own: Portions, score: float) -> list[_Portion]:
    """Those that could raise this score."""

    def among(chosen: NDArray[np.bool_], allowance: float, ceiling: float) -> _Portion:
        places = chosen.nonzero()[0]
        return _Portion(tokens.take(places), places, allowance, ceiling)

    found = []
    if own.reach is not None:
        reach = own.reach[1:]
        if own.has_offered:
            found.append(among(reach <= Reach.SHOWN, 0.0, np.inf))
        if score < CEILING:
            found += [among(reach <= lead, ALLOWANCE, CEILING) for lead in range(own.leads)]
            if own.has_offered:
                found.append(among((reach == Reach.OFFERED) | (tokens < _TEXT), ALLOWANCE, CEILING))
    if own.unseen and score < CEILING:
        # Unseen text stands in for the text, under the message's own headers and structure.
        heading, first = int(tokens.searchsorted(_TEXT)), len(tokens)
        allowance = UNSEEN_ALLOWANCE if own.has_text else 0.0
        for text in own.unseen():
            places = np.concatenate((np.arange(heading), np.arange(first, first + len(text))))
            found.append(_Portion(np.concatenate((tokens[:heading], text)), places, allowance, CEILING))
            first += len(text)
    return found


def _spread(portion: _Portion, parts: Callable[[], Floats], score: float, features: int) -> Floats:
    """The portion's contributions in their places. Its features bear the allowance by their strength."""
    own = parts()
    strengths = np.abs(own) + 1e-12
    found = np.zeros(max(features, portion.places[-1] + 1))
    found[portion.places] = own - strengths * ((own.sum() - score) / strengths.sum())
    return found
