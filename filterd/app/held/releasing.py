"""Deliver a held message, and learn from its release. The store is told only after the next hop has it."""

import email.utils
import time
from contextlib import suppress

from filterd.app.access.actors import Actor, Role
from filterd.app.held import passes
from filterd.app.parts import Parts
from filterd.app.teaching import Teaching
from filterd.config import Config, Relay, values
from filterd.delivery import sending
from filterd.errors import FilterdError, InputError, TemporaryError
from filterd.mail import trace
from filterd.net import dots
from filterd.policy.marking import Marked
from filterd.store import held, replicas
from filterd.store.held import Held
from filterd.telemetry import log, metrics

REPORT_RETRY_SECONDS = 30.0
NOTE_TRIES, NOTE_PAUSE_SECONDS = 40, 0.25


class Releasing:
    """No right is checked here."""

    def __init__(self, parts: Parts, teaching: Teaching) -> None:
        self._parts, self._teaching = parts, teaching

    def deliver(self, actor: Actor, one: Held, raw: bytes) -> bytes:
        """The caller has claimed it. Returns the message as it went."""
        config = self._parts.config
        fields = {"id": one.record_id, "held": one.id, "to": one.recipient, "by": named(actor)}
        message = self._restamped(one, raw)
        try:
            reply = sending.send(relay_for(one, config), config, one.sender, one.recipient, message)
        except (TemporaryError, InputError) as error:
            log.event("error: cannot release", **fields, cause=error)
            # The cause may name our own hosts.
            cause = f": {error}" if actor.role is Role.ADMINISTRATOR else ""
            raise TemporaryError(f"the message could not be delivered, and is still held{cause}") from None
        log.event("released", **fields, reply=reply)
        self._note_released(one)
        return bytes(message)

    def report(self, one: Held, delivered: bytes) -> None:
        """Teach it as ham. If that cannot be done now, it stays in the store for `report_next`."""
        cause: FilterdError | None = None
        try:
            result: str = self._teaching.learn(Actor.user(one.user), delivered, "ham")
        except TemporaryError as error:
            result, cause = "deferred", error
        except InputError as error:
            result, cause = "refused", error
        metrics.feedback.inc(result)
        log.event(
            "feedback",
            result=result,
            door="release",
            label="ham",
            source="user",
            reporter=one.user,
            cause=cause,
        )
        if result != "deferred":
            with suppress(TemporaryError):  # To learn it a second time changes nothing.
                held.remove(self._parts.db, [one])

    def report_next(self) -> bool:
        """Try one of the reports that had to wait. Returns whether there was one."""
        db = self._parts.db
        one = held.take_report(db, time.time() + REPORT_RETRY_SECONDS)
        if one and (raw := held.content(db, one)):
            self.report(one, bytes(self._restamped(one, raw)))
        return one is not None

    def _restamped(self, one: Held, raw: bytes) -> Marked:
        # A milter gets lone CRs and LFs as they came, and one could end the message early at the next hop.
        raw = dots.with_crlf(raw).removesuffix(b"\r\n") + b"\r\n"
        date = email.utils.formatdate(one.time, localtime=True)
        received = trace.received(
            one.helo, one.client, self._parts.config.our_name, "ESMTP", one.record_id, date
        )
        return passes.stamped(self._parts, raw, one.recipient, one.record_id, ("Received", received))

    def _note_released(self, one: Held) -> None:
        """Until the store knows, it could be released again, so this waits out a restart of Redis."""
        for tries_left in reversed(range(NOTE_TRIES)):
            try:
                with suppress(replicas.NoReplica):
                    held.mark_released(self._parts.db, one, time.time() + REPORT_RETRY_SECONDS)
                return
            except TemporaryError as error:
                if not tries_left:
                    log.event("error: delivered, but still listed as held", held=one.id, cause=error)
                time.sleep(NOTE_PAUSE_SECONDS)


def named(actor: Actor) -> str:
    return " ".join([actor.role, *actor.names])


def relay_for(one: Held, config: Config) -> Relay:
    """A command does not know the daemon's flags, so the message remembers where it was going."""
    return config.relay or values.relay(one.relay)
