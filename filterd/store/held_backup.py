"""Held mail in a backup. A restore only adds what the store has never had, so it is safe at any time."""

import json
import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from filterd.errors import InputError
from filterd.store import held, history, replicas
from filterd.store.connection import Connection
from filterd.store.held import Held, Keys

MESSAGE, GONE = b"M", b"G"  # The first byte of a page.
NEW, TOLD, RELEASED = "new", "told", "released"
GONE_PER_PAGE = 1000


def dump(db: Connection) -> Iterator[bytes]:
    """A page for each message, then the IDs that are gone, which include those that went meanwhile."""
    keys, by_body = Keys.of(db), dict[str, dict[str, Held]]()
    for one in held.scan(db):
        by_body.setdefault(one.body, {})[one.id] = one
    with db.client() as client:
        states = {entry[-history.ID_LENGTH :].decode(): NEW for entry, _ in client.zscan_iter(keys.news)}
        states |= {held_id.decode(): RELEASED for held_id in client.zrange(keys.reports, 0, -1)}
    for body, copies in by_body.items():
        with db.client() as client:
            content = client.hget(keys.bodies, body)
        if content:
            rows = [(one.id, one.encode().decode(), states.get(one.id, TOLD)) for one in copies.values()]
            yield b"%s%s\n%s" % (MESSAGE, json.dumps(rows).encode(), content)
    with db.client() as client:
        gone = [(held_id.decode(), int(until)) for held_id, until in client.zscan_iter(keys.gone)]
    for at in range(0, len(gone), GONE_PER_PAGE):
        yield GONE + json.dumps(gone[at : at + GONE_PER_PAGE]).encode()


def load(db: Connection, pages: Iterable[bytes], replace: bool) -> None:
    """`--replace` is about lessons. It must not cost anyone the mail that was held since."""
    has_pages = False
    for page in pages:
        try:
            arguments = _arguments(page)
        except (ValueError, TypeError, AttributeError, zlib.error):
            raise InputError("the lessons were restored, but the backup's held mail is damaged") from None
        held.run(db, *arguments)
        has_pages = True
    if has_pages:
        replicas.confirm_all(db)


def _arguments(page: bytes) -> list[object]:
    listed, _, content = page[1:].partition(b"\n")
    rows = json.loads(listed)
    if page.startswith(GONE):
        return ["remove_listed", *chain.from_iterable((str(held_id), int(until)) for held_id, until in rows)]
    arguments: list[object] = ["restore", content]
    body = held.body_hash(zlib.decompress(content))
    for held_id, data, state in rows:
        one = Held.decode(held_id, data.encode())
        if one.body != body:
            raise ValueError("another message's content")
        if state == RELEASED or one.expires > time.time():
            arguments += one.id, one.encode(), state
    return arguments
