"""Remember to whom users write, so that the answers reach them."""

import re
import time
from collections.abc import Callable, Sequence
from email.utils import getaddresses
from typing import NamedTuple

from filterd.app.access.actors import Actor
from filterd.app.parts import Parts
from filterd.errors import TemporaryError
from filterd.mail import addresses, reports, stamp
from filterd.mail.addresses import Address
from filterd.senders.correspondents import Correspondents, Entry, day_of
from filterd.store import senders
from filterd.store.senders import Table, Write

# Past these, it looks more like a stolen login's mail, or a mailing, than like correspondence.
MOST_RECIPIENTS = 50
MOST_ENTRIES_A_DAY = 1000  # An address makes up to three.
ATTEMPTS = 10
LONGEST_AGE_DAYS = 10_000

_AUTOMATIC = re.compile(
    rb"\n(?:auto-submitted[ \t]*:(?!\s*+no\b)|precedence[ \t]*:\s*+(?:bulk|junk|list|auto)"
    rb"|x-auto(?:reply|respond)[\w-]*[ \t]*:|list-id[ \t]*:)",
    re.IGNORECASE,
)


class Sent(NamedTuple):
    raw: bytes
    recipients: Sequence[str] | None  # None takes them from the headers.
    time: float


class Correspondence:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._days = min(LONGEST_AGE_DAYS, max(1, day_of(parts.config.correspondent_age)))

    @property
    def since(self) -> float:
        """Mail that was sent before this no longer counts."""
        return time.time() - self._days * 86400

    def note(self, actor: Actor, user: str, mail: Sequence[Sent]) -> None:
        """The same message twice adds nothing."""
        parts = self._parts
        name = str(parts.rights.user(actor, user))
        found = [
            (sent, to) for sent in mail if parts.config.correspondents and (to := self._recipients(sent))
        ]
        found = [(sent, to) for sent, to in found if not self._looks_like_spam(sent.raw)]

        def with_mail(known: Correspondents) -> bytes:
            new: list[Entry] = []
            counts: dict[int, int] = {}
            for sent, to in found:
                day = day_of(min(sent.time, time.time()))
                if day not in counts:
                    counts[day] = known.count_ending_on(day + self._days)
                if counts[day] < MOST_ENTRIES_A_DAY:
                    message_id = reports.message_id(stamp.field(sent.raw, "Message-ID"))
                    new += known.entries_for(message_id, to, day, self._days)
                    counts[day] += 3 * len(to)
            return known.with_entries(new)

        if found:
            self._change(name, with_mail)

    def erase(self, user: Address) -> bool:
        """The user's own correspondents, and the user as anyone else's. True if they had any."""
        names, had_any = self._parts.aliases.names_of(user), False
        for owner, _ in senders.scan(self._parts.db, Table.CORRESPONDENTS):
            is_theirs = user.covers(self._parts.aliases.user(owner))
            self._change(owner, (lambda known: b"") if is_theirs else (lambda known: known.without(names)))
            had_any |= is_theirs
        return had_any

    def _recipients(self, sent: Sent) -> list[Address]:
        raw, config = sent.raw, self._parts.config
        if reports.is_automatic(raw) or _AUTOMATIC.search(stamp.top(raw)):
            return []
        if (written := sent.recipients) is None:
            fields = [
                stamp.field(raw, name)[:20_000].decode(errors="replace") for name in ("To", "Cc", "Bcc")
            ]
            written = [address for _, address in getaddresses([*filter(None, fields)])]
        found = [*{Address(*address[:2]): None for address in map(addresses.parse, written)}]
        if len(found) > MOST_RECIPIENTS or any(one.local in config.report_addresses for one in found):
            return []
        return [one for one in found if one.local and one.domain]

    def _looks_like_spam(self, raw: bytes) -> bool:
        local, features = self._parts.local, self._parts.tokenizer.features(raw)
        with local.lock:
            return (
                local.model.trained
                and local.model.score(features) >= self._parts.policy.thresholds.usual.tag_at
            )

    def _change(self, user: str, edit: Callable[[Correspondents], bytes]) -> None:
        db = self._parts.db
        for _ in range(ATTEMPTS):
            old = senders.get(db, Table.CORRESPONDENTS, [user])[0] or b""
            new = edit(Correspondents(user, old, day_of(time.time())))
            if new == old or senders.write(db, Table.CORRESPONDENTS, [Write(user, new, old)]) is not None:
                return
        raise TemporaryError("others keep changing the same correspondents; try again later")
