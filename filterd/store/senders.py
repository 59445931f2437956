"""Allow and block lists, and users' correspondents: two hashes, and a stream that tells workers of changes."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from itertools import chain, islice
from typing import NamedTuple

from filterd.errors import InputError
from filterd.store import lessons, replicas
from filterd.store.connection import Connection

PAGE = 500
DUMP_BYTES = 1 << 20
NOT_AS_EXPECTED, NO_STORE = -1, -2
ANY = b"*"  # In place of the value that a write expects to find.


class Table(StrEnum):
    LISTS = "lists"  # OWNER<tab>SENDER: allow or block
    CORRESPONDENTS = "correspondents"  # USER: see senders/correspondents.py


class Write(NamedTuple):
    field: str
    value: bytes  # empty removes it
    expected: bytes = ANY


class Notice(NamedTuple):
    id: str
    table: Table
    fields: list[str]


def _key(db: Connection, name: str) -> str:
    return db.keys.meta.removesuffix("meta") + name


def write(db: Connection, table: Table, writes: Sequence[Write]) -> int | None:
    """How many fields changed. None, and no change, if one was not as expected."""
    keys = _key(db, table), _key(db, "lists_index"), _key(db, "sender_changes")
    flags = "" if any(len(one.value) > len(one.expected) for one in writes) else "allow-oom"
    while (changed := db.run("senders", table, *chain(*writes), flags=flags, more_keys=keys)) == NO_STORE:
        lessons.announce(db)  # It starts a new store, and refuses one that was lost.
    return None if changed == NOT_AS_EXPECTED else int(changed)


def write_all(db: Connection, table: Table, writes: Iterable[Write]) -> int:
    """A page at a time. It returns once a replica has them, if there is one."""
    changed, writes = 0, iter(writes)
    with replicas.confirmed(db) as pinned:
        while page := list(islice(writes, PAGE)):
            changed += write(pinned, table, page) or 0
    return changed


def get(db: Connection, table: Table, fields: Sequence[str]) -> list[bytes | None]:
    with db.client() as client:
        return list(client.hmget(_key(db, table), fields)) if fields else []


def scan(db: Connection, table: Table) -> Iterator[tuple[str, bytes]]:
    """One that changes meanwhile may come twice or never."""
    cursor = None
    while cursor != 0:
        with db.client() as client:
            cursor, page = client.hscan(
                _key(db, table), cursor or 0, count=PAGE if table is Table.LISTS else 20
            )
        yield from ((field.decode(), value) for field, value in page.items())


def list_fields(db: Connection, owner: str | None, after: str = "") -> Iterator[str]:
    """The fields of one owner's list entries, or of all, in text order."""
    start, stop = ("-", "+") if owner is None else (f"[{owner}\t", f"({owner}\n")
    while True:
        with db.client() as client:
            page = client.zrangebylex(_key(db, "lists_index"), f"({after}" if after else start, stop, 0, PAGE)
        yield from (field.decode() for field in page)
        if len(page) < PAGE:
            return
        after = page[-1].decode()


def count_listed(db: Connection, owner: str) -> int:
    with db.client() as client:
        return int(client.zlexcount(_key(db, "lists_index"), f"[{owner}\t", f"({owner}\n"))


def last_notice(db: Connection) -> str:
    with db.client() as client:
        newest = client.xrevrange(_key(db, "sender_changes"), count=1)
    return str(newest[0][0].decode()) if newest else ""


def notices_from(db: Connection, first: str) -> list[Notice]:
    """Some changes in order, starting with that one if it is still there."""
    with db.client() as client:
        entries = client.xrange(_key(db, "sender_changes"), first or "-", count=PAGE)
    return [
        Notice(entry_id.decode(), Table(said[b"table"].decode()), json.loads(said[b"fields"]))
        for entry_id, said in entries
    ]


def forget_notices(db: Connection) -> None:
    """They name users and senders. Workers that find theirs gone read everything again."""
    with db.client() as client:
        if client.exists(key := _key(db, "sender_changes")):
            client.xtrim(key, 0, approximate=False)  # Trimming only some would leave their bytes in place.
            client.xadd(key, {"table": Table.LISTS, "fields": "[]"})


def dump(db: Connection) -> Iterator[bytes]:
    """Each table gives at least one page, so that a restore can tell an empty one from an older backup."""
    for table in Table:
        page, size = dict[str, str](), 0
        for field, value in scan(db, table):
            page[field], size = b64encode(value).decode(), size + len(field) + len(value)
            if size > DUMP_BYTES:
                yield json.dumps([table, page]).encode()
                page, size = {}, 0
        yield json.dumps([table, page]).encode()


def load(db: Connection, pages: Iterable[bytes], replace: bool) -> None:
    restored: dict[Table, set[str]] = {}
    for table, values in map(_page, pages):
        write_all(db, table, (Write(field, value) for field, value in values.items()))
        restored.setdefault(table, set()).update(values)
    for table, fields in restored.items() if replace else ():
        write_all(db, table, [Write(field, b"") for field, _ in scan(db, table) if field not in fields])


def _page(data: bytes) -> tuple[Table, Mapping[str, bytes]]:
    try:
        name, values = json.loads(data)
        return Table(name), {field: b64decode(value) for field, value in values.items()}
    except (ValueError, TypeError, AttributeError):
        raise InputError("the lessons are restored, but the backup's lists are damaged") from None
