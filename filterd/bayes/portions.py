"""A message scores at least as high as each of its portions, less an allowance.

So what lies outside a portion cannot drag the score far below it. Unseen text is in no portion but its
own, and the score is a maximum, so unseen text can raise a score and never lower it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.bayes.adaptive import Adaptive, Evidence
from filterd.bayes.counts import Floats, Scored, unmarked
from filterd.bayes.spans import TEXT, Mean
from filterd.tokens import portions
from filterd.tokens.fields import Features
from filterd.tokens.portions import Portions
from filterd.tokens.unseen import Unseen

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
    evidence = scorer.evidence([*map(unmarked, mail)])
    wholes = [Mean(one.spans) for one in evidence]
    best: dict[int, _Portion] = {}  # by message, where a portion scores higher than the whole

    def consider(number: int, found: Iterable[_Portion]) -> None:
        for portion in found:
            if portion.score > (best.get(number) or wholes[number]).score:
                best[number] = portion

    hiding = []
    for number, features in enumerate(mail):
        if own := portions.of(features):
            if own.met_at is not None:
                consider(number, _seen(scorer, evidence[number], own, own.met_at[1:], wholes[number].score))
            if own.unseen and wholes[number].score < CEILING:
                hiding.append((number, own.unseen, UNSEEN_ALLOWANCE if own.has_text else 0.0))
    if hiding and any(texts := Unseen.features([unseen for _, unseen, _ in hiding])):
        weighed = iter(scorer.evidence([*chain.from_iterable(texts)]))
        for (number, _, allowance), own_texts in zip(hiding, texts, strict=True):
            consider(number, _unseen(evidence[number], [*islice(weighed, len(own_texts))], allowance))

    return [
        (best[number].score, partial(_spread, best[number], own))
        if number in best
        else (whole.score, partial(whole.contributions, own.ratios))
        for number, (own, whole) in enumerate(zip(evidence, wholes, strict=True))
    ]


def _seen(
    scorer: Adaptive, evidence: Evidence, own: Portions, met_at: NDArray[np.int32], score: float
) -> Iterator[_Portion]:
    """Those that could raise this score."""
    wanted = []
    if own.shown is not None:
        wanted.append((met_at <= own.shown, 0.0, math.inf))
    if score < CEILING:
        wanted += [(met_at <= lead, ALLOWANCE, CEILING) for lead in own.leads]
        if own.shown is not None:
            wanted.append((met_at > own.shown, ALLOWANCE, CEILING))
    for chosen, allowance, ceiling in wanted:
        mean = Mean(scorer.among(evidence, chosen))
        yield _Portion(min(ceiling, mean.score - allowance), mean, chosen)


def _unseen(evidence: Evidence, texts: list[Evidence], allowance: float) -> Iterator[_Portion]:
    """Unseen text stands in for the text, under the message's own headers and structure."""
    heading = [span for span in evidence.spans if span.field < TEXT]
    for number, text in enumerate(texts, 1):
        mean = Mean(heading + text.spans)
        yield _Portion(min(CEILING, mean.score - allowance), mean, unseen=texts[:number])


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
