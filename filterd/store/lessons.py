"""Change and look up the stored lessons."""

import itertools
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from filterd.errors import TemporaryError
from filterd.store.connection import Connection
from filterd.store.head import FORMAT, Head, StoreLost, StoreUnusable, read_head
from filterd.store.lesson import STEP_HEADER, Lesson, Source, Step

PAGE = 200


class Conflict(Exception):
    """Someone else changed what this change was based on. Read again and retry."""


class TooManyReports(TemporaryError):
    pass


class Span(NamedTuple):
    """A range of the index, which is sorted as text."""

    first: str
    last: str

    @classmethod
    def of(cls, *prefix: str, since: int = 0) -> "Span":
        start = "\t".join(prefix)
        return cls(f"[{start}\t" + (_stamp(since) if since else ""), f"({start}\n")


class Vote(NamedTuple):
    """What a lesson says of a proven sender."""

    sender: str
    source: Source
    is_spam: bool
    reporter: str
    time: int
    key: str


def vote_of(lesson: Lesson) -> Vote | None:
    now = lesson.now
    if not lesson.sender or now.source in (Source.GUESS, Source.OUTGOING):
        return None
    return Vote(lesson.sender, now.source, bool(now.spam_side), lesson.reporter, now.time, lesson.key)


def votes(db: Connection) -> Iterator[Vote]:
    for page in entries(db, Span.of("from"), page=5000):
        for _, sender, source, side, reporter, time, key in (entry.split("\t") for entry in page):
            yield Vote(sender, Source(source), side == "1", reporter, int(time), key)


def in_share(source: str, label: str, since: int = 0) -> Span:
    return Span.of("share", source, label, since=since)


def by_reporter(reporter: str, since: int = 0) -> Span:
    return Span.of("by", reporter, since=since)


def under_quota(reporter: str, source: Source, label: str, since: int) -> Span:
    """A reporter's lessons that count in the shared model."""
    return Span.of("pull", reporter, source, label, since=since)


def _stamp(time: int) -> str:
    return f"{time:016d}"


def index_entries(lesson: Lesson) -> list[str]:
    """Each ends with the lesson's key."""
    now = lesson.now
    dated = f"{_stamp(now.time)}\t{lesson.key}"
    entries = [f"share\t{now.source}\t{now.label}\t{_stamp(now.time)}\t{now.hard}\t{lesson.key}"]
    if lesson.reporter:
        entries += [f"by\t{lesson.reporter}\t{dated}", f"about\t{lesson.identity}\t{lesson.key}"]
        if now.plain:
            entries.append(f"pull\t{lesson.reporter}\t{now.source}\t{now.label}\t{dated}")
    if vote_of(lesson):
        entries.append(f"from\t{lesson.sender}\t{now.source}\t{now.spam_side}\t{lesson.reporter}\t{dated}")
    return entries


def tally(steps: Iterable[Step]) -> Counter[str]:
    """How the steps change the head's counts and costs."""
    totals: Counter[str] = Counter()
    for sign, lesson in steps:
        share = f"{lesson.now.source}\t{lesson.now.label}"
        totals["count\t" + share] += sign
        totals["cost\t" + share] += sign * lesson.cost
        totals["spam\t" + share] += sign * lesson.now.spam_side
    return totals


def random_id() -> str:
    return os.urandom(8).hex()


def commit(
    db: Connection,
    epoch: str,
    steps: Sequence[Step],
    rate: tuple[str, int] | None = None,
    ceilings: Sequence[tuple[Span, int]] = (),
    terms: dict[str, str] | None = None,
    fields: dict[str, str] | None = None,
) -> Head:
    """Store the steps and announce them, all or nothing.

    `epoch` is that of the store they were planned against, empty if there was none. `rate` is a
    reporter and their hourly limit. Each span of `ceilings` must hold no more than its number.
    The head must still have the values of `terms`, and gets those of `fields`.
    """
    encoded = [step.encode() for step in steps]
    reporters: Counter[str] = Counter()
    expected: dict[str, str] = {}
    writes, at = [], 0
    for (sign, lesson), data in zip(steps, encoded, strict=True):
        expected.setdefault(lesson.key, lesson.revision if sign < 0 else "")
        writes.append([sign, lesson.key, at + STEP_HEADER + 1, at + len(data), index_entries(lesson)])
        at += len(data)
        if lesson.now.personal:
            reporters[f"{lesson.now.label}\t{lesson.reporter}"] += sign * lesson.cost
    added = sum(sign > 0 for sign, _ in steps)
    plan = {
        "readable": FORMAT,
        "format": FORMAT if any(map(_is_past_format_1, steps)) else 1,
        "epoch": epoch,
        "change_id": random_id(),
        "expected": expected,
        "terms": terms or {},
        "fields": fields or {},
        "writes": writes,
        "totals": {name: str(change) for name, change in tally(steps).items()},
        "reporters": reporters,
        "ceilings": [[*span, most] for span, most in ceilings],
        "rate": [*rate, added] if rate and added else [],
    }
    # Taking lessons out must work on a full Redis, since that is how it stops being full.
    outcome, *reply = db.run(
        "commit", json.dumps(plan), b"".join(encoded), flags="" if added else "allow-oom"
    )
    if outcome == b"conflict":
        raise Conflict
    if outcome == b"rate" and rate:
        raise TooManyReports(f"more than {rate[1]} reports in an hour; try again later")
    if outcome == b"lost":
        raise StoreLost
    if outcome == b"damaged":
        raise StoreUnusable(
            "part of the store is missing from Redis; run `filterd restore` or `filterd reset`"
        )
    return Head.parse(reply[0])


