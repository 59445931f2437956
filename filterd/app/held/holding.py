"""Keep the copies of a message that are to be held."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path

from filterd.app import outcomes
from filterd.app.checked import Checked
from filterd.app.held import passes
from filterd.app.parts import Parts
from filterd.config import Config, Relay
from filterd.config.values import size_as_text
from filterd.errors import InputError, TemporaryError
from filterd.mail import headers, reports
from filterd.mail.addresses import LONGEST
from filterd.store import held, history
from filterd.store.connection import StoreFull
from filterd.store.held import Held, NoRoom
from filterd.telemetry import log, metrics

LONGEST_NAME = 80
FULL = NoRoom, StoreFull  # After these, it is certain that nothing was stored.


class TooLargeToHold(NoRoom):
    pass


def require_a_relay(config: Config, relay: Relay | None) -> None:
    """Or the milter would hold mail that nobody can release."""
    if config.milter_listen and config.policy().holds and not relay:
        raise InputError(
            'hold_at needs "relay", where released mail goes; set it as in docs/held-mail.md, and restart'
        )


class Holding:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def entries(self, copies: Sequence[Checked], listener: str) -> list[Held]:
        """One for each recipient. Raises if it is already known that they cannot be kept. Redis is not asked."""
        config, mail = self._parts.config, copies[0].mail
        relay = config.relay
        assert relay  # See `require_a_relay`.
        if len(mail.raw) > config.held_message_size:
            raise TooLargeToHold(f"it is over held_message_size ({size_as_text(config.held_message_size)})")
        if fault := self._parts.upkeep.fault:
            raise TemporaryError(str(fault))
        if isinstance(relay.target, Path):
            relay = relay._replace(target=relay.target.absolute())

        envelope, fields = mail.envelope, mail.head.first
        # A new try has new Received headers, so the whole content cannot tell that it is the same.
        same = held.body_hash(mail.raw[headers.section_end(mail.raw) :]), mail.identity, envelope.sender
        common = {
            "sender": envelope.sender[:LONGEST],
            "author": mail.written_author[: outcomes.LONGEST_ADDRESS],
            "author_name": _name(fields.get(b"from", b"")),
            "subject": outcomes.subject_of(mail)[: outcomes.LONGEST_SUBJECT],
            "message_id": reports.message_id(fields.get(b"message-id", b"")),
            "client": envelope.client[: outcomes.LONGEST_ADDRESS],
            "helo": envelope.helo[: outcomes.LONGEST_ADDRESS],
            "listener": listener,
            "queue_id": envelope.queue_id[: outcomes.LONGEST_ADDRESS],
            "relay": str(relay),
            "body": held.body_hash(mail.raw),
        }
        found = []
        for copy in copies:
            tokens = outcomes.tokens_of(copy)
            for held_id, recipient in zip(
                history.new_ids(len(copy.recipients)), copy.recipients, strict=True
            ):
                fingerprint = hashlib.sha256(repr((*same, recipient.address)).encode())
                entry = Held(
                    id=held_id,
                    user=recipient.name,
                    recipient=recipient.written,
                    size=len(mail.raw),
                    expires=math.ceil(history.time_of(held_id) + config.held_age),
                    score=copy.score,
                    tag_at=copy.tag_at,
                    hold_at=copy.policy.thresholds.of(recipient).hold_at,
                    findings=list(copy.findings),
                    tokens=tokens,
                    record_id=copy.id,
                    fingerprint=fingerprint.hexdigest()[:32],
                    **common,
                )
                found.append(entry)
        return found

    def keep(self, entries: Sequence[Held], raw: bytes) -> None:
        """They are durable when this returns."""
        held.add(self._parts.db, entries, raw, self._parts.config.held_size)

    def count_failure(self, error: Exception, copy_id: str) -> None:
        is_full = isinstance(error, FULL)
        metrics.hold_failures.inc(
            "size" if isinstance(error, TooLargeToHold) else "full" if is_full else "store"
        )
        if isinstance(error, TemporaryError | TimeoutError):
            cause = str(error) or "Redis did not answer in time"
            log.warning("cannot hold mail, so it is tagged and delivered", id=copy_id, cause=cause)
        else:
            log.bug("hold", error)

    def has_pass(self, checked: Checked) -> bool:
        """Whether it is released mail, or a digest, on its way to its one recipient."""
        recipients = checked.mail.recipients
        if len(recipients) != 1 or self._parts.upkeep.fault:
            return False
        try:
            return passes.is_valid(self._parts, checked.raw, recipients[0].user)
        except TemporaryError as error:
            log.warning("cannot check a pass", cause=error)
            return False


def _name(from_header: bytes) -> str:
    return headers.decode(from_header[:LONGEST].rpartition(b"<")[0]).strip('" ')[:LONGEST_NAME]
