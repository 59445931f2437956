"""Who acts, and for whom they may. Every call that reads or changes what is stored names an actor."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from filterd.errors import InputError
from filterd.learning import teaching_rules
from filterd.learning.teacher import NOT_A_USER
from filterd.learning.teaching_rules import Reporter
from filterd.mail.addresses import Address
from filterd.mail.aliases import Aliases
from filterd.store.lesson import Source


class NotAllowed(InputError):
    pass


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    HELP_DESK = "help desk"
    USER = "user"
    TRAP = "trap"


@dataclass(frozen=True)
class Actor:
    role: Role
    names: tuple[str, ...] = ()  # a user's or trap's address, or a help desk's `@domains`

    @classmethod
    def user(cls, name: str) -> Self:
        return cls(Role.USER, (name,))

    @classmethod
    def trap(cls, address: str) -> Self:
        return cls(Role.TRAP, (address,))


ADMINISTRATOR = Actor(Role.ADMINISTRATOR)


class Rights:
    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases

    def require_administrator(self, actor: Actor) -> None:
        if actor.role is not Role.ADMINISTRATOR:
            raise NotAllowed("only an administrator can do that")

    def scope(self, actor: Actor) -> list[Address] | None:
        """The users and domains that the actor may see and act for. None is everyone."""
        if actor.role is Role.ADMINISTRATOR:
            return None
        names = [*map(self._aliases.user, actor.names)]
        # Mail from <@example.org> must not speak for the domain, nor forwarded mail for anyone.
        if actor.role is not Role.HELP_DESK and any(not name.local or name.is_forwarded for name in names):
            raise NotAllowed(NOT_A_USER)
        return names

    def user(self, actor: Actor, name: str) -> Address:
        """The user or `@domain` of that name, if the actor may act for them."""
        user, scope = self._aliases.user(name), self.scope(actor)
        if not str(user):
            raise InputError(NOT_A_USER)
        if scope is not None and not any(own.covers(user) for own in scope):
            raise NotAllowed(f"{user} is not yours to act for")
        return user

    def reporter(self, actor: Actor, for_user: str | None = None) -> Reporter:
        """Under whose name the actor teaches: that user's, or their own."""
        if for_user is not None:
            return Reporter(Source.USER, str(self.user(actor, for_user)))
        if actor.role is Role.ADMINISTRATOR:
            return teaching_rules.ADMINISTRATOR
        if actor.role is Role.HELP_DESK:
            raise NotAllowed("the help desk teaches only in a user's name")
        source = Source.TRAP if actor.role is Role.TRAP else Source.USER
        return Reporter(source, str(self.user(actor, actor.names[0])))