def _is_past_format_1(step: Step) -> bool:
    sources = {teaching.source for teaching in (*step.lesson.earlier, step.lesson.now)}
    return Source.MAILBOX in sources or bool(step.lesson.sender)


def announce(db: Connection) -> None:
    """An empty change."""
    while True:
        with suppress(Conflict):
            commit(db, read_head(db).position.epoch, [])
            return


def forget_rates(db: Connection, is_theirs: Callable[[str], bool]) -> None:
    with db.client() as client:
        if names := [name for name in client.hkeys(db.keys.rates) if is_theirs(name.decode())]:
            client.hdel(db.keys.rates, *names)


def reporters(db: Connection) -> list[str]:
    """Every name that a lesson was taught under."""
    names: list[str] = []
    while page := db.run("reporters", f"(by\t{names[-1]}\n" if names else "[by\t", PAGE):
        names += [name.decode() for name in page]
    return names


def get(db: Connection, keys: Sequence[str]) -> dict[str, Lesson]:
    if not keys:
        return {}
    with db.client() as client:
        return {lesson.key: lesson for lesson in _decoded(client.hmget(db.keys.lessons, keys))}


def about(db: Connection, identities: Sequence[str]) -> list[Lesson]:
    """Everyone's lessons on these messages."""
    return about_as_of(db, identities)[0]


def about_as_of(db: Connection, identities: Sequence[str]) -> tuple[list[Lesson], str]:
    """Those, and the ID of the last change before they were read."""
    change_id, found = db.run("about", *dict.fromkeys(identities))
    return _decoded(found), change_id.decode()


def count(db: Connection, span: Span) -> int:
    with db.client() as client:
        return int(client.zlexcount(db.keys.catalog, *span))


def entries(db: Connection, span: Span, newest_first: bool = False, page: int = PAGE) -> Iterator[list[str]]:
    """The index entries of a span, a page at a time."""
    start, stop = reversed(span) if newest_first else span
    while True:
        with db.client() as client:
            read = client.zrevrangebylex if newest_first else client.zrangebylex
            found = [entry.decode() for entry in read(db.keys.catalog, start, stop, 0, page)]
        yield found
        if len(found) < page:
            return
        start = "(" + found[-1]


def walk(db: Connection, span: Span, newest_first: bool = False, page: int = PAGE) -> Iterator[Lesson]:
    for found in entries(db, span, newest_first, page):
        yield from get(db, [entry.rpartition("\t")[2] for entry in found]).values()


def oldest(db: Connection, source: str, label: str, most: int) -> list[tuple[int, str]]:
    """The hard weights and keys of a share's oldest lessons, oldest first."""
    found = (entry.split("\t") for entry in next(entries(db, in_share(source, label), page=most)))
    return [(int(hard), key) for *_, hard, key in found]


def whole_index(db: Connection) -> Iterator[str]:
    return (entry for page in entries(db, Span("-", "+"), page=5000) for entry in page)


def scan(db: Connection) -> Iterator[list[Lesson]]:
    """All lessons, a page at a time, without the index. One that changes meanwhile may come twice or never."""
    return map(_decoded, scan_encoded(db))


def scan_encoded(db: Connection) -> Iterator[list[bytes]]:
    cursor = None
    while cursor != 0:
        with db.client() as client:
            cursor, page = client.hscan(db.keys.lessons, cursor or 0, count=PAGE)
        yield list(page.values())


def personal_users(db: Connection) -> set[str]:
    with db.client() as client:
        return {
            name.decode().partition("\t")[2] for name, _ in client.zscan_iter(db.keys.reporters, count=5000)
        }


def heaviest_user(db: Connection, label: str) -> tuple[str, int] | None:
    """Whose lessons of this class cost most, and how much."""
    for start in itertools.count(0, PAGE):
        with db.client() as client:
            page = client.zrevrange(db.keys.reporters, start, start + PAGE - 1, withscores=True)
        for name, cost in page:
            if name.decode().partition("\t")[0] == label:
                return name.decode().partition("\t")[2], int(cost)
        if not page:
            break
    return None


def _decoded(blobs: Iterable[Any]) -> list[Lesson]:
    return [Lesson.decode(blob) for blob in blobs if blob]
