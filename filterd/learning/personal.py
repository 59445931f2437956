"""Users' own models. Most lie in the model file; one that has changed since is read from Redis, and cached."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from filterd.bayes import Personal
from filterd.learning.user_lessons import UserLessons
from filterd.mail.aliases import Aliases
from filterd.store import packing
from filterd.store.connection import Connection
from filterd.store.lesson import Step
from filterd.store.packing import Bytes

CACHE_BYTES = 128 << 20
MOST_OPEN = 1000  # Of those in the file. Each costs a process about 2 KB.


class PersonalModels:
    """Safe from any thread, so long as one at a time calls `apply`."""

    def __init__(
        self, aliases: Aliases, reporters: Iterable[str] = (), filed: Mapping[str, Bytes] | None = None
    ) -> None:
        """`filed` is what `to_file` gave."""
        self._aliases = aliases
        # The names that each user's lessons were taught under. Mail to anyone else needs no look-up.
        self._users: dict[str, frozenset[str]] = {}
        for reporter in reporters:
            self._note(reporter)
        self._filed = filed = filed or {}
        self._open = lru_cache(MOST_OPEN)(
            lambda names: Personal.over(packing.unpack(data)[1]) if (data := filed.get(_key(names))) else None
        )
        self._changed: dict[str, frozenset[str]] = {}  # since the file, in which they have these names
        self._to_file: dict[str, bytes] = {}
        self._cache: OrderedDict[str, UserLessons] = OrderedDict()
        self._bytes = 0
        self._missed: dict[str, list[Step]] = {}  # by the read that is under way
        self._lock, self._reading = threading.Lock(), threading.Lock()

    def get(self, user: str) -> Personal | None:
        """If this process `lacks` it, it is the file's older one, or None."""
        if not (names := self._users.get(user)):
            return None
        if entry := self.lessons_of(user):
            return entry.model
        return self._open(self._changed.get(user, names))

    def lessons_of(self, user: str) -> UserLessons | None:
        """None unless they have been loaded."""
        with self._lock:
            if user not in self._cache:
                return None if user in self._users else _NO_LESSONS
            self._cache.move_to_end(user)
            return self._cache[user]

    def names_of(self, user: str) -> list[str]:
        """The user's own name first, then any other that they have taught under."""
        return [user, *self._users.get(user, frozenset()) - {user}]

    def lacks(self, user: str) -> bool:
        names = self._users.get(user)
        return bool(names) and user not in self._cache and (user in self._changed or not self._open(names))

    def load(self, db: Connection, user: str) -> None:
        with self._reading:
            with self._lock:
                if user in self._cache or user not in self._users:
                    return
                self._missed[user] = missed = list[Step]()
            try:
                entry: UserLessons | None = UserLessons.read(db, self.names_of(user))
                with self._lock:
                    entry = entry and entry.after(missed)
                    if entry and not entry.lessons:
                        del self._users[user]
                    elif entry:
                        self._keep(user, entry)
            finally:
                with self._lock:
                    del self._missed[user]

    def apply(self, steps: Sequence[Step]) -> None:
        by_reporter: dict[str, list[Step]] = {}
        for step in steps:
            if step.lesson.now.personal:
                by_reporter.setdefault(self.user_of(step.lesson.reporter), []).append(step)
        for user, own in by_reporter.items():
            with self._lock:
                entry = self._cache.get(user) if user in self._users else _NO_LESSONS
                self._changed.setdefault(user, self._users.get(user, frozenset()))
                self._to_file.pop(user, None)
                self._missed.get(user, []).extend(own)
                for step in own:
                    self._note(step.lesson.reporter)
                if entry:
                    self._keep(user, entry)
            if entry:
                changed = entry.after(own)  # Mail need not wait for this.
                with self._lock:
                    self._keep(user, changed)

    def take_over(self, older: "PersonalModels") -> None:
        """Keep what this one lacks. Both must have had the same steps."""
        with older._lock:
            cached = {**older._cache}
        for user, entry in cached.items():
            if self.lacks(user):
                self._keep(user, entry)

    def unfiled(self) -> list[str]:
        """Those whose present model is neither in the file nor ready for it."""
        return [
            user
            for user, names in [*self._users.items()]
            if user not in self._to_file and (user in self._changed or _key(names) not in self._filed)
        ]

    def prepare(self, db: Connection, user: str) -> None:
        """For the next file. Catch up afterwards, and on this thread: a step that comes takes it out again."""
        model = UserLessons.read(db, self.names_of(user)).model
        self._to_file[user] = b"".join(packing.pack(None, model.arrays()))

    def to_file(self, reporters: Iterable[str]) -> dict[str, Bytes]:
        """The present models that are at hand, of these reporters. Each goes by its names, as aliases may change."""
        found: dict[str, Bytes] = {}
        for user, names in PersonalModels(self._aliases, reporters)._users.items():
            if data := self._to_file.get(user) or (
                user not in self._changed and self._filed.get(_key(names))
            ):
                found[_key(names)] = data
        return found

    def user_of(self, reporter: str) -> str:
        return str(self._aliases.user(reporter))

    def _note(self, reporter: str) -> None:
        user = self.user_of(reporter)
        self._users[user] = self._users.get(user, frozenset()) | {reporter}

    def _keep(self, user: str, entry: UserLessons | None) -> None:
        """In the place of the old one, which stays until then, since `lacks` takes no lock."""
        self._bytes -= old.nbytes if (old := self._cache.get(user)) else 0
        if not entry:
            self._cache.pop(user, None)
            return
        self._cache[user] = entry
        self._cache.move_to_end(user)
        self._bytes += entry.nbytes
        while self._bytes > CACHE_BYTES and len(self._cache) > 1:
            self._bytes -= self._cache.popitem(last=False)[1].nbytes


def _key(names: Iterable[str]) -> str:
    return "\n".join(sorted(names))


_NO_LESSONS = UserLessons({})
