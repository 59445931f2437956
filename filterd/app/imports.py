"""Learn many messages at once, under one ID that takes them all back."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from filterd.app import reported_messages
from filterd.app.access.actors import Actor
from filterd.app.parts import Parts
from filterd.errors import InputError
from filterd.learning.guessing import Guesser
from filterd.learning.samples import Sample, in_bulk
from filterd.learning.teaching_rules import GUESSER, Reporter, Result
from filterd.store.history import Record
from filterd.store.lessons import PAGE

Taught = tuple[str, Sample]  # a label, and what is learned of a message


def new_import_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"


class Guesses(NamedTuple):
    sure: list[Taught]
    weight: float  # of each
    doubted: list[str]  # identities
    lacks_spam: bool  # Too little of the mail looks like the site's spam to guess at all.


class Import:
    """It knows its ID before it stores anything, and what came of it even if it is cut short."""

    def __init__(self, parts: Parts, reporter: Reporter, weight: float = 1.0) -> None:
        self._parts, self._reporter, self._weight = parts, reporter, weight
        self.id = new_import_id()
        self.results = Counter[tuple[Result, str]]()  # by label
        self.evicted = 0

    def learn(self, taught: Iterable[Taught]) -> None:
        writer, taught = self._parts.writer, iter(taught)
        evicted = writer.evicted
        try:
            while page := list(islice(taught, PAGE)):
                results = self._parts.teacher.learn(page, self._reporter, self.id, self._weight)
                self.results.update(zip(results, (label for label, _ in page), strict=True))
                writer.fold_if_due(writer.head, bulk=True)
        finally:
            self.evicted += writer.evicted - evicted


class Imports:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def read(self, mail: Iterable[tuple[str, bytes]]) -> Iterator[Taught]:
        """From labels and messages. It uses the other cores by forking, so the caller must have no threads."""
        return in_bulk(self._parts.sampler(), mail)

    def recorded(self, record: Record, label: str) -> Taught:
        if not (found := reported_messages.recorded(self._parts.db, record)):
            raise InputError(f"the history no longer has enough of {record.id} to learn from; teach the file")
        return label, found.sample

    def start(self, actor: Actor, for_user: str | None = None) -> Import:
        return Import(self._parts, self._parts.rights.reporter(actor, for_user))

    def guess(
        self,
        actor: Actor,
        labelled: Sequence[Taught],
        unlabelled: Iterable[Sample],
        progress: Callable[[Sequence[float]], Iterable[float]],
    ) -> Guesses:
        """Labels for unsorted mail, by the model as it will be once `labelled` is learned. Nothing is stored."""
        self._parts.rights.require_administrator(actor)
        self._parts.local.catch_up()
        guesser = Guesser(self._parts.db, self._parts.local, labelled, unlabelled)
        sure = guesser.guess(progress)
        doubted = {one.identity for one in guesser.samples} - {one.identity for _, one in sure}
        return Guesses(sure, guesser.weight, list(doubted), guesser.lacks_spam)

    def start_guesses(self, actor: Actor, guesses: Guesses) -> Import:
        self._parts.rights.require_administrator(actor)
        # An earlier run may have guessed at a message that this one doubts.
        for at in range(0, len(guesses.doubted), PAGE):
            self._parts.teacher.forget(guesses.doubted[at : at + PAGE], GUESSER)
        return Import(self._parts, GUESSER, guesses.weight)
