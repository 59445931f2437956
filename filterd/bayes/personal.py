"""One user's own lessons."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from filterd.bayes import sparse
from filterd.bayes.counts import field_spans
from filterd.bayes.settings import Weights
from filterd.bayes.table import Arrays
from filterd.tokens.fields import Features, Field

WEIGHT = 2  # In a row, it follows the private plain and hard counts.
SHARED = Weights(0, 0)

Rows = dict[str, NDArray[np.int32]]  # For a message's features, by label.


class PersonalLesson(NamedTuple):
    label: str
    features: Features
    weight: int  # How much it counts in a message's resemblance to this user's lessons.
    private: Weights = SHARED  # What it counts for this user, if the shared counts left it out.


class Personal:
    """A sparse column per label: sixteen bytes a feature and no slack."""

    def __init__(self) -> None:
        self.lessons = 0
        self._columns: dict[str, sparse.Column] = {}
        # Sums of the private counts by label: a row for the lessons themselves, then one per field.
        self.private: dict[str, NDArray[np.int64]] = {}
        self._looked_up: tuple[Features, Rows] | None = None

    @classmethod
    def of(cls, lessons: Iterable[PersonalLesson]) -> Self:
        """Sorted once, instead of once for each lesson."""
        personal, by_label = cls(), dict[str, list[PersonalLesson]]()
        for lesson in lessons:
            by_label.setdefault(lesson.label, []).append(lesson)
            personal._tally(lesson, 1)
        for label, own in by_label.items():
            rows = [(*lesson.private, lesson.weight) for lesson in own]
            personal._columns[label] = sparse.of_lessons([lesson.features for lesson in own], rows)
        return personal

    @classmethod
    def over(cls, arrays: Arrays) -> Self:
        """What `arrays` gave, used where it lies."""
        personal = cls()
        personal.lessons = arrays["lessons"].item()
        for name, array in arrays.items():
            kind, _, label = name.partition(" ")
            if kind == "features":
                personal._columns[label] = array, arrays[f"counts {label}"]
            elif kind == "private":
                personal.private[label] = array
        return personal

    def arrays(self) -> Arrays:
        found: dict[str, NDArray[Any]] = {"lessons": np.array([self.lessons])}
        for label, (features, counts) in self._columns.items():
            found |= {f"features {label}": features, f"counts {label}": counts}
        return found | {f"private {label}": sums for label, sums in self.private.items()}

    def copy(self) -> Self:
        """It costs next to nothing, since no array is ever changed in place."""
        twin = type(self)()
        twin.lessons, twin._columns, twin.private = self.lessons, {**self._columns}, {**self.private}
        return twin

    def add(self, lesson: PersonalLesson, sign: int = 1) -> None:
        """With a sign of -1, take it back."""
        self._tally(lesson, sign)
        self._looked_up = None
        row = sign * np.array([*lesson.private, lesson.weight], np.int32)
        if old := self._columns.pop(lesson.label, None):
            column = sparse.with_lesson(old, lesson.features, row)
        else:
            column = sparse.of_lessons([lesson.features], [row])
        if len(column[0]):
            self._columns[lesson.label] = column

    @property
    def nbytes(self) -> int:
        return sum(keys.nbytes + counts.nbytes for keys, counts in self._columns.values())

    def about(self, features: Features) -> Self:
        """The same lessons, for a caller that will ask for these features more than once."""
        twin = self.copy()
        twin._looked_up = features, self.get(features)
        return twin

    def get(self, features: Features) -> Rows:
        if self._looked_up and np.array_equal(features, self._looked_up[0]):
            return self._looked_up[1]
        return {label: sparse.rows_of(column, features) for label, column in self._columns.items()}

    def _tally(self, lesson: PersonalLesson, sign: int) -> None:
        self.lessons += sign
        if lesson.private.plain:
            sizes = np.zeros((1 + len(Field), 1), np.int64)
            fields, _, own = field_spans(lesson.features[1:])
            sizes[0], sizes[1:, 0][fields] = 1, own
            sums = self.private.pop(lesson.label, 0) + sign * sizes * lesson.private
            if sums.any():
                self.private[lesson.label] = sums
