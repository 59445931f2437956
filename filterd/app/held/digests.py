"""Mail each user a list of what was held for them since their last digest."""

from collections import Counter
from contextlib import suppress
from enum import StrEnum

import idna

from filterd.app.access.actors import ADMINISTRATOR, Actor
from filterd.app.held import digest_letter, passes
from filterd.app.held.digest_letter import Line
from filterd.app.held.links import Links
from filterd.app.held.releasing import relay_for
from filterd.app.parts import Parts
from filterd.delivery import sending
from filterd.errors import InputError
from filterd.mail import addresses
from filterd.mail.addresses import Address
from filterd.store import claims, held, history
from filterd.store.held import Held
from filterd.telemetry import log

MOST_LISTED = 100


class Outcome(StrEnum):
    SENT = "sent"
    NOT_OURS = "not ours"  # outside `domains`, or unknown to the next hop
    FAILED = "failed"  # The next run tries again.


class Digests:
    def __init__(self, parts: Parts, links: Links) -> None:
        self._parts, self._links = parts, links

    def send(self, actor: Actor) -> Counter[Outcome]:
        """Any number of hosts may do this at once. It raises if the next hop or the store cannot be reached."""
        db, config = self._parts.db, self._parts.config
        self._parts.rights.require_administrator(actor)
        if not config.console_url:
            raise InputError('set "console_url" to where users reach the console, for the digest\'s links')
        if not config.domains:
            raise InputError('list your own domains in "domains"; only their users get a digest')
        outcomes = Counter[Outcome]()
        for user in held.users_with_news(db):
            with suppress(claims.Claimed), claims.claim(db, f"digest:{user}", wait=False):
                if news := held.news(db, user):
                    outcomes[self._send_to(user, news)] += 1
        return outcomes

    def _send_to(self, user: str, news: list[Held]) -> Outcome:
        config = self._parts.config
        if not (to := self._address(user, news[0])):
            return Outcome.NOT_OURS
        message = passes.stamped(self._parts, self._letter(user, to, news), to.whole, history.new_ids(1)[0])
        try:
            # With no sender it cannot bounce.
            said, outcome = (
                sending.send(relay_for(news[0], config), config, "", to.whole, message),
                Outcome.SENT,
            )
        except sending.NoSuchRecipient as error:
            said, outcome = str(error), Outcome.NOT_OURS
        except sending.Refused as error:
            said, outcome = str(error), Outcome.FAILED
        log.event("digest", to=to, messages=len(news), result=outcome, reply=said)
        if outcome is not Outcome.FAILED:
            held.mark_told(self._parts.db, news)
        return outcome

    def _address(self, user: str, newest: Held) -> Address | None:
        """Where the user reads mail, if that is here. A user may be known by a login, which is no address."""
        for address in self._parts.aliases.user(user), addresses.parse(newest.recipient):
            # A forwarder's address, a percent hack or a bang path leads to another site.
            leads_on = address.is_forwarded or not {"%", "!", "@"}.isdisjoint(address.local)
            if address.local and address.domain in self._parts.config.domains and not leads_on:
                domain = address.domain if address.domain.isascii() else idna.encode(address.domain).decode()
                return Address(address.local, domain)
        return None

    def _letter(self, user: str, to: Address, news: list[Held]) -> bytes:
        config = self._parts.config

        def link(held_id: str | None = None, expires: float | None = None) -> str:
            return f"{config.console_url}/link/{self._links.sign(ADMINISTRATOR, user, held_id, expires)}"

        likeliest_wanted = sorted(news, key=lambda one: one.score)[:MOST_LISTED]
        return digest_letter.write(
            config.digest_language,
            config.digest_from or f"postmaster@{to.domain}",
            to.whole,
            # If a run is killed as it sends, the mail program can tell that the second is the same.
            digest_letter.message_id(news[0].id, to.domain),
            [Line(one, link(one.id, one.expires)) for one in likeliest_wanted],
            len(news),
            link(),
        )
