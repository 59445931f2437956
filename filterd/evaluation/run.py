"""The two kinds of evaluation, each with its learning curve."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from filterd.corpus import Item
from filterd.evaluation.figures import roc_of
from filterd.evaluation.replay import Outcome, Replay

Progress = Callable[[Sequence[Item], str], Iterable[Item]]

_FIRST_STAGE = 10
_CURVE_SAMPLE = 2000


class Stage(NamedTuple):
    """A point on the learning curve."""

    messages: int
    mistakes: float  # Per cent: at a threshold of 0, or by category where there are no sides.
    one_minus_roca: float | None


@dataclass(frozen=True)
class Run:
    outcomes: list[Outcome]
    stages: list[Stage]
    learned_first: int | None = None  # With a holdout, the size of the other part.


def online(replay: Replay, items: Sequence[Item], progress: Progress, *, curve: bool) -> Run:
    outcomes = list(replay.online(progress(items, "Replaying")))
    counts = _checkpoints(len(outcomes), 60) if curve else []
    return Run(outcomes, [_stage(count, outcomes[:count], replay.classes.sided) for count in counts])


def holdout(
    replay: Replay, learn: Sequence[Item], held: Sequence[Item], progress: Progress, *, curve: bool
) -> Run:
    counts = _checkpoints(len(learn), 10) if curve else []
    sample = held[:: 1 + len(held) // _CURVE_SAMPLE]
    stages = []
    count = 0
    for count, _ in enumerate(replay.online(progress(learn, "Learning")), 1):
        if count in counts:
            # The full pass below names any that cannot be read.
            judged = [replay.judge(message) for message in replay.read(sample, quietly=True)]
            stages += [_stage(count, judged, replay.classes.sided)] if judged else []
    return Run([replay.judge(message) for message in replay.read(progress(held, "Judging"))], stages, count)


def _checkpoints(total: int, about: int) -> list[int]:
    if not total:
        return []
    return sorted({round(count) for count in np.geomspace(min(_FIRST_STAGE, total / 2 + 0.5), total, about)})


def _stage(count: int, outcomes: Sequence[Outcome], sided: bool) -> Stage:
    wrong = sum((o.score > 0) != o.spam if sided else o.category != o.label for o in outcomes)
    ranked = sided and len({outcome.spam for outcome in outcomes}) == 2
    return Stage(count, 100 * wrong / len(outcomes), roc_of(outcomes).area().percent if ranked else None)
