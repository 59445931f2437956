"""Signed, expiring links, which stand in for a user's login."""

import json
import time
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

from filterd.app.access.actors import Actor, NotAllowed
from filterd.app.parts import Parts
from filterd.errors import InputError
from filterd.store import secret

PURPOSE = "link"
LIFE_SECONDS = 7 * 86400
LONGEST_TOKEN = 8000


class BadLink(NotAllowed):
    def __init__(self) -> None:
        super().__init__("this link has expired, or is not whole")


class Link(NamedTuple):
    user: str
    held_id: str | None  # None stands for the user's list of held mail.


class Links:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def sign(self, actor: Actor, user: str, held_id: str | None = None, expires: float | None = None) -> str:
        """A token that is safe in a URL. Unless `expires` says otherwise, it lasts a week."""
        address = self._parts.rights.user(actor, user)
        if address.is_domain:
            raise InputError("a link is for one user, not for a domain")
        if actor != Actor.user(user):  # With it, the help desk could read the user's mail.
            self._parts.rights.require_administrator(actor)
        until = int(time.time() + LIFE_SECONDS if expires is None else expires)
        data = json.dumps([str(address), held_id, until], separators=(",", ":")).encode()
        return _joined(data, secret.sign(self._parts.db, PURPOSE, data))

    def verify(self, token: str) -> Link:
        """Raises BadLink. It changes nothing, so a link can be followed any number of times."""
        try:
            data, signature = (urlsafe_b64decode(part + "==") for part in token[:LONGEST_TOKEN].split("."))
        except ValueError:
            raise BadLink from None
        if token != _joined(data, signature) or not secret.is_signed(
            self._parts.db, PURPOSE, data, signature
        ):
            raise BadLink
        user, held_id, until = json.loads(data)
        if until <= time.time():
            raise BadLink
        return Link(user, held_id)


def _joined(*parts: bytes) -> str:
    return ".".join(urlsafe_b64encode(part).decode().rstrip("=") for part in parts)
