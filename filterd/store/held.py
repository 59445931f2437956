"""Held mail: an entry for each recipient, and each message's content once."""

import hashlib
import json
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

from filterd.errors import TemporaryError
from filterd.mail import addresses
from filterd.mail.addresses import Address
from filterd.policy.findings import Effect, Finding
from filterd.store import history, replicas
from filterd.store.connection import Connection

PAGE = 2000
RETRY_SECONDS = 5 * 86400  # How long a sender goes on trying (RFC 5321, 4.5.4.1).


class NoRoom(TemporaryError):
    pass


class Keys(NamedTuple):
    """held.lua gets these, in this order."""

    entries: str  # by ID
    bodies: str  # compressed, by their hash
    listings: (
        str  # "NAME<tab>ID<tab>SUBJECT<tab>SENDERS", where NAME is a user, an @domain, or empty for everyone
    )
    news: str  # "USER<tab>ID" of what no digest has named yet
    expiries: str
    gone: str  # IDs that were released or removed, until they would have expired
    reports: str  # IDs that were released, and keep their entry until they are learned as ham
    sums: str  # the bytes used, how many entries use each body, and the ID that each fingerprint has

    @classmethod
    def of(cls, db: Connection) -> "Keys":
        return cls(*(f"{db.keys.meta.removesuffix('meta')}held_{name}" for name in cls._fields))


class Held(NamedTuple):
    """One recipient's copy, without its content. It is stored as a JSON array, so new fields go last."""

    id: str
    user: str
    recipient: str  # as the sender wrote it
    sender: str  # in the envelope
    author: str  # the address in From
    author_name: str
    subject: str
    message_id: str
    size: int
    expires: int
    score: float
    tag_at: float
    hold_at: float
    findings: list[Finding]  # the model's too
    tokens: list[tuple[str, float]]
    record_id: str  # its X-Filterd-Id
    client: str
    helo: str
    listener: str
    queue_id: str
    relay: str  # where it was on its way to
    body: str  # the hash of its content
    fingerprint: str  # the same for each try at sending it

    @property
    def time(self) -> float:
        return history.time_of(self.id)

    def encode(self) -> bytes:
        senders = (_sender_word(addresses.parse_sender(text)) for text in (self.sender, self.author))
        words = "\t".join([folded(self.subject), "".join(senders)])
        domain = addresses.parse(self.user).domain
        for_script = "\t".join([str(self.expires), self.body, self.fingerprint, self.user, domain, words])
        fields = json.dumps(self[1:], ensure_ascii=False, separators=(",", ":"))
        return f"{for_script}\n{fields}".encode(errors="replace")

    @classmethod
    def decode(cls, held_id: str, data: bytes) -> "Held":
        held = cls(held_id, *json.loads(data.partition(b"\n")[2]))
        return held._replace(
            findings=[Finding(*one[:3], Effect(one[3])) for one in held.findings],
            tokens=[(token, points) for token, points in held.tokens],
        )


class Size(NamedTuple):
    messages: int
    bytes: int
    reports: int  # released, and not yet learned


def folded(text: str) -> str:
    return " ".join(text.lower().split())


def _sender_word(sender: Address) -> str:
    """A domain's word is the end of each of its addresses' words."""
    return f"{'' if sender.is_domain else '<'}{folded(str(sender))}>"


