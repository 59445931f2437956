"""Read all lessons as they stand at one moment, while learning goes on."""

from collections.abc import Iterator

from filterd.store import journal, lessons
from filterd.store.connection import Connection
from filterd.store.head import Position, read_head
from filterd.store.lesson import Step

# A list of edits: +1 sets the lesson under its key, -1 clears that key. None clears everything.
Edits = list[Step] | None


class Snapshot:
    """Edits which, played in order on an empty store, give the lessons at `position`.

    A scan may miss or repeat a lesson that changes under it, so the journal is played over it.
    """

    def __init__(self, db: Connection) -> None:
        self._db = db
        self.position = Position()

    def __iter__(self) -> Iterator[Edits]:
        while True:
            self.position = read_head(self._db).position
            try:
                for page in lessons.scan(self._db):
                    yield [Step(1, lesson) for lesson in page]
                    yield from self.catch_up()
            except journal.Gap:
                yield None
            else:
                return

    def catch_up(self) -> Iterator[list[Step]]:
        """Raises journal.Gap."""
        for change in journal.since(self._db, self.position):
            self.position = change.position
            yield list(change.steps)
