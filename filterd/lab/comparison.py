"""Run filterd and its rivals on one split. The fields of `Result` are the keys of `compare --json`."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from filterd.errors import InputError
from filterd.evaluation.classes import Classes
from filterd.evaluation.figures import confusion
from filterd.evaluation.learner import Learner, Message
from filterd.evaluation.roc import Area, Roc
from filterd.lab.matrix import Occurrences, matrix, sample
from filterd.lab.rivals import class_scores, rivals
from filterd.tokens.fields import Features


class Example(NamedTuple):
    label: str
    message: Message
    occurrences: Features


@dataclass(frozen=True)
class Result:
    name: str
    learned: int
    sampled: bool
    accuracy: float
    precision: float | None  # Of spam, or among categories the mean of the classes. So is recall.
    recall: float | None
    one_minus_roca: Area | None
    seconds: float


Entry = tuple[Result, Roc | None]


def examples(messages: Iterable[Message], occurrences: Occurrences) -> list[Example]:
    return [Example(str(m.item.label), m._replace(raw=b""), occurrences(m.raw)) for m in messages]


class Comparison:
    def __init__(self, learn: Sequence[Example], held: Sequence[Example], classes: Classes) -> None:
        self._learn, self._held, self._classes = learn, held, classes
        for part in learn, held:
            if len({one.label in classes.spam if classes.sided else one.label for one in part}) < 2:
                raise InputError("too few messages: a comparison needs at least two of each of two classes")

    def ours(self, learner: Learner) -> Entry:
        started = perf_counter()
        for label, message, _ in self._learn:
            learner.learn(label, message)
        held = [one.message.features for one in self._held]
        scores = [learner.model.score(features) for features in held]
        if self._classes.by_category:
            guesses = [learner.model.category(features) for features in held]
        else:
            ham_then_spam = sorted(self._classes.names, key=self._classes.spam.__contains__)
            guesses = [ham_then_spam[score > 0] for score in scores]
        return self._entry("filterd", len(self._learn), guesses, scores, started)

    def theirs(self, seed: int) -> Iterator[Entry]:
        counts, _ = matrix([one.occurrences for one in (*self._learn, *self._held)])
        size = len(self._learn)
        # A word that only held-out mail has must not count in the size of the vocabulary.
        counts = counts[:, counts[:size].getnnz(axis=0) > 0]
        labels = [one.label for one in self._learn]
        names, numbers = np.unique(labels, return_inverse=True)
        spam = np.isin(names, list(self._classes.spam))
        for rival in rivals(counts.shape[1], size, seed):
            rows = sample(labels, rival.most or size, seed)
            started = perf_counter()
            # Tiny or uniform input upsets some solvers. Their figures then say so well enough.
            with warnings.catch_warnings(action="ignore"):
                by_class = class_scores(rival.estimator.fit(counts[rows], numbers[rows]), counts[size:])
            by_class = np.nan_to_num(by_class)
            scores = by_class[:, spam].max(1) - by_class[:, ~spam].max(1) if self._classes.sided else []
            yield self._entry(rival.name, len(rows), names[by_class.argmax(1)].tolist(), scores, started)

    def _entry(self, name: str, learned: int, guesses: list[str], scores: ArrayLike, started: float) -> Entry:
        seconds, classes = perf_counter() - started, self._classes
        truths = [one.label for one in self._held]
        found = confusion(zip(truths, guesses, strict=True), classes.names)
        if classes.by_category:
            judged = [own for own in found.classes.values() if own.messages]
            precision: float | None = mean(own.precision or 0.0 for own in judged)
            recall: float | None = mean(own.recall or 0.0 for own in judged)
        else:
            (own,) = (own for label, own in found.classes.items() if label in classes.spam)
            precision, recall = own.precision, own.recall
        roc = None
        if classes.sided:
            spam = np.isin(truths, list(classes.spam))
            roc = Roc(np.asarray(scores)[~spam], np.asarray(scores)[spam])
        sampled, area = learned < len(self._learn), roc.area() if roc else None
        return Result(name, learned, sampled, found.accuracy, precision, recall, area, seconds), roc
