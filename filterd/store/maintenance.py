"""What an administrator does to the store as a whole."""

from collections import Counter
from contextlib import suppress
from typing import BinaryIO

from filterd.errors import InputError, TemporaryError
from filterd.store import backup as backup_file
from filterd.store import columns, journal, lessons, tables
from filterd.store.connection import Connection
from filterd.store.head import StoreLost, StoreUnusable, read_head, set_field
from filterd.store.lesson import Lesson, Step
from filterd.store.snapshot import Snapshot
from filterd.store.staging import Staging

ATTEMPTS = 200
TOO_BUSY = "the store changes too quickly; try again when no `filterd train` is running"


def set_paused(db: Connection, paused: bool) -> None:
    # The empty change creates the store if need be, and wakes every worker.
    for _ in range(2):
        set_field(db, "paused", int(paused))
        with suppress(StoreLost):  # Workers that have lost the store keep looking at it.
            lessons.announce(db)


def backup(db: Connection, file: BinaryIO) -> None:
    _require_a_store(db, "back up")
    backup_file.write(file, Snapshot(db))


def restore(db: Connection, file: BinaryIO, name: str, replace: bool) -> int:
    """Returns the number of lessons."""
    head = read_head(db)
    occupied = InputError("the store already holds lessons; add --replace to discard them")
    if head.by_share("count") and not replace:
        raise occupied
    with Staging(db) as staging:
        for edits in backup_file.read(file, name):
            staging.play(edits)
        staging.fold()
        if not staging.switch("any" if replace else head.position.tag):
            raise occupied
        return staging.count


def reset(db: Connection) -> None:
    with Staging(db) as staging:
        staging.switch()


def rebuild(db: Connection) -> int:
    """Make the tables and the index again from the lessons, losing none that arrive meanwhile."""
    _require_a_store(db, "rebuild")
    snapshot = Snapshot(db)
    with Staging(db) as staging:
        for edits in snapshot:
            staging.play(edits)
        staging.fold()
        for _ in range(ATTEMPTS):
            if staging.switch(snapshot.position.tag):
                return staging.count
            try:
                staging.play([step for steps in snapshot.catch_up() for step in steps])
            except journal.Gap:
                break
    raise TemporaryError(TOO_BUSY)


def verify(db: Connection) -> tuple[int, list[str]]:
    """The number of lessons, and each way in which the rest of the store disagrees with them."""
    if read_head(db).lost:
        raise StoreLost
    for _ in range(5):
        snapshot, found = Snapshot(db), dict[str, Lesson]()
        for edits in snapshot:
            _play(found, edits)
        try:
            position, stored = tables.load(db)
            later = list(journal.since(db, snapshot.position))
        except StoreUnusable:
            return len(found), ["part of the tables is missing"]
        except journal.Gap:
            continue
        for change in later:
            if change.position.change <= position.change:
                _play(found, list(change.steps))

        steps = [Step(1, lesson) for lesson in found.values()]
        pages = (columns.of_steps(steps[at : at + 5000]) for at in range(0, len(steps), 5000))
        faults = (
            []
            if columns.equal(columns.total(pages), stored)
            else ["the tables are not the sum of the lessons"]
        )
        # These have no history to read them at, so they are judged only if the store stood still.
        index, head = set(lessons.whole_index(db)), read_head(db)
        if head.position == position:
            if index != {entry for lesson in found.values() for entry in lessons.index_entries(lesson)}:
                faults.append("the index does not match the lessons")
            totals = {name: int(n) for name, n in head.fields.items() if "\t" in name}
            if Counter(totals) != lessons.tally(steps):
                faults.append("the budget's totals do not match the lessons")
        return len(found), faults
    raise TemporaryError(TOO_BUSY)


def _require_a_store(db: Connection, verb: str) -> None:
    """An empty backup could displace a good one, and an empty rebuild would take the workers' last copy."""
    if (head := read_head(db)).lost:
        raise StoreLost
    if not head.fields:
        raise InputError(f"the store is empty, so there is nothing to {verb}")


def _play(found: dict[str, Lesson], edits: list[Step] | None) -> None:
    if edits is None:
        found.clear()
    for sign, lesson in edits or ():
        if sign > 0:
            found[lesson.key] = lesson
        else:
            found.pop(lesson.key, None)
