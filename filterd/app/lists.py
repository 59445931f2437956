"""Senders that a user, a domain or the site always allows or blocks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from filterd.app import paging
from filterd.app.access.actors import Actor
from filterd.app.paging import Page
from filterd.app.parts import Parts
from filterd.errors import InputError
from filterd.mail import addresses
from filterd.mail.addresses import Address
from filterd.store import senders
from filterd.store.senders import Table, Write

KINDS = ("allow", "block")
SITE = ""
MOST_FOR_A_USER = 10_000
MOST_FOR_MANY = 1_000_000  # for a domain, or the site
LONGEST_SENDER = 320

_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)+")


class Entry(NamedTuple):
    owner: str  # a user, an @domain, or SITE
    sender: str  # an address or an @domain
    kind: str


class Lists:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def add(self, actor: Actor, kind: str, sender: str, owner: str) -> Entry:
        """It replaces the owner's entry for that sender, if there is one."""
        return self.add_all(actor, kind, [sender], owner)[0]

    def add_all(self, actor: Actor, kind: str, names: Sequence[str], owner: str) -> list[Entry]:
        if kind not in KINDS:
            raise InputError(f"expected allow or block, not {kind!r}")
        owner = self._owner(actor, owner)
        entries = [*{Entry(owner, parse_sender(name), kind): None for name in names}]
        most = MOST_FOR_A_USER if addresses.parse(owner).local else MOST_FOR_MANY
        if (count := senders.count_listed(self._parts.db, owner)) + len(entries) > most:
            known = self._entries(_field(owner, entry.sender) for entry in entries)
            if count + len(entries) - len(list(known)) > most:
                raise InputError(f"that list would have more than {most:,} entries; remove some first")
        self._write(Write(_field(owner, entry.sender), kind.encode()) for entry in entries)
        return entries

    def remove(self, actor: Actor, sender: str, owner: str, kind: str | None = None) -> bool:
        """False if there was no such entry, or none of that kind."""
        return bool(self.remove_all(actor, [sender], owner, kind))

    def remove_all(self, actor: Actor, names: Sequence[str], owner: str, kind: str | None = None) -> int:
        owners = self._names(self._owner(actor, owner))
        fields = [_field(name, parse_sender(sender)) for sender in names for name in owners]
        found = (entry for entry in self._entries(fields) if kind in (None, entry.kind))
        return self._write([Write(_field(entry.owner, entry.sender), b"") for entry in found])

    def search(
        self, actor: Actor, owner: str | None = None, cursor: str | None = None, size: int = paging.SIZE
    ) -> Page[Entry]:
        """One owner's entries, or all that the actor may see, by owner and then by sender."""
        db, scope, after = self._parts.db, self._parts.rights.scope(actor), cursor or ""
        if owner is None and scope and not any(name.is_domain for name in scope):
            owner = str(scope[0])
        if owner is None:
            fields = (field for field in senders.list_fields(db, None, after) if self._is_in(field, scope))
        else:
            names = [name for name in self._names(self._owner(actor, owner)) if f"{name}\n" > after]
            each = (senders.list_fields(db, name, after if after > f"{name}\t" else "") for name in names)
            fields = (field for field in chain.from_iterable(each))
        return paging.first(self._entries(fields), size, lambda entry: _field(entry.owner, entry.sender))

    def erase(self, user: Address) -> int:
        """The user's own lists, and the user from others' allow lists. A block on them protects someone else."""
        fields = list(senders.list_fields(self._parts.db, None))
        naming = [
            field for field in fields if user.covers(self._parts.aliases.user(field.partition("\t")[2]))
        ]
        doomed = {_field(*entry[:2]) for entry in self._entries(naming) if entry.kind == "allow"}
        doomed |= {field for field in fields if self._is_in(field, [user])}
        return self._write(Write(field, b"") for field in doomed)

    def _owner(self, actor: Actor, owner: str) -> str:
        if owner != SITE:
            return str(self._parts.rights.user(actor, owner))
        self._parts.rights.require_administrator(actor)
        return SITE

    def _names(self, owner: str) -> list[str]:
        """An entry keeps the name that it was made under, which may since have become an alias."""
        return sorted(map(str, self._parts.aliases.names_of(addresses.parse(owner))))

    def _is_in(self, field: str, scope: list[Address] | None) -> bool:
        owner = field.partition("\t")[0]
        return scope is None or any(own.covers(self._parts.aliases.user(owner)) for own in scope)

    def _entries(self, fields: Iterable[str]) -> Iterator[Entry]:
        fields = iter(fields)
        while page := list(islice(fields, senders.PAGE)):
            for field, kind in zip(page, senders.get(self._parts.db, Table.LISTS, page), strict=True):
                if kind:
                    owner, _, sender = field.partition("\t")
                    yield Entry(owner, sender, kind.decode())

    def _write(self, writes: Iterable[Write]) -> int:
        changed = senders.write_all(self._parts.db, Table.LISTS, writes)
        self._parts.senders.refresh()
        return changed


def parse_sender(text: str) -> str:
    """An address, also as `Name <address>`, or a domain with or without its @."""
    written = addresses.mailbox(text).removeprefix("*@")
    sender = addresses.parse_sender(written if "@" in written else f"@{written}")
    is_plain = '"' in written or not re.search(r"[\s*,;@]", sender.local)
    if not (_DOMAIN.fullmatch(sender.domain) and is_plain and len(text) <= LONGEST_SENDER):
        raise InputError(
            f"expected an address or an @domain, with no wildcard, not {text[:LONGEST_SENDER]!r}"
        )
    return str(sender)


def _field(owner: str, sender: str) -> str:
    return f"{owner}\t{sender}"
