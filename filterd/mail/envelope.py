"""What the mail server says of a message, beside its content."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address
from types import MappingProxyType
from typing import NamedTuple

Network = IPv4Network | IPv6Network

LOOPBACK: tuple[Network, ...] = IPv4Network("127.0.0.0/8"), IPv6Network("::1")


class Envelope(NamedTuple):
    sender: str = ""
    recipients: Sequence[str] = ()
    client: str = ""  # IP address
    helo: str = ""
    queue_id: str = ""
    # By recipient, the address that the sender used, if an alias has been expanded since (ORCPT).
    addressed_to: Mapping[str, str] = MappingProxyType({})


@lru_cache(maxsize=4096)
def in_networks(address: str, networks: tuple[Network, ...]) -> bool:
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return any(ip in network for network in networks)
