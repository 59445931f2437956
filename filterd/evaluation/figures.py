"""Sum outcomes up. The fields here are the keys of `evaluate --json`, and shares run from 0 to 1."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from filterd.corpus import printable
from filterd.errors import InputError
from filterd.evaluation import describe
from filterd.evaluation.classes import Classes
from filterd.evaluation.replay import Outcome
from filterd.evaluation.roc import Area, Roc

SIDES = ("ham", "spam")
_THRESHOLDS = (1, 2, 3, 4, 5, 6, 8, 10, 15)
_WORST = 15


@dataclass(frozen=True)
class ClassFigures:
    messages: int
    precision: float | None  # None if nothing was taken for this class.
    recall: float | None


@dataclass(frozen=True)
class Confusion:
    accuracy: float
    matrix: dict[str, dict[str, int]]  # By true class, then by the class that it was taken for.
    classes: dict[str, ClassFigures]


@dataclass(frozen=True)
class Cost:
    threshold: float
    ham_tagged: int
    spam_missed: int


@dataclass(frozen=True)
class ScriptErrors:
    ham: int
    spam: int
    ham_above_zero: int
    spam_not_above_zero: int
    ham_tagged: int
    spam_not_tagged: int


@dataclass(frozen=True)
class Mistake:
    number: int  # Its place in the run, from 1: early mistakes are a young model's.
    name: str
    label: str
    score: float
    title: str


@dataclass(frozen=True)
class Filtering:
    one_minus_roca: Area
    spam_missed_at_1_in_1000_ham: float
    tag_at: float
    at_zero: Confusion
    at_tag: Confusion
    thresholds: list[Cost]
    scripts: dict[str, ScriptErrors]
    worst_ham: list[Mistake]
    worst_spam: list[Mistake]


@dataclass(frozen=True)
class Figures:
    messages: int
    repeats: int
    unscored: int
    filtering: Filtering | None  # None unless there is both spam and ham.
    categories: Confusion | None  # None if there is only spam and ham.


def figures(outcomes: Sequence[Outcome], classes: Classes, tag_at: float) -> Figures:
    if len({outcome.spam if classes.sided else outcome.label for outcome in outcomes}) < 2:
        raise InputError("too few messages: those judged must include both spam and ham")
    categories = ((outcome.label, str(outcome.category)) for outcome in outcomes)
    return Figures(
        len(outcomes),
        sum(outcome.repeat for outcome in outcomes),
        sum(outcome.untrained for outcome in outcomes),
        _filtering(outcomes, tag_at) if classes.sided else None,
        confusion(categories, classes.names) if classes.by_category else None,
    )


def roc_of(outcomes: Sequence[Outcome]) -> Roc:
    return Roc([o.score for o in outcomes if not o.spam], [o.score for o in outcomes if o.spam])


def confusion(pairs: Iterable[tuple[str, str]], names: Sequence[str]) -> Confusion:
    """From (truth, guess) pairs. A guess outside the names, as an untrained model makes, is just wrong."""
    counts = Counter(pairs)
    truths: Counter[str] = Counter()
    guesses: Counter[str] = Counter()
    for (truth, guess), times in counts.items():
        truths[truth] += times
        guesses[guess] += times
    return Confusion(
        sum(counts[name, name] for name in names) / counts.total(),
        {truth: {guess: counts[truth, guess] for guess in names} for truth in names},
        {
            name: ClassFigures(
                truths[name],
                counts[name, name] / guesses[name] if guesses[name] else None,
                counts[name, name] / truths[name] if truths[name] else None,
            )
            for name in names
        },
    )


def _filtering(outcomes: Sequence[Outcome], tag_at: float) -> Filtering:
    roc = roc_of(outcomes)
    by_script: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        by_script.setdefault(outcome.script, []).append(outcome)
    return Filtering(
        roc.area(),
        roc.spam_missed(one_ham_in=1000),
        tag_at,
        confusion(((SIDES[o.spam], SIDES[o.score > 0]) for o in outcomes), SIDES),
        confusion(((SIDES[o.spam], SIDES[o.score >= tag_at]) for o in outcomes), SIDES),
        [_cost(roc, threshold) for threshold in sorted({tag_at, *_THRESHOLDS})],
        {
            script: _script_errors(roc_of(own), tag_at)
            for script, own in sorted(by_script.items(), key=lambda pair: -len(pair[1]))
        },
        _worst(outcomes, spam=False),
        _worst(outcomes, spam=True),
    )


def _cost(roc: Roc, threshold: float) -> Cost:
    return Cost(float(threshold), int((roc.ham >= threshold).sum()), int((roc.spam < threshold).sum()))


def _script_errors(roc: Roc, tag_at: float) -> ScriptErrors:
    at_zero = int((roc.ham > 0).sum()), int((roc.spam <= 0).sum())
    at_tag = _cost(roc, tag_at)
    return ScriptErrors(len(roc.ham), len(roc.spam), *at_zero, at_tag.ham_tagged, at_tag.spam_missed)


def _worst(outcomes: Sequence[Outcome], *, spam: bool) -> list[Mistake]:
    wrong = [(number, o) for number, o in enumerate(outcomes, 1) if o.spam == spam != (o.score > 0)]
    wrong.sort(key=lambda pair: -abs(pair[1].score))
    return [Mistake(n, printable(o.item.name), o.label, o.score, _title(o)) for n, o in wrong[:_WORST]]


def _title(outcome: Outcome) -> str:
    with suppress(InputError):  # In a live mailbox it may have moved since it was judged.
        return describe.title(outcome.item.read())
    return ""
