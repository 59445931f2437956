"""What a user's move of a message between folders teaches."""

from collections.abc import Callable
from typing import NamedTuple, Self

from filterd.app.reported_messages import Reported, recorded
from filterd.app.user_history import Received, filterd_id, stamped_verdict
from filterd.learning.samples import Sample
from filterd.mail.folder_roles import Role, taught_by_move
from filterd.policy.decision import Verdict
from filterd.store import history, lessons
from filterd.store.connection import Connection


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
    db: Connection, raw: bytes, user: str, received: Received, move: Move, sample: Callable[[bytes], Sample]
) -> Reported | None:
    """What to teach with the move's label, if anything."""
    own = Reported(sample(raw), raw)
    if not move.is_append:
        return own
    if record := received.by_stamp(raw):
        # Outlook rewrites what it uploads, so the record is nearer to what arrived.
        own, was_spam = recorded(db, record) or own, record.verdict == Verdict.SPAM
    else:
        is_anothers = (record_id := filterd_id(raw)) and history.get(db, record_id)
        was_spam = not is_anothers and stamped_verdict(raw) is Verdict.SPAM
    if move.label == "spam" or was_spam:
        return own
    said = lessons.get(db, [own.sample.identity + user]).values()
    return own if any(lesson.now.spam_side for lesson in said) else None
