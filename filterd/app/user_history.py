"""What one user received, and with which verdict, as far as the history knows."""

import re
import time
from collections.abc import Collection, Iterable
from itertools import islice

from filterd.app.history import History
from filterd.mail import stamp
from filterd.mail.addresses import Address
from filterd.policy import given_verdicts
from filterd.policy.decision import Verdict
from filterd.store import history
from filterd.store.connection import Connection
from filterd.store.history import Record

# Nobody rescues mail from Junk after longer than this. An older stamp comes with a migration.
STAMP_DAYS = 30
MOST_MATCHES = 50

_ID = re.compile(rb"[0-9a-f]{32}")


class Received:
    def __init__(self, db: Connection, records: History, user: Address) -> None:
        self._db, self._records, self._user = db, records, user

    def by_id(self, record_id: str) -> Record | None:
        if not (record := history.get(self._db, record_id)) or self._is_theirs(record):
            return record
        # Behind the milter, one stamp serves recipients who each have a record, made in the same millisecond.
        same_moment = self._records.records_of(self._user, record.time, history.id_at(record.time + 0.001))
        return next((r for r in same_moment if r.identity == record.identity and self._is_theirs(r)), None)

    def by_stamp(self, raw: bytes) -> Record | None:
        record_id = filterd_id(raw)
        return self.by_id(record_id) if record_id else None

    def with_message_ids(self, message_ids: Collection[str]) -> list[Record]:
        found = (
            record for record in self._records.records_of(self._user) if record.message_id in message_ids
        )
        return self._some(found)

    def with_identity(self, identity: str) -> Record | None:
        found = self._records.records_of(self._user, needles=(identity,))
        return next(
            (record for record in found if record.identity == identity and self._is_theirs(record)), None
        )

    def _some(self, records: Iterable[Record]) -> list[Record]:
        return list(islice(filter(self._is_theirs, records), MOST_MATCHES))

    def _is_theirs(self, record: Record) -> bool:
        return bool(self._records.among(self._user, record.users))


def filterd_id(raw: bytes) -> str | None:
    """The X-Filterd-Id of a copy whose headers Outlook may have reordered. Only a record can vouch for it."""
    value = stamp.field(raw, "X-Filterd-Id").lower()
    return value.decode() if _ID.fullmatch(value) else None


def stamped_verdict(raw: bytes) -> Verdict | None:
    """What a recent stamp of ours says, for when there is no record."""
    record_id = stamp.stamp_id(raw)
    if not record_id or time.time() - history.time_of(record_id) > STAMP_DAYS * 86400:
        return None
    return given_verdicts.stamped_verdict(raw)
