"""Find what happened to a message, and why."""

import heapq
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from filterd.app import checked, history_summary, paging
from filterd.app.access.actors import Actor, Role
from filterd.app.history_summary import HistorySummary, Traffic, folded
from filterd.app.paging import Page
from filterd.app.parts import Parts
from filterd.checks import bayes
from filterd.errors import InputError
from filterd.mail.addresses import Address
from filterd.policy.decision import Verdict
from filterd.policy.findings import Finding
from filterd.store import history, history_migration
from filterd.store.history import Passed, Record

_FROM_HEADERS = {"subject", "from", "reply-to", "signer", "received", "message-id", "list-id", "x-mailer"}
_PLAIN = re.compile("[a-z0-9]+")


class NoRecord(InputError):
    """Also for another's mail, of which the actor may not even learn that it exists."""

    def __init__(self, record_id: str) -> None:
        super().__init__(f"no record has the ID {record_id!r}; it may have expired, or history may be off")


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
        self._summary = HistorySummary(parts)
        self._is_summarized = False

    def summarize(self) -> bool:
        """For a process that searches often: one short step, to repeat until it returns True, and now and then."""
        self._is_summarized = True
        return self._summary.catch_up()

    def traffic(self, actor: Actor) -> Traffic:
        self._parts.rights.require_administrator(actor)
        return self._summary.traffic()

    def search(
        self,
        actor: Actor,
        query: HistoryQuery,
        cursor: str | None = None,
        size: int = paging.SIZE,
        seconds: float = math.inf,
    ) -> Page[Record]:
        """Newest first. After `seconds` the page ends, however short, and the next goes on from there."""
        parts, deadline = self._parts, time.monotonic() + seconds
        history_migration.migrate(parts.db)
        recipient = query.recipient or (actor.names[0] if actor.role is Role.USER else None)
        user = parts.rights.user(actor, recipient) if recipient else None
        sender = parts.aliases.sought_sender(query.sender) if query.sender else None
        scope = parts.rights.scope(actor)
        low = history.id_at(query.since or 0)
        high = cursor or (history.AFTER_ALL if query.until is None else history.id_at(query.until))

        records: list[Record] = []
        for found in self._candidates(query, user, sender, scope, low, high):
            if isinstance(found, Record) and self._matches(found, query, user, sender):
                records += filter(None, [self._as_seen(found, actor, scope)])
            if len(records) == size or time.monotonic() > deadline:
                return Page(records, found.id)
        return Page(records, None)

    def _candidates(
        self,
        query: HistoryQuery,
        user: Address | None,
        sender: Address | None,
        scope: list[Address] | None,
        low: str,
        high: str,
    ) -> Iterator[Record | Passed]:
        scan = partial(self._scan, user, self._needles(query, sender, user))
        subject = folded(query.subject or "")
        marks = [[history_summary.from_needle(sender)]] if sender else []
        marks += [[history_summary.verdict_needle(query.verdict)]] if query.verdict else []
        marks += [[history_summary.subject_needle(subject)]] if subject else []
        # With nothing more to match, the store's own index is exact for one user and for everyone.
        if (whose := [user] if user else scope) and (marks or any(one.is_domain for one in whose)):
            marks.append([*map(history_summary.to_needle, whose)])
        return (
            self._summary.search(marks, low, high, scan) if marks and self._is_summarized else scan(low, high)
        )

    def get(self, actor: Actor, record_id: str) -> Record:
        history_migration.migrate(self._parts.db)
        record = history.get(self._parts.db, record_id.strip().lower())
        if not record or not (seen := self._as_seen(record, actor, self._parts.rights.scope(actor))):
            raise NoRecord(record_id)
        return seen

    def has_features(self, record: Record) -> bool:
        """Whether the message can still be learned from its record."""
        return history.features(self._parts.db, record.id) is not None

    def records_of(
        self, user: Address | None, since: float = 0, before: str | None = None, needles: tuple[str, ...] = ()
    ) -> Iterator[Record]:
        """For this layer's own use: no right is checked."""
        found = self._scan(user, needles, history.id_at(since), before or history.AFTER_ALL)
        return (record for record in found if isinstance(record, Record) and self._is_for(user, record))

    def _scan(
        self, user: Address | None, needles: tuple[str, ...], low: str, high: str
    ) -> Iterator[Record | Passed]:
        """The index has no domains, so for one this gives everyone's records."""
        names = [*map(str, self._parts.aliases.names_of(user))] if user and not user.is_domain else [""]
        each = [history.scan(self._parts.db, name, low, high, needles) for name in names]
        merged = heapq.merge(*each, key=lambda found: found.id, reverse=True)
        return (next(same) for _, same in groupby(merged, lambda found: found.id))

    def _is_for(self, user: Address | None, record: Record) -> bool:
        return not user or bool(self.among(user, [*record.users, *record.addressed]))

    def among(self, user: Address, names: list[str]) -> list[str]:
        """Those of the names that are this user's, or in this domain."""
        return [name for name in names if user.covers(self._parts.aliases.user(name))]

    def is_from(self, sender: Address, record: Record) -> bool:
        return any(
            sender.covers(self._parts.aliases.sender(text).user) for text in (record.sender, record.author)
        )

    def _as_seen(self, record: Record, actor: Actor, scope: list[Address] | None) -> Record | None:
        """Nobody but an administrator learns of a recipient who is not theirs."""
        if scope is None:
            return record
        users = [name for own in scope for name in self.among(own, record.users)]
        tokens = tokens_for(actor, record.tokens)
        return record._replace(users=users, addressed=[], tokens=tokens) if users else None

    def _matches(
        self, record: Record, query: HistoryQuery, user: Address | None, sender: Address | None
    ) -> bool:
        opposite = "ham" if record.verdict == Verdict.SPAM else "spam"
        return (
            query.verdict in (None, record.verdict)
            and (not query.disagree or record.other == opposite)
            and (not query.subject or folded(query.subject) in folded(record.subject))
            and (not query.message_id or _bare(query.message_id) == _bare(record.message_id))
            and (not query.queue_id or query.queue_id.strip(" :").lower() == record.queue_id.lower())
            and (not query.client or query.client.strip(" []").lower() == record.client)
            and (not sender or self.is_from(sender, record))
            and self._is_for(user, record)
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


def time_of(cursor: str) -> float:
    return history.time_of(cursor)


def tokens_for(actor: Actor, tokens: list[tuple[str, float]]) -> list[tuple[str, float]]:
    """Most tokens are words of the body, which the help desk must not see."""
    if actor.role is not Role.HELP_DESK:
        return tokens
    return [token for token in tokens if token[0].partition(":")[0] in _FROM_HEADERS]


def _bare(message_id: str) -> str:
    return message_id.strip().strip("<>")
