"""Take back lessons, and erase a user."""

from itertools import chain, islice

from filterd.app.engine import Engine
from filterd.learning.selection import Selection
from filterd.policy.marking import as_text
from filterd.store import lessons, maintenance, records


def undo(engine: Engine, selection: Selection, keys: list[str]) -> int:
    pages = (keys[at : at + lessons.PAGE] for at in range(0, len(keys), lessons.PAGE))
    return sum(engine.teacher.undo(page, selection) for page in pages)


def erase(engine: Engine, user: str) -> tuple[int, int]:
    """Remove a user's lessons and their part in the history. Returns how many of each there were."""
    db, selection = engine.db, Selection(reporter=user)
    undone = undo(engine, selection, [lesson.key for lesson in selection.find(db)])
    name, erased = as_text(user), 0

    def is_theirs(record: records.Record) -> bool:
        return name in (engine.reporter(record["sender"]).name, engine.reporter(record["author"]).name)

    found = chain(records.search(db, name), filter(is_theirs, records.search(db)))
    while page := list(islice(found, lessons.PAGE)):
        for record in page:
            record["users"] = [other for other in record["users"] if other != name]
            if is_theirs(record):
                record.update({"sender": "", "author": "", "message_id": "", "tokens": []})
        # Other recipients still need theirs.
        records.remove(db, [record["id"] for record in page], [record for record in page if record["users"]])
        erased += len(page)
    lessons.forget_rate(db, user)
    maintenance.remove_traces(db)
    return undone, erased
