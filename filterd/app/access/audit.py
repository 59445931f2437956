"""Who did what, in the console and with the commands that change things."""

import re
from typing import NamedTuple

from filterd.app import paging
from filterd.app.access.actors import Actor, Role
from filterd.app.paging import Page
from filterd.app.parts import Parts
from filterd.errors import InputError, TemporaryError
from filterd.mail.addresses import Address
from filterd.store import audit
from filterd.store.audit import Entry
from filterd.telemetry import log

LONGEST = 320
COMMAND, DIGEST_LINK = "command", "digest link"  # They stand where a role would.


class Who(NamedTuple):
    name: str  # a login, a user, or an account of the host
    role: str
    client: str = ""


class Audit:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def note(self, who: Who, action: str, user: str = "", detail: str = "") -> None:
        """For what has been done, so a fault of the store is only logged. `detail` is an address, an ID or a count."""
        entry = Entry("", *(text[:LONGEST] for text in (*who, action, user, detail)))
        try:
            audit.add(
                self._parts.db, audit.USERS if who.role in (Role.USER, DIGEST_LINK) else audit.STAFF, entry
            )
        except TemporaryError as error:
            log.event("warning: not in the log of who did what", who=who.name, action=action, cause=error)

    def search(
        self, actor: Actor, by_users: bool, name: str = "", cursor: str | None = None, size: int = paging.SIZE
    ) -> Page[Entry]:
        """Newest first: what users did, or what staff did. `name` is anyone who had a part in it."""
        self._parts.rights.require_administrator(actor)
        if cursor and not re.fullmatch(r"[1-9][0-9]{0,14}-[0-9]{1,9}", cursor):
            raise InputError("that is not a place in the log")
        found = audit.newest_first(self._parts.db, audit.USERS if by_users else audit.STAFF, cursor)
        person = self._parts.aliases.user(name)
        chosen = (entry for entry in found if not name or self._names(entry, person))
        return paging.first(chosen, size, lambda entry: entry.id)

    def expire(self) -> None:
        audit.expire(self._parts.db)

    def erase(self, actor: Actor, user: Address) -> int:
        """What someone did as staff stays, where it concerns only others."""
        self._parts.rights.require_administrator(actor)
        db, erased = self._parts.db, 0
        for name in audit.STAFF, audit.USERS:
            theirs = [
                entry
                for entry in audit.newest_first(db, name)
                if self._names(entry if name == audit.USERS else entry._replace(who=""), user)
            ]
            audit.remove(db, name, theirs)
            erased += len(theirs)
        return erased

    def _names(self, entry: Entry, person: Address) -> bool:
        names = filter(None, (entry.who, entry.user, entry.detail if "@" in entry.detail else ""))
        return any(person.covers(self._parts.aliases.user(name)) for name in names)
