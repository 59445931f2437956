"""Logging in to the console: staff with a password of their own, and users with their mail password."""

import re
import unicodedata
from typing import NamedTuple

from filterd.app.access.actors import Actor
from filterd.app.access.attempts import Attempts, WrongPassword
from filterd.app.access.sessions import Kind, Session, Sessions, actor_of
from filterd.app.parts import Parts
from filterd.config import password_hashes, values
from filterd.errors import InputError, TemporaryError
from filterd.mail import addresses
from filterd.net import imap_login, tls
from filterd.store import logins

SHORTEST_PASSWORD, LONGEST_PASSWORD = 8, 1000

# Narrower than an address. With "*", "+", quotes or a route, the IMAP server and filterd could take one login
# for two different people: to Dovecot, "ann+x*boss@example.org" is a master user, and to filterd it is Ann.
_LOGIN = re.compile(r"\w[\w.'&=-]{0,99}(?:@\w[\w.-]{0,198}\w)?")


class LoggedIn(NamedTuple):
    session: Session
    badge: str  # for the browser to show at its next login


class Logins:
    def __init__(self, parts: Parts, sessions: Sessions) -> None:
        self._parts, self._sessions, self._attempts = parts, sessions, Attempts(parts.db)

    def log_in(self, login: str, password: str, client: str, badge: str = "") -> LoggedIn:
        login = _spelled(login)
        user = str(self._parts.aliases.user(self._address(login)))
        # Counted by user, or each alias would bring an allowance of its own.
        with self._attempts.counted(user, client, badge):
            if not _LOGIN.fullmatch(login) or not _is_password(password):
                raise WrongPassword
            staff = logins.staff(self._parts.db, login)
            if password_hashes.matches(staff.password_hash if staff else None, password.encode()):
                token = self._sessions.begin(Kind.STAFF, login)
            elif self._is_mail_password(login, password, client, is_staff=staff is not None):
                token = self._sessions.begin(Kind.USER, user)
            else:
                raise WrongPassword
        if not (session := self._sessions.find(token)):
            raise WrongPassword  # The login was removed this moment.
        return LoggedIn(session, self._attempts.badge(user))

    def _address(self, login: str) -> str:
        domain = self._parts.config.console_domain
        is_bare = "@" not in login and "@" not in str(self._parts.aliases.user(login))
        return f"{login}@{domain}" if domain and is_bare else login

    def _is_mail_password(self, login: str, password: str, client: str, is_staff: bool) -> bool:
        config, address = self._parts.config, addresses.parse(login)
        if not config.console_imap or address.is_forwarded:
            return False
        if config.console_domain and address.domain:
            # Such a server may ignore the domain, and would let Ann in as the Ann of any other.
            if address.domain != config.console_domain:
                return False
            login = address.local
        endpoint, starts_with_tls = config.console_imap
        is_private = endpoint.is_loopback and not starts_with_tls
        context = None if is_private else tls.for_client(config.imap_ca, "imap_ca")
        try:
            return imap_login.accepts(endpoint, context, not starts_with_tls, login, password, client)
        except TemporaryError:
            if is_staff:
                return False  # Or guesses at a staff password would go uncounted while IMAP is down.
            raise

    def set_staff(self, actor: Actor, login: str, password: str, domains: list[str]) -> str:
        """With `domains` a help desk of those, and without an administrator. Its old sessions end."""
        self._parts.rights.require_administrator(actor)
        if not _LOGIN.fullmatch(login := _spelled(login)):
            raise InputError("a login is a name or an address, of letters, digits, dots and dashes")
        if len(password) < SHORTEST_PASSWORD or not _is_password(password):
            raise InputError(
                f"a password is one line of {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters"
            )
        try:
            scope = [f"@{values.domain(domain)}" for domain in domains]
        except ValueError as error:
            raise InputError(str(error)) from None
        logins.set_staff(self._parts.db, login, logins.Staff(password_hashes.make(password.encode()), scope))
        self._sessions.end_for_staff(login)
        return login

    def remove_staff(self, actor: Actor, login: str) -> str:
        self._parts.rights.require_administrator(actor)
        if not logins.remove_staff(self._parts.db, login := _spelled(login)):
            raise InputError(f"the console has no staff login {login!r}")
        self._sessions.end_for_staff(login)
        return login

    def staff(self, actor: Actor) -> dict[str, Actor]:
        self._parts.rights.require_administrator(actor)
        return {login: actor_of(staff) for login, staff in logins.all_staff(self._parts.db).items()}


def _spelled(login: str) -> str:
    return unicodedata.normalize("NFC", login.strip().lower())


def _is_password(password: str) -> bool:
    return 0 < len(password) <= LONGEST_PASSWORD and not re.search("[\0\r\n\ud800-\udfff]", password)
