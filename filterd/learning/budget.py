"""Divide the memory budget, so that a flood from one source or class pushes out only its own."""

from collections.abc import Collection
from typing import NamedTuple

from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.head import Head
from filterd.store.lesson import Lesson, Source

DEFAULT = 1 << 30
FOR_LESSONS = 0.9  # The rest is for the journal, and for evicted counts until it is folded.
PARTS = {
    Source.ADMINISTRATOR: 0.5,
    Source.USER: 0.25,
    Source.GUESS: 0.15,
    Source.TRAP: 0.05,
    Source.OUTGOING: 0.05,
}
MOST_COMPARED = 5000
EVICT_TO = 0.995
ONE_CLASS = (Source.TRAP, Source.OUTGOING)


class Share(NamedTuple):
    source: Source
    label: str
    lessons: int
    used: int
    allowed: int


def total(configured: int | None, head: Head) -> int:
    """A command run without the daemon's config must not shrink the store to the default."""
    return configured or head.number("budget") or DEFAULT


def shares(budget: int, head: Head, labels: Collection[str]) -> list[Share]:
    counts, costs = head.by_share("count"), head.by_share("cost")
    classes = len({*labels, *(label for _, label in counts)})
    found = []
    for (name, label), count in sorted(counts.items()):
        source = Source(name)
        allowed = budget * FOR_LESSONS * PARTS[source] / (1 if source in ONE_CLASS else classes)
        found.append(Share(source, label, count, costs.get((name, label), 0), max(1, int(allowed))))
    return found


def first_to_go(db: Connection, share: Share) -> list[Lesson]:
    """Some lessons to evict from a share that is over. Each source has its own idea of the oldest."""
    # A little more than is needed, so that not every lesson brings an eviction.
    excess = share.used - int(share.allowed * EVICT_TO)
    count = min(lessons.PAGE, 1 + share.lessons * excess // share.used)
    if share.source is Source.USER and (heaviest := lessons.heaviest_user(db, share.label)):
        # Whoever holds most pays, so that one user's flood leaves the others' lessons alone.
        user, cost = heaviest
        own = (
            x for x in lessons.walk(db, lessons.by_reporter(user)) if x.now[:2] == (share.label, share.source)
        )
        doomed, excess = list[Lesson](), min(excess, 1 + cost // 10)
        while excess > 0 and (lesson := next(own, None)):
            doomed.append(lesson)
            excess -= lesson.cost
        return doomed
    # The model rests on the administrator's few hard lessons, so among all but the newest quarter the
    # easy ones go first. Elsewhere a hard lesson may be a wrong one, and must age out like any other.
    among = min(share.lessons * 3 // 4, MOST_COMPARED) if share.source is Source.ADMINISTRATOR else 0
    oldest = sorted(
        lessons.oldest(db, share.source, share.label, max(count, among)), key=lambda entry: entry[0]
    )
    return list(lessons.get(db, [key for _, key in oldest[:count]]).values())
