"""Which addresses are the same user."""

import re
from collections.abc import Mapping

_BRACKETED = re.compile(r"<([^<>]*)>[^<>]*$")


def user_of(address: str, aliases: Mapping[str, str]) -> str:
    """Letter case and a +tag do not count. An alias maps an address, a login or an @domain.

    >>> user_of("Al+lists@Example.NET", {"@example.net": "@example.org", "al@example.org": "alice@example.org"})
    'alice@example.org'
    """
    address = address.strip().lower()
    local, at, domain = address.rpartition("@") if "@" in address else (address, "", "")
    local, domain = local.partition("+")[0] or local, at + domain
    user = local + domain
    if user not in aliases:
        user = local + aliases.get(domain, domain)
    return aliases.get(user, user)


def mailbox(value: str) -> str:
    """The address in a From header. One in the display name is not it."""
    found = _BRACKETED.search(value)
    return (found[1] if found else value.partition("(")[0]).strip()
