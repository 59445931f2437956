"""Work out which messages a feedback message is about."""

import time
from collections.abc import Callable
from typing import NamedTuple

from filterd.app.user_history import Received
from filterd.errors import InputError
from filterd.learning.recorder import FLUSH_SECONDS
from filterd.learning.samples import Sample
from filterd.mail import reports, stamp
from filterd.store import history
from filterd.store.connection import Connection
from filterd.store.history import Record

AS_ATTACHMENT = "forward the message as an attachment"


class Reported(NamedTuple):
    """A message to teach, and what can tell the verdict that it was given."""

    sample: Sample
    raw: bytes = b""
    record: Record | None = None


def recorded(db: Connection, record: Record | None) -> Reported | None:
    """The message as filterd saw it, for as long as the history keeps its features."""
    if not record or (features := history.features(db, record.id)) is None:
        return None
    return Reported(Sample(record.identity, features, record.party), record=record)


def reported(
    db: Connection, raw: bytes, received: Received, sample: Callable[[bytes], Sample]
) -> tuple[list[Reported], str | None]:
    """The originals, and their label if the report states one. The wrapper is never among them."""
    # A redirected copy still has our stamp.
    if (own_id := stamp.stamp_id(raw)) and (record := received.by_id(own_id)):
        if not (redirected := recorded(db, record)) and (own := sample(raw)).identity == record.identity:
            redirected = Reported(own, record=record)
        return [redirected or _from_history(db, record)], None
    report = reports.read(raw)
    if report.feedback_type is not None and not report.label:
        raise InputError("only the feedback types abuse, fraud, virus and not-spam teach")
    ids = dict.fromkeys([*filter(None, [own_id]), *report.filterd_ids])

    def match() -> list[Record]:
        return [*filter(None, map(received.by_id, ids))] or _referred_to(received, report.references)

    def enclosed(original: bytes) -> Reported:
        # A .msg file has lost the message's own MIME, which the record still knows.
        known = recorded(db, received.by_stamp(original)) if original in report.rebuilt else None
        return known or Reported(sample(original), original)

    if report.originals:
        originals = [*map(enclosed, report.originals)]
        # An inline forward carries along what its subject had attached, which a spammer can choose.
        attached_ids = {
            reports.message_id(stamp.field(original, "Message-ID")) for original in report.originals
        }
        points_elsewhere = ids or not attached_ids.issuperset(report.references[-1:])
        if points_elsewhere and {one.identity for one in match()} - {
            one.sample.identity for one in originals
        }:
            raise InputError(
                f"this forwards one message and encloses another; {AS_ATTACHMENT} to a new message"
            )
        return originals, report.label

    if not (found := match()) and (ids or report.references):
        time.sleep(4 * FLUSH_SECONDS)  # A program can report a message before its record is written.
        found = match()
    if len({record.identity for record in found}) != 1:
        raise InputError(f"cannot tell which of your messages this is about; {AS_ATTACHMENT}")
    return [_from_history(db, found[0])], report.label


def _from_history(db: Connection, record: Record) -> Reported:
    if not (found := recorded(db, record)):
        raise InputError(f"the history no longer has enough of that message to learn from; {AS_ATTACHMENT}")
    return found


def _referred_to(received: Received, references: list[str]) -> list[Record]:
    """The last reference is the forwarded message. The others are its thread, and make it ambiguous."""
    if not references or not references[-1]:
        return []
    matches = received.with_message_ids(references)
    return matches if any(record.message_id == references[-1] for record in matches) else []
