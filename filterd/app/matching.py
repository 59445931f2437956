"""Work out which messages a feedback message is about."""

import re
import time
from collections.abc import Callable

from filterd.errors import InputError
from filterd.learning.recorder import FLUSH_SECONDS
from filterd.learning.samples import Sample
from filterd.mail import reports, stamp
from filterd.policy.marking import as_text
from filterd.store import records
from filterd.store.connection import Connection

AS_ATTACHMENT = "forward the message as an attachment"


def reported(
    db: Connection, raw: bytes, user: str, sample: Callable[[bytes], Sample]
) -> tuple[list[Sample], str | None]:
    """The originals, and their label if the report states one. The wrapper is never among them."""
    user = as_text(user)
    # A redirected copy still has our stamp.
    if (own_id := stamp.stamp_id(raw)) and (redirected := _received(db, [own_id], user)):
        return redirected, None
    report = reports.read(raw)
    if report.feedback_type is not None and not report.label:
        raise InputError("only the feedback types abuse, fraud, virus and not-spam teach")
    ids = [*filter(None, [own_id]), *report.filterd_ids]

    def match() -> list[Sample]:
        return _received(db, ids, user) or _referred_to(db, report.references, user)

    def sample_of(original: bytes) -> Sample:
        # A .msg file has lost the message's own MIME, which the record still knows.
        record_id = filterd_id(original) if original in report.rebuilt else None
        recorded = _received(db, [record_id], user) if record_id else []
        return recorded[0] if recorded else sample(original)

    if report.originals:
        samples = [sample_of(original) for original in report.originals]
        # An inline forward carries along what its subject had attached, which a spammer can choose.
        attached_ids = {
            reports.message_id(stamp.field(original, "Message-ID")) for original in report.originals
        }
        points_elsewhere = ids or not attached_ids.issuperset(report.references[-1:])
        if points_elsewhere and {one.identity for one in match()} - {one.identity for one in samples}:
            raise InputError(
                f"this forwards one message and encloses another; {AS_ATTACHMENT} to a new message"
            )
        return samples, report.label

    if not (found := match()) and (ids or report.references):
        time.sleep(4 * FLUSH_SECONDS)  # A program can report a message before its record is written.
        found = match()
    if len({match.identity for match in found}) != 1:
        raise InputError(f"cannot tell which of your messages this is about; {AS_ATTACHMENT}")
    return found[:1], report.label


def filterd_id(raw: bytes) -> str | None:
    """The X-Filterd-Id of a copy whose headers Outlook may have reordered. Only a record can vouch for it."""
    value = stamp.field(raw, "X-Filterd-Id").lower()
    return value.decode() if re.fullmatch(rb"[0-9a-f]{32}", value) else None


def _received(db: Connection, ids: list[str], user: str) -> list[Sample]:
    found = filter(None, (records.get(db, record_id) for record_id in dict.fromkeys(ids)))
    return [Sample(record["identity"], features) for record, features in found if user in record["users"]]


def _referred_to(db: Connection, references: list[str], user: str) -> list[Sample]:
    """The last reference is the forwarded message. The others are its thread, and make it ambiguous."""
    if not references or not references[-1]:
        return []
    matches = [record for record in records.search(db, user) if record["message_id"] in references]
    if not any(record["message_id"] == references[-1] for record in matches):
        return []
    return _received(db, [record["id"] for record in matches[: reports.MOST_POINTERS]], user)
