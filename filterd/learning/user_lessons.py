"""One user's newest lessons, and the personal model that they make."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Self

from filterd.bayes import UNIT, Personal, PersonalLesson, Weights
from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Step

MOST_LESSONS = 1000
FEW_STEPS = 8  # For more, it is quicker to sum all the lessons again.


class UserLessons:
    """It never changes, so any thread may use it."""

    def __init__(self, oldest_first: dict[str, Lesson], model: Personal | None = None) -> None:
        self.lessons = oldest_first
        self.model = model or Personal.of(map(_personal, oldest_first.values()))
        features = sum(lesson.features.nbytes for lesson in oldest_first.values())
        self.nbytes = 1000 + 600 * len(oldest_first) + features + self.model.nbytes

    @classmethod
    def read(cls, db: Connection, names: Iterable[str]) -> Self:
        """`names` are all those that the user has taught under."""
        each = [lessons.walk(db, lessons.by_reporter(name), newest_first=True) for name in names]
        newest = heapq.merge(*each, key=lambda lesson: lesson.now.time, reverse=True)
        own = list(islice((lesson for lesson in newest if lesson.now.personal), MOST_LESSONS))
        return cls({lesson.key: lesson for lesson in reversed(own)})

    def after(self, steps: Sequence[Step]) -> "UserLessons | None":
        """A step that is already here is harmless. None if an older lesson may now be among the newest."""
        kept, changes = {**self.lessons}, list[Step]()

        def drop(key: str) -> None:
            if lesson := kept.pop(key, None):
                changes.append(Step(-1, lesson))

        for sign, lesson in steps:
            old = kept.get(lesson.key)
            if sign < 0 and len(kept) == MOST_LESSONS:
                return None
            if sign < 0:
                drop(lesson.key)
            elif not old or old.revision != lesson.revision:
                drop(lesson.key)
                if len(kept) == MOST_LESSONS:
                    drop(next(iter(kept)))
                kept[lesson.key] = lesson
                changes.append(Step(1, lesson))
        if len(changes) > FEW_STEPS:
            return UserLessons(kept)
        model = self.model.copy()
        for sign, lesson in changes:
            model.add(_personal(lesson), sign)
        return UserLessons(kept, model)


def _personal(lesson: Lesson) -> PersonalLesson:
    now = lesson.now
    private = Weights(UNIT - now.plain, now.private)
    return PersonalLesson(now.label, lesson.features, now.personal, private)
