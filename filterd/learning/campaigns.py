"""Find the recent reports on copies of a message, or on others of its campaign."""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Source, Step
from filterd.tokens.fields import FIELD_SHIFT, Features, Field

RECENT_DAYS = 14
MOST_RECENT = 500  # Of one source and class.
ALIKE = 0.4  # The part of their features that two messages of one campaign have in common.

# MinHash: under a random order of all features, two messages have the same first one as often as that part.
_ORDERS = np.arange(1, 129, dtype=np.uint32)[:, None] ** 3 * np.uint32(0x9E3779B2) + np.uint32(0x85EBCA6B)

_ONES = np.ones(len(_ORDERS) // 8, np.float32)

Signature = NDArray[np.uint32]
_Share = tuple[Source, str]


def signature(features: Features) -> Signature:
    """Without the route and the recipient, which unrelated mail shares and copies do not."""
    own = features[features >> FIELD_SHIFT != Field.HEADER]
    found: Signature = (_ORDERS * (own if len(own) else features)).min(axis=1)
    return found


class Report(NamedTuple):
    source: Source
    reporter: str
    is_spam: bool
    time: int
    key: str
    signature: Signature

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        now = lesson.now
        return cls(
            now.source, lesson.reporter, bool(now.spam_side), now.time, lesson.key, signature(lesson.features)
        )


class _Group(NamedTuple):
    """Reports, oldest first, with their signatures as one array. It never changes."""

    reports: tuple[Report, ...] = ()
    signatures: NDArray[np.uint32] = np.zeros((0, len(_ORDERS)), np.uint32)

    def plus(self, more: Sequence[Report]) -> "_Group":
        signatures = np.concatenate([self.signatures, *(one.signature[None] for one in more)])
        return _Group((*self.reports, *more), signatures)

    def since(self, time: int, most: int) -> "_Group":
        first = max(len(self.reports) - most, bisect_left(self.reports, time, key=lambda one: one.time))
        return _Group(self.reports[first:], self.signatures[first:]) if first > 0 else self


class Reports:
    def __init__(self, groups: Iterable[_Group] = ()) -> None:
        self._groups = [*groups, _Group()]
        self._new: list[Lesson] = []  # Mostly, nothing more is asked once one has been added.

    def __len__(self) -> int:
        return sum(len(group.reports) for group in self._groups) + len(self._new)

    def add(self, lesson: Lesson) -> None:
        self._new.append(lesson)

    def like(self, features: Features) -> list[Report]:
        if self._new:
            self._groups[-1], self._new = self._groups[-1].plus([*map(Report.of, self._new)]), []
        own, found = signature(features), []
        for reports, signatures in self._groups:
            if reports:
                shared = np.bitwise_count((signatures == own).view(np.uint64)) @ _ONES
                found += [reports[at] for at in (shared >= ALIKE * len(_ORDERS)).nonzero()[0]]
        return found


class RecentReports:
    """A share is read from the store when it is first asked for, and then kept current by `apply`."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._groups: dict[_Share, _Group] = {}
        self._new: dict[_Share, deque[Lesson]] = {}  # of the shares that are current

    def read(self, sources: Collection[Source], labels: Collection[str]) -> Reports:
        since = int((time.time() - RECENT_DAYS * 86400) * 1e6)
        with self._lock:
            return Reports([self._group((source, label), since) for source in sources for label in labels])

    def apply(self, steps: Iterable[Step]) -> None:
        with self._lock:
            for sign, lesson in steps if self._new else ():
                if (new := self._new.get(share := (lesson.now.source, lesson.now.label))) is None:
                    continue
                last = (
                    new[-1].now.time if new else max([0, *(x.time for x in self._groups[share].reports[-1:])])
                )
                if sign > 0 and lesson.now.time > last:
                    new.append(lesson)
                else:  # It is not the newest, or an older one may now be among the newest.
                    del self._new[share]

    def forget(self) -> None:
        with self._lock:
            self._new.clear()

    def _group(self, share: _Share, since: int) -> _Group:
        if share not in self._new:
            self._groups[share], self._new[share] = self._reread(share, since), deque(maxlen=MOST_RECENT)
        group, new = self._groups[share], self._new[share]
        if new:
            group = group.plus([*map(Report.of, new)])
            new.clear()
        self._groups[share] = group = group.since(since, MOST_RECENT)
        return group

    def _reread(self, share: _Share, since: int) -> _Group:
        """The index, and the lessons that are new to us."""
        known = {(one.time, one.key): one for one in self._groups.get(share, _Group()).reports}
        entries = next(lessons.entries(self._db, lessons.in_share(*share, since), True, MOST_RECENT))
        wanted = [(int(when), key) for *_, when, _, key in (entry.split("\t") for entry in reversed(entries))]
        for lesson in lessons.get(
            self._db, [key for when, key in wanted if (when, key) not in known]
        ).values():
            known[lesson.now.time, lesson.key] = Report.of(lesson)
        return _Group().plus([known[one] for one in wanted if one in known])
