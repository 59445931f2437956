"""Keep lessons and tables inside the memory budget, so that a flood pushes out only its own kind."""

import math
from typing import NamedTuple

from filterd.store import lessons
from filterd.store.connection import Connection
from filterd.store.head import Head
from filterd.store.lesson import BYTES_IN_LESSON, BYTES_IN_TABLE, BYTES_OF_ENTRIES, Lesson, Source

DEFAULT = 1 << 30
FOR_LESSONS = 0.9  # The rest is for the journal, and for what it adds to the tables when it is folded.
# The part that each source is sure of. It may use what the others leave, and gives that back in this order.
PARTS = {
    Source.GUESS: 0.08,
    Source.OUTGOING: 0.03,
    Source.MAILBOX: 0.2,
    Source.TRAP: 0.04,
    Source.USER: 0.25,
    Source.ADMINISTRATOR: 0.4,
}
ONE_CLASS = (Source.TRAP, Source.OUTGOING)
ALLOCATED = 1.2  # What Redis takes for a byte of the tables.
MOST_COMPARED = 5000
# Among this much of a share, from its old end, the lessons that taught the model least go first.
EASY_FIRST = {Source.ADMINISTRATOR: 0.75, Source.MAILBOX: 0.5}
EVICT_TO = 0.995


class Share(NamedTuple):
    source: Source
    label: str
    lessons: int
    used: int
    allowed: int


def total(head: Head) -> int:
    return head.number("budget") or DEFAULT


def _used(head: Head) -> dict[tuple[str, str], int]:
    """Bytes by source and label. The tables are charged as they are, divided by the lessons' features."""
    counts, costs = head.by_share("count"), head.by_share("cost")
    features = {
        share: (costs.get(share, 0) - count * BYTES_OF_ENTRIES) / (BYTES_IN_LESSON + BYTES_IN_TABLE)
        for share, count in counts.items()
    }
    in_table = min(BYTES_IN_TABLE, ALLOCATED * head.number("table_bytes") / max(1, sum(features.values())))
    return {
        share: math.ceil(count * BYTES_OF_ENTRIES + features[share] * (BYTES_IN_LESSON + in_table))
        for share, count in counts.items()
    }


def _part(source: Source, class_count: int) -> float:
    return PARTS[source] / (1 if source in ONE_CLASS else 2 if source is Source.MAILBOX else class_count)


def shares(head: Head) -> list[Share]:
    counts, used, room = head.by_share("count"), _used(head), total(head) * FOR_LESSONS
    class_count = len({"ham", "spam", *(label for _, label in counts)})
    sure = {share: room * _part(Source(share[0]), class_count) for share in counts}
    free, found = room - sum(used.values()), []
    for share in sorted(counts, key=lambda one: (list(PARTS).index(Source(one[0])), -used[one])):
        # Mailboxes never run dry, so they would fill any room, and every worker's copy of the tables with it.
        allowed = sure[share] if share[0] == Source.MAILBOX else max(sure[share], used[share] + free)
        free += max(0, used[share] - allowed)
        found.append(
            Share(Source(share[0]), share[1], counts[share], used[share], max(1, math.ceil(allowed)))
        )
    return sorted(found)


def needed(head: Head) -> int:
    """The smallest budget that evicts nothing."""
    used = _used(head)
    mailboxes = [
        size / _part(Source.MAILBOX, 2) for (source, _), size in used.items() if source == Source.MAILBOX
    ]
    return math.ceil(max([sum(used.values()), *mailboxes]) / FOR_LESSONS)


def to_record(head: Head, configured: int | None) -> dict[str, str]:
    """What a config may change without asking: it can raise the budget, but shrinks no store in use."""
    size = total(head)
    # A daemon that still runs on the old config must not undo `filterd budget`.
    wanted = configured if configured and configured != head.number("budget_before") else size
    if not head.by_share("count"):
        return {"budget": str(wanted)}
    # A store that has recorded no settings yet may hold more than its budget, if it was restored.
    has_settings = "model" in head.fields or "budget_before" in head.fields
    return {"budget": str(max(size, wanted, 0 if has_settings else needed(head)))}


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
    # The model rests on its few hard lessons. But a hard guess may be a wrong one, and must age out.
    among = min(int(share.lessons * EASY_FIRST.get(share.source, 0)), MOST_COMPARED)
    oldest = sorted(
        lessons.oldest(db, share.source, share.label, max(count, among)), key=lambda entry: entry[0]
    )
    return list(lessons.get(db, [key for _, key in oldest[:count]]).values())
