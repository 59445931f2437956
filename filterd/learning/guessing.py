"""Label mail by classification EM: score it, learn the surest, and score it again.

The model is filterd's own, so what converges here is what the store will hold. Soft EM on a textbook
model ranked no better than the labels alone.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from statistics import median
from typing import NamedTuple

from filterd.bayes import UNIT, Model, Weights
from filterd.errors import InputError
from filterd.learning.local_model import LocalModel
from filterd.learning.samples import Sample
from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Source
from filterd.tokens.fields import Features

# The share of each class that each round believes. It starts low, as an early mistake breeds more.
ROUNDS = (0.03, 0.06, 0.12, 0.25, 0.45, 0.65, 0.85)
SPAM_CAUTION = 0.8  # Of that share. Ham taken for spam is the costly mistake.
LEAST_SPAM = 0.07  # Of the mailbox. With less, EM takes some kind of ham for the spam.
KNOWN_SPAM = 200  # Lessons of one kind that are enough to show how spam scores.
FEW_SPAM = 30  # Up to this many labels, one of them alone can make a kind of ham look like spam.
# Guesses are many and some are wrong, so they must neither drown the labels nor make the model sure.
MOST_WEIGHT = 1 / 16  # Of one guess, in lessons.
PER_LABEL = 3.0  # What all the unlabelled mail may weigh, for each label.

Taught = tuple[str, Sample]


class _Counts(NamedTuple):
    """What one lesson adds to the model."""

    label: str
    features: Features
    weights: Weights

    def add_to(self, model: Model, sign: int = 1) -> None:
        model.add(self.label, self.features, [sign * weight for weight in self.weights])


class Guesser:
    """Works on a copy of the stored model, as it will be once the labelled mail is learned."""

    def __init__(
        self, db: Connection, local: LocalModel, labelled: Sequence[Taught], unlabelled: Iterable[Sample]
    ) -> None:
        self._model = model = Model(local.model.settings)
        for label, column in local.model.columns().items():
            model.add(label, *column)
        new = {sample.identity: (label, sample) for label, sample in labelled}
        unknown = {sample.identity: sample for sample in unlabelled if sample.identity not in new}
        for lesson in _stored(db, [*new, *unknown]):
            repeated = lesson.now.source is Source.ADMINISTRATOR and lesson.identity in new
            if repeated and new[lesson.identity][0] == lesson.now.label:
                del new[lesson.identity]
            elif repeated or lesson.now.source is Source.GUESS:  # An old guess would vouch for itself.
                _counts(lesson).add_to(model, -1)
            else:
                unknown.pop(lesson.identity, None)
        known = [_counts(lesson) for lesson in _reported_spam(db, local) if lesson.identity not in new]
        known += [one for one in self._learn(new.values()) if self._is_spam(one.label)][-KNOWN_SPAM:]
        if not model.trained:
            raise InputError("--unlabelled needs some ham and some spam to start from; add --ham and --spam")

        # Those that nobody has labelled. An identity is a hash, so this order mixes the classes.
        self.samples = [unknown[identity] for identity in sorted(unknown)]
        counts = local.head.by_share("count").items()
        labels = len(new) + sum(count for (source, _), count in counts if source != Source.GUESS)
        # The least weight is 1 / UNIT, so of a very large mailbox only some is guessed at.
        self._considered = self.samples[: int(PER_LABEL * labels * UNIT)]
        self.weight = min(MOST_WEIGHT, PER_LABEL * labels / max(1, len(self._considered)))
        self._may_be_spam, outscoring = self._vouched_for(known), self._outscoring(known)
        self._spam = 2 * len(outscoring)
        self.lacks_spam = 2 * len(outscoring & self._may_be_spam) < LEAST_SPAM * len(self._considered)

    def guess(self, progress: Callable[[Sequence[float]], Iterable[float]]) -> list[Taught]:
        """The last round's labels."""
        guesses: list[Taught] = []
        for share in () if self.lacks_spam else progress(ROUNDS):
            with self._believing(guesses):
                guesses = self._surest(share)
        return guesses

    def _outscoring(self, known: Sequence[_Counts]) -> set[int]:
        """Half of all spam, and little ham, outscores the median spam that the model has not seen."""
        scores = []
        for one in known:
            one.add_to(self._model, -1)
            scores.append(self._model.score(one.features))
            one.add_to(self._model)
        typical = max(0.0, median(scores or [0.0]))
        return {at for at, one in enumerate(self._considered) if self._model.score(one.features) > typical}

    def _vouched_for(self, known: Sequence[_Counts]) -> set[int]:
        """The places of the mail that the labels alone lean to call spam, whichever one spam is left out."""

        def leaning(places: Iterable[int]) -> set[int]:
            return {place for place in places if self._model.score(self.samples[place].features) > 0}

        places = leaning(range(len(self._considered)))
        for one in known if 1 < len(known) <= FEW_SPAM else ():
            one.add_to(self._model, -1)
            places = leaning(places)
            one.add_to(self._model)
        return places

    def _surest(self, share: float) -> list[Taught]:
        model, labels = self._model, self._model.labels
        ranked: dict[str, list[tuple[float, int]]] = {label: [] for label in labels}
        for place, sample in enumerate(self._considered):
            score = model.score(sample.features)
            for label in labels if len(labels) == 2 else [model.category(sample.features)]:
                if score * model.settings.sign(label) > 0 and (score < 0 or place in self._may_be_spam):
                    ranked[label].append((-abs(score), place))
        suspects = sum(len(own) for label, own in ranked.items() if self._is_spam(label))
        spam_share = share * SPAM_CAUTION * min(1, self._spam / max(suspects, 1))
        chosen: dict[int, str] = {}
        for label, own in ranked.items():
            most = int(len(own) * (spam_share if self._is_spam(label) else share))
            chosen |= {place: label for _, place in sorted(own)[:most]}
        return [(chosen[place], self.samples[place]) for place in sorted(chosen)]

    @contextmanager
    def _believing(self, guesses: Iterable[Taught]) -> Iterator[None]:
        learned = self._learn(guesses, self.weight)
        yield
        for one in learned:
            one.add_to(self._model, -1)

    def _learn(self, taught: Iterable[Taught], weight: float = 1.0) -> list[_Counts]:
        learned = []
        for label, sample in taught:
            learned.append(
                _Counts(label, sample.features, self._model.weigh(label, sample.features).times(weight))
            )
            learned[-1].add_to(self._model)
        return learned

    def _is_spam(self, label: str) -> bool:
        return label in self._model.settings.spam_classes


def _counts(lesson: Lesson) -> _Counts:
    return _Counts(lesson.now.label, lesson.features, Weights(lesson.now.plain, lesson.now.hard))


def _stored(db: Connection, identities: Sequence[str]) -> Iterator[Lesson]:
    for at in range(0, len(identities), lessons.PAGE):
        yield from lessons.about(db, identities[at : at + lessons.PAGE])


def _reported_spam(db: Connection, local: LocalModel) -> Iterator[Lesson]:
    for source, label in local.head.by_share("count"):
        if source != Source.GUESS and label in local.model.settings.spam_classes:
            yield from islice(
                lessons.walk(db, lessons.in_share(source, label), newest_first=True), KNOWN_SPAM
            )
