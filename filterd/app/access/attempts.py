"""Limit guesses at passwords, without letting a stranger keep someone out."""

import hashlib
import hmac
import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager

from filterd.errors import InputError
from filterd.store import logins, secret
from filterd.store.connection import Connection

WINDOW_SECONDS = 600
# Wrong passwords in that time. One client is stopped long before it can use up a login's allowance.
FOR_LOGIN_AND_CLIENT, FOR_LOGIN, FOR_CLIENT = 5, 20, 50


class WrongPassword(InputError):
    def __init__(self) -> None:
        super().__init__("the login or the password is wrong")


class TooManyAttempts(InputError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"too many wrong passwords; try again in {seconds} seconds")
        self.seconds = seconds


class Attempts:
    def __init__(self, db: Connection) -> None:
        self._db = db

    @contextmanager
    def counted(self, login: str, client: str, badge: str) -> Iterator[None]:
        """It counts before the password is tried, so that guesses sent all at once are limited too."""
        if badge and hmac.compare_digest(badge.encode(), self.badge(login).encode()):
            # Browsers that have logged in before have their own allowance, which no stranger can use up.
            limits = {_digest("badge", login): FOR_LOGIN_AND_CLIENT}
        else:
            limits = {
                _digest("both", login, _network(client)): FOR_LOGIN_AND_CLIENT,
                _digest("login", login): FOR_LOGIN,
                _digest("client", _network(client)): FOR_CLIENT,
            }
        if wait := logins.count_attempt(self._db, limits, WINDOW_SECONDS):
            raise TooManyAttempts(wait)
        is_wrong = False
        try:
            yield
        except WrongPassword:
            is_wrong = True
            raise
        finally:
            if not is_wrong:
                logins.refund_attempt(self._db, limits)

    def badge(self, login: str) -> str:
        """For a browser to show that it has logged in as this login. It gives no other right."""
        return secret.sign(self._db, "badge", login.encode()).hex()


def _network(client: str) -> str:
    """Whoever has one IPv6 address has its whole /64."""
    try:
        address = ipaddress.IPv6Address(client)
    except ValueError:
        return client
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def _digest(*words: str) -> str:
    return hashlib.sha256("\t".join(words).encode()).hexdigest()[:32]
