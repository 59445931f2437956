"""Users' own models, built from their lessons when needed and kept in a bounded cache."""

from collections import OrderedDict
from collections.abc import Iterable

from filterd.bayes import UNIT, Personal, PersonalLesson, Weights
from filterd.mail.aliases import Aliases
from filterd.store.lesson import Lesson, Step

MOST_LESSONS = 1000  # the newest, for one user
CACHE_BYTES = 128 << 20


class UserLessons:
    def __init__(self, lessons: Iterable[Lesson]) -> None:
        self.lessons = {lesson.key: lesson for lesson in lessons}  # oldest first
        self.model = Personal.of(map(_personal, self.lessons.values()))
        self._lesson_bytes = sum(map(_bytes, self.lessons.values()))

    @property
    def nbytes(self) -> int:
        return 1000 + self._lesson_bytes + self.model.nbytes

    def put(self, lesson: Lesson) -> None:
        if (old := self.lessons.get(lesson.key)) and old.revision == lesson.revision:
            return
        self.drop(lesson.key)
        if len(self.lessons) == MOST_LESSONS:
            self.drop(next(iter(self.lessons)))
        self.lessons[lesson.key] = lesson
        self._add(lesson, 1)

    def drop(self, key: str) -> None:
        if lesson := self.lessons.pop(key, None):
            self._add(lesson, -1)

    def _add(self, lesson: Lesson, sign: int) -> None:
        self.model.add(_personal(lesson), sign)
        self._lesson_bytes += sign * _bytes(lesson)


def _personal(lesson: Lesson) -> PersonalLesson:
    now = lesson.now
    private = Weights(UNIT - now.plain, now.private)
    return PersonalLesson(now.label, lesson.features, now.personal, private)


def _bytes(lesson: Lesson) -> int:
    return 600 + lesson.features.nbytes


class PersonalModels:
    """Not thread-safe: the copy's lock covers it."""

    def __init__(self, aliases: Aliases, reporters: Iterable[str] = ()) -> None:
        self._aliases = aliases
        # The names that each user's lessons were taught under. Mail to anyone else needs no look-up.
        self._users: dict[str, set[str]] = {}
        for reporter in reporters:
            self._users.setdefault(self._user_of(reporter), set()).add(reporter)
        self._entries: OrderedDict[str, UserLessons] = OrderedDict()
        self._bytes = 0
        self._loading: dict[str, list[Step]] = {}

    def get(self, user: str) -> Personal | None:
        if user not in self._entries:
            return None
        self._entries.move_to_end(user)
        return self._entries[user].model

    def names_of(self, user: str) -> list[str]:
        """The user's own name first, then any other that they have taught under."""
        return [user, *self._users.get(user, set()) - {user}]

    def _user_of(self, reporter: str) -> str:
        return str(self._aliases.user(reporter))

    def lacks(self, user: str) -> bool:
        return user in self._users and user not in self._entries

    def begin_load(self, user: str) -> None:
        """From here on, keep the user's changes, since the read may miss them."""
        self._loading[user] = []

    def end_load(self, user: str, entry: UserLessons | None) -> None:
        if (missed := self._loading.pop(user, None)) is None:
            return
        if entry and not entry.lessons and not missed:
            self._users.pop(user, None)
        elif entry:
            self._keep(user, entry)
            for step in missed:
                self.apply(step)

    def discard(self, reporter: str) -> None:
        """Read the user's lessons again when they are next needed."""
        self._loading.pop(user := self._user_of(reporter), None)
        if entry := self._entries.pop(user, None):
            self._bytes -= entry.nbytes

    def apply(self, step: Step) -> None:
        """Harmless for a step that the entry already has."""
        sign, lesson = step
        if not lesson.now.personal:
            return
        is_new = (user := self._user_of(lesson.reporter)) not in self._users
        self._users.setdefault(user, set()).add(lesson.reporter)
        if user in self._loading:
            self._loading[user].append(step)
            return
        if is_new:
            self._keep(user, UserLessons([]))
        if not (entry := self._entries.pop(user, None)):
            return
        self._bytes -= entry.nbytes
        if sign > 0:
            entry.put(lesson)
        elif len(entry.lessons) == MOST_LESSONS:
            return  # An older lesson may now be among the newest; read them again when needed.
        else:
            entry.drop(lesson.key)
        self._keep(user, entry)

    def _keep(self, user: str, entry: UserLessons) -> None:
        self._entries[user] = entry
        self._bytes += entry.nbytes
        while self._bytes > CACHE_BYTES and len(self._entries) > 1:
            self._bytes -= self._entries.popitem(last=False)[1].nbytes
