"""One user's correspondents, as a string of entries that hold no address.

An entry is the hash of a fact, salted with the user's name; a short hash of the domain that it is
about, by which a domain can be erased; and the day on which it ends.
"""

import struct
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple

from filterd.mail import domains, lookalike_domains
from filterd.mail.addresses import Address

MOST_ENTRIES = 20_000
REPLY_DAYS = 90

_ENTRY = struct.Struct("<8s4sH")
ENTRY_BYTES = _ENTRY.size


class Entry(NamedTuple):
    fact: bytes
    domain: bytes
    last_day: int  # since 1970


class Correspondents:
    def __init__(self, user: str, data: bytes, today: int) -> None:
        self._user, self.data, self._today = user, data, today

    def has_written_to(self, address: Address) -> bool:
        return self._holds(f"to {address}")

    def has_sent(self, message_id: str, address: Address) -> bool:
        """To this address or a colleague of theirs. Someone else may have the ID from a list's archive."""
        return self._holds(f"id {message_id} {domains.party(address)}")

    def knows_domain(self, registered: str) -> bool:
        return self._holds(f"domain {registered}")

    def knows_skeleton(self, skeleton: str) -> bool:
        return self._holds(f"like {skeleton}")

    def entries_for(
        self, message_id: str, recipients: Iterable[Address], day: int, days: int
    ) -> Iterator[Entry]:
        """What a message that the user sent on that day adds."""
        for address in recipients:
            registered, domain = domains.registered(address.domain), domain_hash(address.domain)
            for fact in (
                f"to {address}",
                f"domain {registered}",
                f"like {lookalike_domains.skeleton(registered)}",
            ):
                yield Entry(self._hash(fact), domain, day + days)
            if message_id:
                fact = f"id {message_id} {domains.party(address)}"
                yield Entry(self._hash(fact), domain, day + min(days, REPLY_DAYS))

    def count_ending_on(self, day: int) -> int:
        return sum(entry.last_day == day for entry in self._entries())

    def with_entries(self, new: Collection[Entry]) -> bytes:
        """Those that have ended go, and past the limit the older ones that would end first."""
        added = {entry.fact for entry in new}
        latest = {entry.fact: entry for entry in sorted([*self._entries(), *new], key=_by_end)}
        kept = sorted(latest.values(), key=lambda entry: (entry.fact in added, _by_end(entry)))[
            -MOST_ENTRIES:
        ]
        return self._packed(sorted(kept, key=_by_end))

    def without(self, others: Collection[Address]) -> bytes:
        """Without those addresses or domains. Nothing tells which Message-IDs went to one address of a domain."""
        facts = {self._hash(f"to {other}") for other in others}
        whole = {domain_hash(other.domain) for other in others if other.is_domain}
        if not any(part in self.data for part in facts | whole):
            return self.data
        return self._packed(
            one for one in self._entries() if one.fact not in facts and one.domain not in whole
        )

    def _holds(self, fact: str) -> bool:
        at = self.data.find(self._hash(fact))
        return at >= 0 and at % ENTRY_BYTES == 0 and _ENTRY.unpack_from(self.data, at)[2] >= self._today

    def _hash(self, fact: str) -> bytes:
        return blake2b(f"{self._user}\n{fact}".encode(errors="replace"), digest_size=8).digest()

    def _entries(self) -> Iterator[Entry]:
        whole = len(self.data) - len(self.data) % ENTRY_BYTES
        return map(Entry._make, _ENTRY.iter_unpack(self.data[:whole]))

    def _packed(self, entries: Iterable[Entry]) -> bytes:
        return b"".join([_ENTRY.pack(*entry) for entry in entries if entry.last_day >= self._today])


def domain_hash(domain: str) -> bytes:
    return blake2b(domain.encode(errors="replace"), digest_size=4).digest()


def day_of(seconds: float) -> int:
    return int(seconds // 86400)


def _by_end(entry: Entry) -> tuple[int, bytes]:
    return entry.last_day, entry.fact
