"""Site rules, and the facts about a delivery that they look at."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import NamedTuple

Network = IPv4Network | IPv6Network

LOOPBACK: tuple[Network, ...] = IPv4Network("127.0.0.0/8"), IPv6Network("::1")

# What an allow rule is worth when anyone could make it match.
FORGEABLE_ALLOWANCE = -5.0


class Envelope(NamedTuple):
    sender: str = ""
    recipients: Sequence[str] = ()
    client: str = ""  # IP address
    helo: str = ""  # the name that the client gave
    queue_id: str = ""  # what the mail server's log calls the message


@lru_cache(maxsize=4096)
def in_networks(address: str, networks: tuple[Network, ...]) -> bool:
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return any(ip in network for network in networks)


@dataclass(frozen=True)
class Rule:
    """Fires when every condition that it has is met, each by any item of its list."""

    name: str
    action: str | None = None  # allow or deny
    score: float = 0.0
    client: tuple[Network, ...] = ()
    sender: tuple[str, ...] = ()
    recipient: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()

    @property
    def exempts(self) -> bool:
        """Whether it overrules the model. Senders and words are the spammer's to choose; his address is not."""
        return self.action == "allow" and bool(self.client or not (self.sender or self.keywords))

    @property
    def points(self) -> float:
        return FORGEABLE_ALLOWANCE if self.action == "allow" and not self.exempts else self.score

    def fits(self, client: str, senders: Iterable[str], recipients: Sequence[str]) -> bool:
        """Every condition but the keywords, which cost a reading of the text."""
        if self.client and not in_networks(client, self.client):
            return False
        if self.sender and not any(_listed(sender, self.sender) for sender in senders):
            return False
        # All recipients, or adding postmaster to a message would let it through to everyone.
        return not self.recipient or (
            bool(recipients) and all(_listed(r, self.recipient) for r in recipients)
        )


def _listed(address: str, patterns: tuple[str, ...]) -> bool:
    address = address.lower()
    local, _, domain = address.rpartition("@") if "@" in address else (address, "", "")
    untagged = local.partition("+")[0]
    forms = (address, f"{untagged}@{domain}", domain, f"@{domain}", f"{local}@", f"{untagged}@")
    return any(form in patterns for form in forms)
