"""Remove all that is stored of a user, or of a domain's users."""

from itertools import islice
from typing import NamedTuple

from filterd.app.access.actors import Actor
from filterd.app.access.audit import Audit
from filterd.app.access.sessions import Sessions
from filterd.app.correspondence import Correspondence
from filterd.app.history import History
from filterd.app.lessons import LessonQuery, Lessons
from filterd.app.lists import Lists
from filterd.app.parts import Parts
from filterd.errors import InputError
from filterd.mail.addresses import Address
from filterd.store import held, history, history_migration, lessons, mailbox_notes, maintenance, senders
from filterd.store.history import Record


class Erased(NamedTuple):
    lessons: int
    records: int
    held: int


class Erasure:
    def __init__(
        self, parts: Parts, taught: Lessons, records: History, lists: Lists, correspondence: Correspondence
    ) -> None:
        self._parts, self._lessons, self._history = parts, taught, records
        self._lists, self._correspondence = lists, correspondence

    def whom(self, actor: Actor, name: str) -> Address:
        """The user or `@domain` that `erase` would take this name for."""
        self._parts.rights.require_administrator(actor)
        return self._parts.rights.user(actor, name)

    def erase(self, actor: Actor, name: str) -> Erased:
        db, user = self._parts.db, self.whom(actor, name)
        Sessions(self._parts).erase(actor, user)
        # Before the lessons, since a message that was released may still be waiting to become a lesson.
        theirs = {one.id: one for one in held.scan(db) if user.covers(self._parts.aliases.user(one.user))}
        for one in theirs.values():
            held.remove(db, [one])
        plan = self._lessons.plan_undo(actor, LessonQuery(reporter=name))
        undone = self._lessons.undo(actor, plan)
        lessons.forget_rates(db, lambda reporter: user.covers(self._parts.aliases.user(reporter)))
        listed = self._lists.erase(user)
        has_written = self._correspondence.erase(user)
        senders.forget_notices(db)
        mailbox_notes.erase(db, str(user), lambda name: user.covers(self._parts.aliases.user(name)))

        history_migration.migrate(db)
        # Every record is looked at: the index has only recipients, under the names that they had then.
        edited = filter(None, (self._without(user, record) for record in history.search(db)))
        records = 0
        while page := list(islice(edited, lessons.PAGE)):
            history.rewrite(db, page)
            records += len(page)
        Audit(self._parts).erase(actor, user)
        try:
            maintenance.remove_traces(db)
        finally:
            self._parts.local.file.remove()
            self._parts.local.file.remove_strays()
        if not (undone or theirs or records or listed or has_written or user.domain) and "." in user.local:
            raise InputError(f"nothing is stored of the login {user}; for the domain, write @{user}")
        return Erased(undone, records, len(theirs))

    def _without(self, user: Address, record: Record) -> Record | None:
        """What the other recipients still need of a record. None if the user had no part in it."""
        theirs = self._history.among(user, [*record.users, *record.addressed])
        if self._history.is_from(user, record):
            record = record._replace(sender="", author="", message_id="", subject="", client="", party="")
        elif not theirs:
            return None
        return record._replace(
            users=[name for name in record.users if name not in theirs],
            addressed=[name for name in record.addressed if name not in theirs],
            tokens=[],  # They quote From and To.
        )
