"""Find the recent reports on copies of a message, or on others of its campaign."""

import threading
import time
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Source
from filterd.tokens.fields import FIELD_SHIFT, Features, Field

RECENT_DAYS = 14
MOST_RECENT = 500  # Of one source and class.
ALIKE = 0.4  # The part of their features that two messages of one campaign have in common.

# MinHash: under a random order of all features, two messages have the same first one as often as that part.
_ORDERS = np.arange(1, 129, dtype=np.uint32)[:, None] ** 3 * np.uint32(0x9E3779B2) + np.uint32(0x85EBCA6B)

Signature = NDArray[np.uint32]


def signature(features: Features) -> Signature:
    """Without the route and the recipient, which unrelated mail shares and copies do not."""
    own = features[features >> FIELD_SHIFT != Field.HEADER]
    found: Signature = (_ORDERS * (own if len(own) else features)).min(axis=1)
    return found


class Report(NamedTuple):
    source: Source
    reporter: str
    is_spam: bool
    signature: Signature

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        return cls(lesson.now.source, lesson.reporter, bool(lesson.now.spam_side), signature(lesson.features))


class Reports:
    def __init__(self, reports: Iterable[Report] = ()) -> None:
        self._reports = list(reports)
        self._signatures = np.array([one.signature for one in self._reports], np.uint32).reshape(
            -1, len(_ORDERS)
        )

    def __len__(self) -> int:
        return len(self._reports)

    def add(self, report: Report) -> None:
        self._reports.append(report)
        self._signatures = np.vstack([self._signatures, report.signature])

    def like(self, features: Features) -> list[Report]:
        shared = np.count_nonzero(self._signatures == signature(features), axis=1)
        return [self._reports[at] for at in np.flatnonzero(shared >= ALIKE * len(_ORDERS))]


class RecentReports:
    """Reads the store's index each time, but each lesson only once."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._known: dict[tuple[Source, str], dict[str, Report]] = {}  # by share, then by index entry

    def read(self, sources: Collection[Source], labels: Collection[str]) -> Reports:
        with self._lock:
            return Reports(
                one for source in sources for label in labels for one in self._share(source, label)
            )

    def _share(self, source: Source, label: str) -> Iterable[Report]:
        span = lessons.in_share(source, label, int((time.time() - RECENT_DAYS * 86400) * 1e6))
        entries = next(lessons.entries(self._db, span, newest_first=True, page=MOST_RECENT))
        known = self._known.get((source, label), {})
        new = {entry.rpartition("\t")[2]: entry for entry in entries if entry not in known}
        known |= {new[key]: Report.of(lesson) for key, lesson in lessons.get(self._db, list(new)).items()}
        self._known[source, label] = known = {entry: known[entry] for entry in entries if entry in known}
        return known.values()