def body_hash(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()[:32]


def run(db: Connection, *args: Any, flags: str = "allow-oom") -> Any:
    return db.run("held", *args, flags=flags, more_keys=Keys.of(db))


def add(db: Connection, copies: Sequence[Held], raw: bytes, most_bytes: int) -> None:
    """All of them are durable when this returns. One that an earlier try has left is not added again."""
    first = copies[0]
    # An earlier try that is about to expire cannot stand for this one.
    earliest = history.id_at(first.time - min(RETRY_SECONDS, (first.expires - first.time) / 2))
    entries = chain.from_iterable((held.id, held.encode()) for held in copies)
    args = "add", most_bytes, earliest, zlib.compress(raw, 1), *entries
    with replicas.confirmed(db) as pinned:
        if not run(pinned, *args, flags=""):
            raise NoRoom("held mail has reached held_size")


def mark_released(db: Connection, held: Held, report_at: float) -> None:
    """It leaves the lists. Its report waits for `take_report`, from that time on."""
    with replicas.confirmed(db) as pinned:
        run(pinned, "released", held.id, report_at)


def remove(db: Connection, copies: Iterable[Held]) -> None:
    run(db, "remove", *chain.from_iterable((held.id, held.expires) for held in copies))


def withdraw(db: Connection, held: Held) -> None:
    """Undo an `add` that failed, but may have taken effect, or may yet."""
    run(db, "withdraw", held.id, held.expires)


def expire(db: Connection) -> None:
    while run(db, "expire", time.time()):
        pass


def take_report(db: Connection, retry_at: float) -> Held | None:
    """A released message that is still to be learned. Unless it is removed, it comes up again at that time."""
    held_id = run(db, "take_report", time.time(), retry_at)
    return next(iter(_entries(db, [held_id])), None) if held_id else None


def size(db: Connection) -> Size:
    keys = Keys.of(db)
    with db.client() as client:
        return Size(
            client.zcard(keys.expiries), int(client.hget(keys.sums, "bytes") or 0), client.zcard(keys.reports)
        )


def count(db: Connection, name: str) -> int:
    with db.client() as client:
        return int(client.zlexcount(Keys.of(db).listings, f"[{name}\t", f"({name}\n"))


def get(db: Connection, held_id: str) -> Held | None:
    """None once it has been released, or has expired."""
    with db.client() as client:
        expires = client.zscore(Keys.of(db).expiries, held_id)
    return next(iter(_entries(db, [held_id.encode()])), None) if (expires or 0) > time.time() else None


def content(db: Connection, held: Held) -> bytes | None:
    with db.client() as client:
        data = client.hget(Keys.of(db).bodies, held.body)
    return zlib.decompress(data) if data else None


def search(
    db: Connection, name: str, since: float, before: str | None, subject: str, senders: Collection[Address]
) -> Iterator[Held]:
    """Newest first, with IDs below `before`. With `senders`, it may still yield a few from others."""
    needle = folded(subject).encode(errors="replace")
    sought = [_sender_word(sender).encode() for sender in senders] or [b""]

    def may_match(words: bytes) -> bool:
        own_subject, _, own_senders = words.rpartition(b"\t")
        return needle in own_subject and any(map(own_senders.__contains__, sought))

    start, stop = f"({name}\t{before}" if before else f"({name}\n", f"[{name}\t{history.id_at(since)}"
    id_at = len(name.encode()) + 1
    words_at = id_at + history.ID_LENGTH
    while True:
        with db.client() as client:
            listings = client.zrevrangebylex(Keys.of(db).listings, start, stop, 0, PAGE)
        ids = [listing[id_at:words_at] for listing in listings if may_match(listing[words_at:])]
        for at in range(0, len(ids), 100):
            yield from (held for held in _entries(db, ids[at : at + 100]) if held.expires > time.time())
        if len(listings) < PAGE:
            return
        start = "(" + listings[-1].decode()


def scan(db: Connection) -> Iterator[Held]:
    """Every entry, also those that only wait to be learned. One may come twice."""
    with db.client() as client:
        for held_id, data in client.hscan_iter(Keys.of(db).entries, count=500):
            yield Held.decode(held_id.decode(), data)


def users_with_news(db: Connection) -> Iterator[str]:
    start = b"-"
    while True:
        with db.client() as client:
            found = client.zrangebylex(Keys.of(db).news, start, "+", 0, PAGE)
        if not found:
            return
        for user, _ in groupby(entry.partition(b"\t")[0] for entry in found):
            start = b"(%s\n" % user
            yield user.decode()


def news(db: Connection, user: str) -> list[Held]:
    """What no digest has named yet, newest first."""
    with db.client() as client:
        found = client.zrevrangebylex(Keys.of(db).news, f"({user}\n", f"[{user}\t")
    ids = [entry[-history.ID_LENGTH :] for entry in found]
    return [held for held in _entries(db, ids) if held.expires > time.time()]


def mark_told(db: Connection, copies: Iterable[Held]) -> None:
    run(db, "told", *(f"{held.user}\t{held.id}" for held in copies))


def _entries(db: Connection, ids: Sequence[bytes]) -> list[Held]:
    with db.client() as client:
        found = client.hmget(Keys.of(db).entries, ids) if ids else []
    return [Held.decode(held_id.decode(), data) for held_id, data in zip(ids, found, strict=True) if data]
