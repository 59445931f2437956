"""A change being planned. Nobody else sees it until it is stored."""

from collections.abc import Sequence

from filterd.bayes import Model, Personal
from filterd.learning.local_model import LocalModel
from filterd.store import lessons
from filterd.store.lesson import Lesson, Step, removals
from filterd.tokens.fields import Features


class Draft:
    def __init__(self, local: LocalModel) -> None:
        self.epoch = local.position.epoch
        self.steps: list[Step] = []
        self.rate: tuple[str, int] | None = None
        self.ceilings: list[tuple[lessons.Span, int]] = []

    def add(self, lesson: Lesson) -> None:
        self.steps.append(Step(1, lesson))

    def remove(self, *old: Lesson) -> None:
        self.steps += removals(old)


class Trial:
    """The models as a draft would leave them, so that each of its lessons is weighed after the last."""

    def __init__(self, local: LocalModel, draft: Draft, messages: Sequence[Features], user: str) -> None:
        self._steps, self._user, self._personal = draft.steps, user, local.personal
        self._model = local.model.excerpt(messages, local.lock)
        self._own = self._personal.lessons_of(user)
        self._in_model = self._in_own = 0  # How many of the steps each has. The last is seldom asked about.

    @property
    def model(self) -> Model:
        for sign, lesson in self._steps[self._in_model :]:
            if (now := lesson.now).plain:
                self._model.add(now.label, lesson.features, (sign * now.plain, sign * now.hard))
        self._in_model = len(self._steps)
        return self._model

    @property
    def personal(self) -> Personal | None:
        steps = [
            step
            for step in self._steps[self._in_own :]
            if step.lesson.now.personal and self._personal.user_of(step.lesson.reporter) == self._user
        ]
        self._in_own = len(self._steps)
        if steps and self._own:
            self._own = self._own.after(steps)
        return self._own.model if self._own else None
