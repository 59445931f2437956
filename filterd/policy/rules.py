"""A site rule, as the config states it."""

from dataclasses import dataclass

from filterd.mail.addresses import Address
from filterd.mail.aliases import Person
from filterd.mail.envelope import Network


@dataclass(frozen=True)
class Rule:
    """Fires when every condition that it has is met, each by any item of its list."""

    name: str
    action: str | None = None  # allow or deny
    score: float = 0.0
    client: tuple[Network, ...] = ()
    # With no local part, anyone in that domain. With no domain, that local part in any.
    sender: frozenset[Address] = frozenset()
    recipient: frozenset[Address] = frozenset()
    keywords: tuple[str, ...] = ()
    headers: tuple[tuple[str, tuple[str, ...]], ...] = ()  # Each name, and texts of which it must hold one.
    findings: frozenset[str] = frozenset()


def is_listed(person: Person, patterns: frozenset[Address]) -> bool:
    """By the address that was used, or by the user whose alias it is."""
    for local, domain, extension in person.address, person.user:
        forms = (
            Address(local, domain),
            Address(local, domain, extension),
            Address(local),
            Address(local, "", extension),
            Address("", domain or local),  # A bare word in a rule may be a domain or a login.
        )
        if not patterns.isdisjoint(forms):
            return True
    return False
