"""Run a corpus through the filter, always judging a message before its label is known."""

import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from filterd.corpus import Item, interleave
from filterd.errors import InputError
from filterd.evaluation import describe
from filterd.evaluation.classes import Classes
from filterd.evaluation.learner import Learner, Message


@dataclass(frozen=True)
class Feedback:
    """How well the imagined users report. The default is at once, always and rightly."""

    delay: int = 0
    wrong_every: int | None = None
    errors_only_after: int | None = None


class Outcome(NamedTuple):
    item: Item
    label: str
    spam: bool  # The side that the label counts for.
    score: float
    category: str | None
    script: str
    size: int
    repeat: bool  # The same message had been learned before.
    untrained: bool  # The model did not yet know both sides, so the score is 0.


@dataclass
class Replay:
    learner: Learner
    classes: Classes
    feedback: Feedback
    problem: Callable[[str], None]

    def read(self, items: Iterable[Item], *, quietly: bool = False) -> Iterator[Message]:
        for item in items:
            try:
                yield self.learner.read(item)
            except InputError as error:
                if not quietly:
                    self.problem(str(error))

    def judge(self, message: Message) -> Outcome:
        label = str(message.item.label)
        model = self.learner.model
        return Outcome(
            message.item,
            label,
            label in self.classes.spam,
            model.score(message.features),
            model.category(message.features) if self.classes.by_category else None,
            describe.script(message.raw),
            len(message.raw),
            self.learner.knows(message),
            self.classes.sided and not model.trained,
        )

    def online(self, items: Iterable[Item]) -> Iterator[Outcome]:
        """Judge each message, then report it."""
        waiting: deque[tuple[int, str, Message]] = deque()
        for number, message in enumerate(self.read(items), 1):
            outcome = self.judge(message)
            if label := self._report(number, outcome):
                waiting.append((number + self.feedback.delay, label, message._replace(raw=b"")))
            while waiting and waiting[0][0] <= number:
                self.learner.learn(*waiting.popleft()[1:])
            yield outcome

    def _report(self, number: int, outcome: Outcome) -> str | None:
        """The label that the user gives this message, if any. A mistake is one in the user's eyes."""
        wrong_every, errors_only_after = self.feedback.wrong_every, self.feedback.errors_only_after
        label = outcome.label
        if wrong_every and number % wrong_every == 0:
            label = self.classes.other_than(label)
        if errors_only_after is None or number <= errors_only_after:
            return label
        wrong_side = self.classes.sided and (outcome.score > 0) != (label in self.classes.spam)
        return label if wrong_side or outcome.category not in (None, label) else None


def split(items: Sequence[Item], share: float, seed: int) -> tuple[list[Item], list[Item]]:
    """Hold out that share of each class at random. The rest comes interleaved, as `train` learns it."""
    places: dict[str | None, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(item.label, []).append(place)
    chance = random.Random(seed)
    held: set[int] = set()
    for own in places.values():
        # At least one on each side; a class of one is only learned.
        held.update(chance.sample(own, min(max(round(share * len(own)), 1), len(own) - 1)))
    learned = interleave(item for place, item in enumerate(items) if place not in held)
    return learned, [items[place] for place in sorted(held)]
