"""Who is logged in to the console, and the one-time links that log an administrator in."""

import base64
import hashlib
import secrets
import time
from enum import StrEnum
from typing import NamedTuple

from filterd.app.access.actors import ADMINISTRATOR, Actor, Role
from filterd.app.parts import Parts
from filterd.config import Endpoint, TcpEndpoint
from filterd.errors import InputError
from filterd.mail.addresses import Address
from filterd.store import logins
from filterd.store.logins import Ticket

SESSION_SECONDS = 12 * 3600
LINK_SECONDS = 3600
MOST_EACH = 20  # sessions of one login


class Kind(StrEnum):
    USER = "user"
    STAFF = "staff"
    GUEST = "guest"  # an administrator who came by a one-time link
    LINK = "link"  # such a link, not yet used


class Session(NamedTuple):
    token: str
    name: str
    actor: Actor


class Sessions:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def begin(self, kind: Kind, name: str, seconds: int = SESSION_SECONDS) -> str:
        """For this layer's own use: no password is checked. Returns the token."""
        text = f"{kind}\t{name}\t{int(time.time()) + seconds}\t{secrets.token_hex(16)}"
        token = base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")
        ticket = _ticket(token)
        assert ticket
        logins.add_ticket(self._parts.db, ticket, MOST_EACH)
        return token

    def find(self, token: str) -> Session | None:
        """Staff get the rights that their login has now."""
        if not (ticket := self._live(token)) or ticket.kind == Kind.LINK:
            return None
        if ticket.kind == Kind.USER:
            return Session(token, ticket.name, Actor.user(ticket.name))
        if ticket.kind == Kind.GUEST:
            return Session(token, ticket.name, ADMINISTRATOR)
        staff = logins.staff(self._parts.db, ticket.name)
        return Session(token, ticket.name, actor_of(staff)) if staff else None

    def end(self, token: str) -> None:
        if ticket := _ticket(token):
            logins.take_ticket(self._parts.db, ticket)

    def new_link(self, actor: Actor) -> str:
        self._parts.rights.require_administrator(actor)
        return self.begin(Kind.LINK, "", LINK_SECONDS)

    def is_link(self, token: str) -> bool:
        ticket = self._live(token)
        return ticket is not None and ticket.kind == Kind.LINK

    def use_link(self, token: str) -> Session | None:
        ticket = self._live(token)
        if not ticket or ticket.kind != Kind.LINK or not logins.take_ticket(self._parts.db, ticket):
            return None
        return self.find(self.begin(Kind.GUEST, ""))

    def end_for_staff(self, login: str) -> None:
        logins.drop_tickets(self._parts.db, lambda ticket: ticket[:2] == (Kind.STAFF, login))

    def erase(self, actor: Actor, user: Address) -> int:
        self._parts.rights.require_administrator(actor)
        user_of = self._parts.aliases.user
        return logins.drop_tickets(
            self._parts.db, lambda ticket: ticket.kind == Kind.USER and user.covers(user_of(ticket.name))
        )

    def expire(self) -> None:
        logins.drop_tickets(self._parts.db, lambda ticket: ticket.expires <= time.time())

    def _live(self, token: str) -> Ticket | None:
        ticket = _ticket(token)
        is_live = ticket and ticket.expires > time.time() and logins.has_ticket(self._parts.db, ticket)
        return ticket if is_live else None


def link_to(console_url: str | None, listener: Endpoint | None, token: str) -> str:
    if not console_url and not (isinstance(listener, TcpEndpoint) and listener.is_fixed):
        raise InputError('say where the console is, with "console_listen" or "console_url"')
    return f"{console_url or f'http://{listener}'}/enter/{token}"


def actor_of(staff: logins.Staff) -> Actor:
    return Actor(Role.HELP_DESK, tuple(staff.domains)) if staff.domains else ADMINISTRATOR


def _ticket(token: str) -> Ticket | None:
    """What the store has if the token is real. The digest covers all of it, so no part can be changed."""
    try:
        kind, name, expires, _ = base64.urlsafe_b64decode(token + "==").decode().split("\t")
        return Ticket(kind, name, int(expires), hashlib.sha256(token.encode()).hexdigest())
    except ValueError:
        return None
