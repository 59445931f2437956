"""Move the records that filterd 0.1 wrote into the present history."""

import json
import re
import sys
from typing import Any

import numpy as np

from filterd.mail import addresses
from filterd.store import history
from filterd.store.connection import Connection
from filterd.store.history import Record

PAGE = 250
OLD_KEYS = ("records", "record_features", "record_index", "record_bytes")

_ESCAPE = re.compile(r"\\(?:\\|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")


def migrate(db: Connection) -> None:
    """Safe to cut short, and to run from several processes. With nothing to move it costs one command."""
    keys = [db.keys.history.removesuffix("history") + name for name in OLD_KEYS]
    records, features = keys[:2]
    with db.client() as client:
        if not client.exists(*keys):
            return
        cursor = None
        while cursor != 0:
            cursor, page = client.hscan(records, cursor or 0, count=PAGE)
            if ids := list(page):
                moved = [
                    (_record(json.loads(page[old_id])), np.frombuffer(data or b"", "<u4"))
                    for old_id, data in zip(ids, client.hmget(features, ids), strict=True)
                ]
                history.add(db, moved, sys.maxsize)
                client.hdel(features, *ids)
                client.hdel(records, *ids)
        if not client.exists(records):  # A host that is not yet upgraded may have added more.
            client.unlink(*keys[1:])


def _record(old: dict[str, Any]) -> Record:
    users = dict.fromkeys(str(addresses.parse(_unescaped(user))) for user in old["users"])
    fields = {name: old[name] for name in Record._fields if name in old}
    fields |= {name: _unescaped(old[name]) for name in ("sender", "author")}
    fields["users"], fields["addressed"] = [*filter(None, users)], []
    fields["findings"] = [(name, 0.0, "Its points were not recorded") for name in old["rules"]]
    return Record(**fields)


def _unescaped(text: str) -> str:
    """Addresses were stored as ASCII. A long one may end in half an escape."""
    return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), text)
