"""This process's copy of the lists and the correspondents, which checks read without asking Redis."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from numpy.typing import NDArray

from filterd.errors import FilterdError
from filterd.store import senders
from filterd.store.connection import Connection
from filterd.store.model_file import Contents
from filterd.store.packing import Directory
from filterd.store.senders import Table
from filterd.telemetry import log

POLL_SECONDS = 0.25


class LocalTables:
    """Until `follow`, it holds nothing and asks Redis, which is quicker for a command that scores one message."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._tables: dict[Table, dict[str, bytes]] = {table: {} for table in Table}
        self._last_notice = ""
        self._is_followed = False
        self._refreshing, self._stopping = threading.Lock(), threading.Event()

    def may_hold(self, table: Table) -> bool:
        return not self._is_followed or bool(self._tables[table])

    def get(self, table: Table, fields: Sequence[str]) -> Sequence[bytes | None]:
        if not self._is_followed:
            with suppress(FilterdError):
                return senders.get(self._db, table, fields)
        return [*map(self._tables[table].get, fields)]

    def follow(self) -> None:
        """Returns after one try at reading them. While Redis is away, the copy stays as it was."""
        self._is_followed = True
        self.refresh()
        threading.Thread(target=self._poll, name="senders", daemon=True).start()

    def make_do_with(self, file: Contents) -> None:
        """For a start without the store, so that a sender who is allowed is not refused meanwhile."""
        for table in Table:
            for field, value in Directory(file.arrays, table).items():
                self._set(self._tables[table], field, bytes(value))

    def differ_from(self, file: Contents) -> bool:
        return bool(file.about["notice"] != senders.last_notice(self._db))

    def to_file(self, last: Contents | None) -> Contents:
        """The tables as Redis has them now."""
        if last and not self.differ_from(last):
            kept = {name: array for name, array in last.arrays.items() if name.split()[0] in [*Table]}
            return Contents({"notice": last.about["notice"]}, kept)
        notice, arrays = senders.last_notice(self._db), dict[str, NDArray[Any]]()
        for table in Table:
            arrays |= Directory.arrays(self._read(table), table)
        return Contents({"notice": notice}, arrays)

    def stop(self) -> None:
        self._stopping.set()

    def refresh(self) -> None:
        if self._is_followed:
            with self._refreshing, suppress(FilterdError):  # The model's upkeep reports the store's faults.
                while self._catch_up():
                    pass

    def _poll(self) -> None:
        while not self._stopping.wait(POLL_SECONDS):
            try:
                self.refresh()
            except Exception as error:
                if not self._stopping.wait(POLL_SECONDS):
                    log.bug("store", error)

    def _catch_up(self) -> bool:
        """Whether there may be more."""
        notices = senders.notices_from(self._db, self._last_notice)
        if not notices or notices[0].id != self._last_notice:
            # We fell behind, or a failover replaced history. An emptied Redis has no notice, and we keep ours.
            if last := senders.last_notice(self._db):
                self._tables, self._last_notice = {table: self._read(table) for table in Table}, last
            return False
        for table in Table:
            fields = [*{field for notice in notices[1:] if notice.table is table for field in notice.fields}]
            for at in range(0, len(fields), senders.PAGE):
                page = fields[at : at + senders.PAGE]
                for field, value in zip(page, senders.get(self._db, table, page), strict=True):
                    self._set(self._tables[table], field, value)
        self._last_notice = notices[-1].id
        return len(notices) == senders.PAGE

    def _read(self, table: Table) -> dict[str, bytes]:
        values: dict[str, bytes] = {}
        for field, value in senders.scan(self._db, table):
            self._set(values, field, value)
        return values

    @staticmethod
    def _set(values: dict[str, bytes], field: str, value: bytes | None) -> None:
        if value:
            values[field] = _SHARED.get(value, value)
        else:
            values.pop(field, None)


_SHARED = {kind: kind for kind in (b"allow", b"block")}  # One object serves every entry.
