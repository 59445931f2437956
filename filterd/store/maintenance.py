"""What an administrator does to the store as a whole."""

import fcntl
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

from filterd.errors import InputError, TemporaryError
from filterd.store import backup as backup_file
from filterd.store import (
    backup_sections,
    columns,
    held,
    journal,
    lessons,
    mailbox_notes,
    redis_admin,
    replicas,
    tables,
)
from filterd.store.connection import Connection
from filterd.store.head import Head, StoreLost, StoreUnusable, read_head, write_fields
from filterd.store.lesson import Lesson, Step
from filterd.store.snapshot import Snapshot
from filterd.store.staging import Staging, discard_all

ATTEMPTS = 200
TOO_BUSY = "the store changes too quickly; try again when no `filterd train` is running"


def set_paused(db: Connection, paused: bool) -> None:
    if db.embedded and db.embedded.has_stray():
        raise TemporaryError(
            f"a daemon still runs on the state folder that was removed from {db.embedded.folder}, "
            "and cannot reach the new one; run `filterd restore FILE`, and restart it"
        )
    set_fields(db, {"paused": str(int(paused))})


def set_fields(db: Connection, fields: dict[str, str]) -> None:
    with replicas.confirmed(db) as pinned:
        # The empty change creates the store if need be, and wakes every worker.
        for _ in range(2):
            write_fields(pinned, fields)
            with suppress(StoreLost):  # Workers that have lost the store keep looking at it.
                lessons.announce(pinned)


def backup(db: Connection, file: BinaryIO) -> None:
    if read_head(db).lost or not held.size(db).messages:  # Rules can hold mail before there is a lesson.
        _require_a_store(db, "back up")
    backup_file.write(file, Snapshot(db), backup_sections.dump(db))


def restore(
    db: Connection,
    file: BinaryIO,
    name: str,
    replace: bool,
    fields_for: Callable[[Head], dict[str, str]] = lambda _: {},
) -> int:
    """Returns the number of lessons. `fields_for` sees the new head before the switch, and may add to it."""
    head = read_head(db)
    occupied = InputError("the store already holds lessons; add --replace to discard them")
    if head.by_share("count") and not replace:
        raise occupied
    with Staging(db) as staging, backup_sections.pages() as pages:
        for edits in backup_file.read(file, name, pages.add):
            staging.play(edits)
        staging.fold()
        if not staging.switch("any" if replace else head.position.change_id, fields_for(staging.head)):
            raise occupied
        pages.load(db, replace)
        accept_loss(db)
        return staging.count


def reset(db: Connection) -> None:
    with Staging(db) as staging:
        staging.switch()
    mailbox_notes.drop_ledgers(db)
    accept_loss(db)


def accept_loss(db: Connection) -> None:
    """End the alert about damaged files. The files that were kept stay."""
    if db.embedded:
        db.embedded.damage.dismiss()


def mend(db: Connection) -> None:
    """After damaged files were salvaged, make the rest of the store again from the lessons that are left."""
    if not db.embedded:
        return
    flag = db.embedded.damage.unmended
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError), flag.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        while flag.exists():
            # Not by the journal, which may have holes.
            head = read_head(db)
            with Staging(db) as staging:
                for page in lessons.scan_encoded(db):
                    staging.play(_sound_steps(page))
                staging.fold()
                # With nothing left, the workers' copies are better than an empty model.
                is_void = head.lost or not (staging.count or head.fields)
                if is_void or staging.switch(head.position.change_id):
                    flag.unlink()


def _sound_steps(page: list[bytes]) -> list[Step]:
    steps = []
    for data in page:
        with suppress(ValueError, TypeError):
            steps.append(backup_file.sound(Step(1, Lesson.decode(data))))
    return steps


def remove_traces(db: Connection) -> None:
    """Leave no copy of what was deleted: in the journal, in staging, on a replica or in our own files."""
    discard_all(db)
    tables.fold(db, insist=True)
    replicas.confirm_all(db)
    if db.embedded:
        db.embedded.damage.remove_kept_files()
        if not redis_admin.rewrite_log(db):
            raise TemporaryError(
                "erased, but Redis could not rewrite its files; free some disk and erase again"
            )


def rebuild(db: Connection) -> int:
    """Make the tables and the index again from the lessons, losing none that arrive meanwhile."""
    _require_a_store(db, "rebuild")
    snapshot = Snapshot(db)
    with Staging(db) as staging:
        for edits in snapshot:
            staging.play(edits)
        staging.fold()
        for _ in range(ATTEMPTS):
            if staging.switch(snapshot.position.change_id):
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
