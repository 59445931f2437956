"""Find what happened to a message, and why."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from filterd.app import checked, paging
from filterd.app.actors import Actor, Role
from filterd.app.paging import Page
from filterd.app.parts import Parts
from filterd.checks import bayes
from filterd.errors import InputError
from filterd.mail.addresses import Address
from filterd.policy.decision import Verdict
from filterd.policy.findings import Finding
from filterd.store import history, history_migration
from filterd.store.history import Record

_PLAIN = re.compile("[a-z0-9]+")


@dataclass(frozen=True)
class HistoryQuery:
    """A record must meet every condition that is given."""

    recipient: str | None = None  # a user or an @domain
    sender: str | None = None  # the same, in the envelope or in From
    subject: str | None = None  # some of it
    message_id: str | None = None
    queue_id: str | None = None
    client: str | None = None
    verdict: str | None = None
    disagree: bool = False  # with the other filter, in observe mode
    since: float | None = None
    until: float | None = None


class History:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def search(
        self, actor: Actor, query: HistoryQuery, cursor: str | None = None, size: int = paging.SIZE
    ) -> Page[Record]:
        """Newest first."""
        parts = self._parts
        history_migration.migrate(parts.db)
        recipient = query.recipient or (actor.names[0] if actor.role is Role.USER else None)
        user = parts.rights.user(actor, recipient) if recipient else None
        sender = parts.aliases.sought_sender(query.sender) if query.sender else None
        before = cursor or (None if query.until is None else history.id_at(query.until))
        found = self.records_of(user, query.since or 0, before, self._needles(query, sender, user))
        matching = (record for record in found if self._matches(record, query, sender))
        scope = parts.rights.scope(actor)
        visible = filter(None, (self._as_seen(record, scope) for record in matching))
        return paging.first(visible, size, lambda record: record.id)

    def get(self, actor: Actor, record_id: str) -> Record:
        history_migration.migrate(self._parts.db)
        record = history.get(self._parts.db, record_id.strip().lower())
        if not record or not (seen := self._as_seen(record, self._parts.rights.scope(actor))):
            raise InputError(
                f"no record has the ID {record_id!r}; it may have expired, or history may be off"
            )
        return seen

    def records_of(
        self, user: Address | None, since: float = 0, before: str | None = None, needles: tuple[str, ...] = ()
    ) -> Iterator[Record]:
        """For this layer's own use: no right is checked."""
        db = self._parts.db
        if not user or user.is_domain:
            found = history.search(db, "", since, before, needles)
            return (r for r in found if not user or self.among(user, [*r.users, *r.addressed]))
        names = self._parts.aliases.names_of(user)
        each = [history.search(db, str(name), since, before, needles) for name in names]
        merged = heapq.merge(*each, key=lambda record: record.id, reverse=True)
        return (next(same) for _, same in groupby(merged, lambda record: record.id))

    def among(self, user: Address, names: list[str]) -> list[str]:
        """Those of the names that are this user's, or in this domain."""
        return [name for name in names if user.covers(self._parts.aliases.user(name))]

    def is_from(self, sender: Address, record: Record) -> bool:
        return any(
            sender.covers(self._parts.aliases.sender(text).user) for text in (record.sender, record.author)
        )

    def _as_seen(self, record: Record, scope: list[Address] | None) -> Record | None:
        """Nobody but an administrator learns of a recipient who is not theirs."""
        if scope is None:
            return record
        users = [name for own in scope for name in self.among(own, record.users)]
        return record._replace(users=users, addressed=[]) if users else None

    def _matches(self, record: Record, query: HistoryQuery, sender: Address | None) -> bool:
        opposite = "ham" if record.verdict == Verdict.SPAM else "spam"
        return (
            query.verdict in (None, record.verdict)
            and (not query.disagree or record.other == opposite)
            and (not query.subject or _folded(query.subject) in _folded(record.subject))
            and (not query.message_id or _bare(query.message_id) == _bare(record.message_id))
            and (not query.queue_id or query.queue_id.strip(" :").lower() == record.queue_id.lower())
            and (not query.client or query.client.strip(" []").lower() == record.client)
            and (not sender or self.is_from(sender, record))
        )

    def _needles(self, query: HistoryQuery, sender: Address | None, user: Address | None) -> tuple[str, ...]:
        """Words of which every matching record holds one, so that the rest need not be parsed."""
        spellings = [
            [text] for text in (query.message_id, query.queue_id, query.subject, query.client) if text
        ]
        for person in sender, user if user and user.is_domain else None:
            names = self._parts.aliases.names_of(person) if person else ()
            spellings.append([name.local or name.domain.rpartition(".")[0] or name.domain for name in names])
        for texts in filter(None, spellings):
            if all(text.isascii() and _PLAIN.search(text.lower()) for text in texts):
                return tuple(max(_PLAIN.findall(text.lower()), key=len) for text in texts)
        return ()


def describe(record: Record) -> dict[str, object]:
    """What the command line says of it."""
    rules = [name for name, *_ in record.findings]
    return record._asdict() | {"rules": rules, "findings": checked.describe(findings(record))}


def findings(record: Record) -> list[Finding]:
    is_scored = record.verdict != Verdict.UNSCORED and bool(record.shared_score or record.model_score)
    model = bayes.findings_of(record.shared_score, record.model_score) if is_scored else []
    return [*model, *(Finding(*finding) for finding in record.findings)]


def _folded(text: str) -> str:
    return " ".join(text.lower().split())


def _bare(message_id: str) -> str:
    return message_id.strip().strip("<>")
