"""Which addresses are the same user, and who reads the mail of a shared address."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from filterd.mail import addresses
from filterd.mail.addresses import Address

MOST_READERS = 1000
MOST_REMEMBERED = 16384


class Person(NamedTuple):
    """A sender or a recipient."""

    written: str  # as the client gave it
    address: Address
    user: Address  # the one name that filterd knows them by
    name: str  # the same as text


@dataclass(frozen=True)
class Aliases:
    """Keys and values are addresses without an extension, logins, or `@domains`."""

    same: Mapping[Address, Address] = field(default_factory=dict)
    shared: Mapping[Address, tuple[Address, ...]] = field(default_factory=dict)
    # A site's mail goes to the same people again and again.
    _recipients: dict[str, Person] = field(default_factory=dict, init=False, compare=False, repr=False)

    def recipient(self, text: str) -> Person:
        if not (person := self._recipients.get(text)):
            person = self._person(text, addresses.parse(text))
            if len(self._recipients) >= MOST_REMEMBERED:
                self._recipients.clear()
            if len(text) <= addresses.LONGEST:
                self._recipients[text] = person
        return person

    def sender(self, text: str) -> Person:
        return self._person(text, addresses.parse_sender(text))

    def _person(self, text: str, address: Address) -> Person:
        user = self.resolve(address)
        return Person(text, address, user, str(user))

    def sought_sender(self, text: str) -> Address:
        """What a search means by this. A bare name with a dot in it is a domain."""
        return self.sender(text if "@" in text or "." not in text else f"@{text}").user

    def user(self, text: str) -> Address:
        return self.resolve(addresses.parse(text))

    def resolve(self, address: Address) -> Address:
        user = Address(address.local, address.domain) if address.extension else address
        passed: list[Address] = []
        while self.same and user not in passed:
            passed.append(user)
            if user in self.same:
                user = self.same[user]
            elif domain := self.same.get(Address("", user.domain)):
                user = Address(user.local, domain.domain)
        # Every name in a loop of aliases must come out as the same one.
        return min(passed[passed.index(user) :]) if passed else user

    def names_of(self, user: Address) -> set[Address]:
        """Every address that resolves to this user. Records made before an alias was added are under them."""
        candidates = {user, *(name for name in self.same if not name.is_domain)}
        candidates = {name for name in candidates if self.resolve(name) == user}
        domains = [name.domain for name in self.same if name.is_domain]
        candidates |= {Address(name.local, domain) for name in candidates for domain in domains}
        return {name for name in candidates if self.resolve(name) == user} | {user}

    def readers(self, recipient: Person) -> list[Address]:
        """The recipient, and whoever the mail server expands their address to."""
        waiting = [Address(*recipient.address[:2]), recipient.user]
        found, seen = {recipient.user: None}, set[Address]()
        while waiting and len(found) <= MOST_READERS:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                waiting += (members := list(self._members(name)))
                found.update(dict.fromkeys(map(self.resolve, members[:MOST_READERS])))
        return list(found)

    def _members(self, name: Address) -> Iterator[Address]:
        # As in /etc/aliases, a name with no domain stands for that name in any of ours.
        for member in self.shared.get(name) or self.shared.get(Address(name.local), ()):
            yield member if member.domain else Address(member.local, name.domain)
