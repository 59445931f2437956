"""Accounts of this host, as a setting names them."""

import pwd
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

MAIL_SERVERS = ("postfix", "Debian-exim", "exim")
USUAL = (*MAIL_SERVERS, "dovecot", "vmail")


def account(value: Any) -> str:
    """A name or a user ID. The usual names need not exist, since no host has them all."""
    name = str(value).strip()
    if name not in USUAL and not user_ids([name]):
        raise ValueError(f"this host has no account {name!r}; in a container, give its user ID")
    return name


def user_ids(accounts: Iterable[str]) -> set[int]:
    found = set()
    for name in accounts:
        with suppress(KeyError, ValueError):
            found.add(int(name) if name.isdecimal() else pwd.getpwnam(name).pw_uid)
    return found
