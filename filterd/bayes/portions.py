"""A message scores at least as high as each of its portions, less an allowance.

So what lies outside a portion cannot drag the score far below it. Unseen text is in no portion but its
own, and the score is a maximum, so unseen text can raise a score and never lower it.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.bayes.adaptive import Adaptive, Evidence
from filterd.bayes.counts import Floats, Scored, unmarked
from filterd.bayes.spans import TEXT, Mean
from filterd.tokens import portions
from filterd.tokens.fields import Features
from filterd.tokens.portions import Portions

# Points. One of several portions may look like spam by chance.
ALLOWANCE = 3.0
UNSEEN_ALLOWANCE = 1.5
CEILING = 10.0  # A portion may get a message tagged but should not get it refused.


class _Portion(NamedTuple):
    score: float  # After the allowance.
    mean: Mean
    chosen: NDArray[np.bool_] | None = None  # Its features among those of the text, if it has any of them.
    unseen: Sequence[Evidence] = ()  # Or else the unseen texts, up to its own.


def judge(scorer: Adaptive, mail: Sequence[Features]) -> list[Scored]:
    """Each message's score, and its contributions: of its features but the marker, then of any unseen ones."""
    scored: list[Scored] = []
    for features, evidence in zip(mail, scorer.evidence([*map(unmarked, mail)]), strict=True):
        whole, best = Mean(evidence.spans), None
        score = whole.score
        if own := portions.of(features):
            for portion in _portions(scorer, evidence, own, score):
                if portion.score > score:
                    score, best = portion.score, portion
        parts = partial(_spread, best, evidence) if best else partial(whole.contributions, evidence.ratios)
        scored.append((score, parts))
    return scored


def _portions(scorer: Adaptive, evidence: Evidence, own: Portions, score: float) -> Iterator[_Portion]:
    """Those that could raise this score."""
    if own.met_at is not None:
        met_at, wanted = own.met_at[1:], []
        if own.shown is not None:
            wanted.append((met_at <= own.shown, 0.0, math.inf))
        if score < CEILING:
            wanted += [(met_at <= lead, ALLOWANCE, CEILING) for lead in own.leads]
            if own.shown is not None:
                wanted.append((met_at > own.shown, ALLOWANCE, CEILING))
        for chosen, allowance, ceiling in wanted:
            mean = Mean(scorer.among(evidence, chosen))
            yield _Portion(min(ceiling, mean.score - allowance), mean, chosen)
    if own.unseen and score < CEILING and (texts := own.unseen()):
        # Unseen text stands in for the text, under the message's own headers and structure.
        heading = [span for span in evidence.spans if span.field < TEXT]
        allowance, unseen = UNSEEN_ALLOWANCE if own.has_text else 0.0, scorer.evidence(texts)
        for number, text in enumerate(unseen, 1):
            mean = Mean(heading + text.spans)
            yield _Portion(min(CEILING, mean.score - allowance), mean, unseen=unseen[:number])


def _spread(portion: _Portion, evidence: Evidence) -> Floats:
    """The portion's contributions in their places. Its features bear the allowance by their strength."""
    ratios = np.concatenate([text.ratios for text in (evidence, *portion.unseen)], axis=1)
    chosen = np.zeros(ratios.shape[1], np.bool_)
    if portion.chosen is None:
        chosen[-portion.unseen[-1].terms.shape[1] :] = True
    else:
        chosen |= portion.chosen
    chosen[: sum(span.size for span in evidence.spans if span.field < TEXT)] = True
    places = chosen.nonzero()[0]
    own = portion.mean.contributions(ratios.take(places, axis=1))
    strengths = np.abs(own) + 1e-12
    found = np.zeros(len(chosen))
    found[places] = own - strengths * ((own.sum() - portion.score) / strengths.sum())
    return found
