"""What a user's move of a message between folders teaches."""

import re
import time
from collections.abc import Callable
from typing import NamedTuple, Self

from filterd.app import matching
from filterd.learning.samples import Sample
from filterd.mail import stamp
from filterd.mail.folder_roles import Role, taught_by_move
from filterd.policy.decision import Verdict
from filterd.policy.marking import as_text
from filterd.store import lessons, records
from filterd.store.connection import Connection

# Nobody rescues mail from Junk after longer than this. An older stamp comes with a migration.
STAMP_DAYS = 30

_STAMPED_VERDICT = re.compile(rb"^X-(?:Spam|Filterd)-Status:[^:]*\sverdict=(\w+)", re.I | re.M)


class Move(NamedTuple):
    label: str | None  # None if it teaches nothing, whatever the message
    is_append: bool

    @classmethod
    def between(cls, source: Role | None, target: Role | None) -> Self:
        return cls(taught_by_move(source, target), is_append=False)

    @classmethod
    def into(cls, target: Role | None) -> Self:
        """Outlook moves mail by uploading it anew, so the server cannot say where it was."""
        return cls({Role.JUNK: "spam", Role.INBOX: "ham"}.get(target) if target else None, is_append=True)


def moved(
    db: Connection, raw: bytes, user: str, move: Move, sample: Callable[[bytes], Sample]
) -> Sample | None:
    """What to teach with the move's label, if anything."""
    own = sample(raw)
    if not move.is_append:
        return own
    # Outlook rewrites what it uploads, so the record is nearer to what arrived.
    found = records.get(db, record_id) if (record_id := matching.filterd_id(raw)) else None
    if not found:
        was_spam = _is_stamped_as_spam(raw)
    elif as_text(user) in found[0]["users"]:
        own, was_spam = Sample(found[0]["identity"], found[1]), found[0]["verdict"] == Verdict.SPAM
    else:
        was_spam = False
    if move.label == "spam" or was_spam:
        return own
    said = lessons.get(db, [own.identity + user]).values()
    return own if any(lesson.now.spam_side for lesson in said) else None


def _is_stamped_as_spam(raw: bytes) -> bool:
    record_id = stamp.stamp_id(raw)
    if not record_id or time.time() - records.time_of(record_id) > STAMP_DAYS * 86400:
        return False
    # The ID ends our stamp. What stands below it is the sender's.
    above = raw[: stamp.LOOKUP_LIMIT].lower().partition(b"\nx-filterd-id:")[0]
    return _STAMPED_VERDICT.findall(above)[-1:] == [Verdict.SPAM.encode()]
