"""Read the addresses in MAIL and RCPT. They are only looked at: the next hop gets them as they came."""

import re
from collections.abc import Container
from urllib.parse import unquote

from filterd.delivery.parameters import PATH
from filterd.mail.addresses import parse_domain

_PATH = re.compile(f"(FROM|TO) ?:{PATH}(.*)", re.IGNORECASE)
_SIZE = re.compile(r"\sSIZE=([0-9]{1,20})(?!\S)", re.IGNORECASE)
_ORCPT = re.compile(rb" ORCPT=rfc822;(\S{1,500})(?!\S)", re.IGNORECASE)
# No source route, percent hack or bang path: with them an address at our domain reaches another.
_PLAIN_ADDRESS = re.compile(r'(?:[^@%!"\\\s(),:;<>]+|"[^@%!"\\]*")@([^@\s]+?)\.?')


def path(keyword: str, argument: str | None) -> tuple[str, str] | None:
    """The address and the parameters after it, or None if it is not `keyword:<address>`."""
    found = _PATH.fullmatch(argument or "")
    if not found or found[1].upper() != keyword:
        return None
    return found[2] or found[3] or "", found[4]


def without_route(address: str) -> str:
    """Servers ignore the source route in `@relay:user@domain` (RFC 5321, 3.3)."""
    return address.partition(":")[2] or address if address.startswith("@") else address


def declared_size(parameters: str) -> int:
    found = _SIZE.search(parameters)
    return int(found[1]) if found else 0


def original_recipient(line: bytes) -> str:
    """The address before any alias was expanded, if the RCPT line has it (RFC 3461, 4.2)."""
    found = _ORCPT.search(line) if b";" in line else None
    return from_xtext(found[1]) if found else ""


def from_xtext(value: bytes) -> str:
    return unquote(value.replace(b"%", b"%25").replace(b"+", b"%"))


def is_ours(address: str, domains: Container[str]) -> bool:
    """Whether mail to this address can go nowhere but to one of these domains."""
    found = _PLAIN_ADDRESS.fullmatch(address)
    return parse_domain(found[1]) in domains if found else address.lower() == "postmaster"
