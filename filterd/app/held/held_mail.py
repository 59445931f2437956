"""Find, read, release and discard held mail."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from filterd.app import checked, paging
from filterd.app.access.actors import Actor, NotAllowed, Role
from filterd.app.held.releasing import Releasing, named
from filterd.app.history import tokens_for
from filterd.app.paging import Page
from filterd.app.parts import Parts
from filterd.errors import InputError
from filterd.mail import readable
from filterd.mail.addresses import Address
from filterd.store import claims, held, history, replicas
from filterd.store.held import Held
from filterd.telemetry import log

_ID = re.compile("[0-9a-f]{32}")


class NotHeld(InputError):
    """Also for another's mail, of which the actor may not even learn that it exists."""

    def __init__(self, held_id: str) -> None:
        super().__init__(
            f"no held message has the ID {held_id[:40]!r}; it may have been released, or expired"
        )


@dataclass(frozen=True)
class HeldQuery:
    """A message must meet every condition that is given."""

    recipient: str | None = None  # a user or an @domain
    sender: str | None = None  # the same, in the envelope or in From
    subject: str | None = None  # some of it
    since: float | None = None
    until: float | None = None


class HeldMail:
    def __init__(self, parts: Parts, releasing: Releasing) -> None:
        self._parts, self._releasing = parts, releasing

    def search(
        self, actor: Actor, query: HeldQuery, cursor: str | None = None, size: int = paging.SIZE
    ) -> Page[Held]:
        """Newest first. No message's content is read."""
        aliases, scope = self._parts.aliases, self._scope(actor, query.recipient)
        sender = aliases.sought_sender(query.sender) if query.sender else None
        senders = aliases.names_of(sender) if sender else ()
        before = cursor or (None if query.until is None else history.id_at(query.until))
        each = [
            held.search(self._parts.db, name, query.since or 0, before, query.subject or "", senders)
            for name in self._listed_under(scope)
        ]
        merged = heapq.merge(*each, key=lambda one: one.id, reverse=True)
        found: Iterator[Held] = (
            _as_shown(actor, one)
            for one in (next(same) for _, same in groupby(merged, lambda one: one.id))
            if self._is_within(one, scope) and (not sender or self._is_from(sender, one))
        )
        return paging.first(found, size, lambda one: one.id)

    def count(self, actor: Actor, recipient: str | None = None) -> int:
        names = self._listed_under(self._scope(actor, recipient))
        return sum(held.count(self._parts.db, name) for name in names)

    def get(self, actor: Actor, held_id: str) -> Held:
        return _as_shown(actor, self._find(actor, held_id))

    def _find(self, actor: Actor, held_id: str) -> Held:
        scope, held_id = self._parts.rights.scope(actor), held_id.strip().lower()
        found = held.get(self._parts.db, held_id) if _ID.fullmatch(held_id) else None
        if not found or not self._is_within(found, scope):
            raise NotHeld(held_id)
        return found

    def text(self, actor: Actor, held_id: str) -> str:
        """What a reader would see of the body, as plain text."""
        found = self.get(actor, held_id)
        if actor.role not in (Role.ADMINISTRATOR, Role.USER):
            raise NotAllowed("only its recipient or an administrator can read a message")
        return readable.text(self._content(found))

    def release(self, actor: Actor, held_id: str) -> Held:
        """Deliver it to its recipient, and report it as ham in their name. If this raises, it is still held."""
        with claims.claim(self._parts.db, self.get(actor, held_id).id):
            found = self._find(actor, held_id)  # Whoever we waited for may have released it.
            delivered = self._releasing.deliver(actor, found, self._content(found))
        self._releasing.report(found, delivered)
        return _as_shown(actor, found)

    def discard(self, actor: Actor, held_id: str) -> Held:
        """It teaches nothing."""
        db = self._parts.db
        with claims.claim(db, self.get(actor, held_id).id), replicas.confirmed(db) as pinned:
            held.remove(pinned, [found := self._find(actor, held_id)])
        log.event("discarded", id=found.record_id, held=found.id, to=found.recipient, by=named(actor))
        return _as_shown(actor, found)

    def _is_from(self, sender: Address, one: Held) -> bool:
        return any(sender.covers(self._parts.aliases.sender(text).user) for text in (one.sender, one.author))

    def _scope(self, actor: Actor, recipient: str | None) -> list[Address] | None:
        rights = self._parts.rights
        return [rights.user(actor, recipient)] if recipient else rights.scope(actor)

    def _content(self, one: Held) -> bytes:
        if (raw := held.content(self._parts.db, one)) is None:
            raise NotHeld(one.id)
        return raw

    def _listed_under(self, scope: list[Address] | None) -> set[str]:
        """Mail that was held before an alias was added is under the alias."""
        if scope is None:
            return {""}
        return {str(name) for own in scope for name in self._parts.aliases.names_of(own)} - {""}

    def _is_within(self, one: Held, scope: list[Address] | None) -> bool:
        user = self._parts.aliases.user(one.user)
        return scope is None or any(own.covers(user) for own in scope)


def _as_shown(actor: Actor, one: Held) -> Held:
    return one._replace(tokens=tokens_for(actor, one.tokens))


def describe(one: Held) -> dict[str, object]:
    """What the command line says of it."""
    fields = {name: value for name, value in one._asdict().items() if name not in ("body", "fingerprint")}
    return fields | {"findings": checked.describe(one.findings)}
