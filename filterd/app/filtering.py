"""Read a message once, run the checks, and decide for each recipient. Redis is not asked."""

from collections.abc import Sequence
from time import perf_counter

from filterd.app.access.actors import Actor
from filterd.app.checked import Checked
from filterd.app.parts import Parts
from filterd.checks import bayes, gtube, pause, site_rules
from filterd.checks.check import NOTHING, Check, ForRecipient, Mail
from filterd.checks.lists import Lists
from filterd.checks.senders import Senders
from filterd.errors import TemporaryError
from filterd.mail import stamp
from filterd.mail.aliases import Person
from filterd.mail.envelope import Envelope
from filterd.policy.decision import Decision, Verdict
from filterd.policy.findings import Finding
from filterd.store import history
from filterd.telemetry import log, metrics

SIDES = {Verdict.SPAM: 1, Verdict.HAM: -1}  # A category never contradicts these verdicts.


class Filtering:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._brake = pause.check_for(parts.local)
        # In this order, each sees the findings of those before it.
        self._checks: list[Check] = [
            self._brake,
            bayes.check,
            Senders(parts.local, parts.senders, parts.config.correspondents),
            Lists(parts.senders, parts.aliases),
            gtube.check,
            site_rules.check,
        ]

    def check(
        self, actor: Actor, raw: bytes, user: str | None = None, sender: str = "", client: str = ""
    ) -> Checked:
        """Score a message, or a delivered copy of one, as it would be for that recipient. Nothing is recorded."""
        if user:
            self._parts.rights.user(actor, user)
        mail = self.mail(self.as_received(raw), Envelope(sender, [user] if user else [], client))
        self.load_personal(self.lacking_personal(mail))
        return self.copies([mail])[0][0]

    def as_received(self, raw: bytes) -> bytes:
        return stamp.as_received(raw, self._parts.policy.subject_tag)

    def mail(self, raw: bytes, envelope: Envelope) -> Mail:
        return Mail(raw, envelope, self._parts.config)

    def lacking_personal(self, mail: Mail) -> list[str]:
        """Whose personal models should be read from Redis before this is scored."""
        lacking = [*filter(self._parts.local.personal.lacks, bayes.teachers(mail))]
        return [] if not lacking or self._parts.upkeep.fault else [*dict.fromkeys(lacking)]

    def load_personal(self, users: Sequence[str]) -> None:
        """If Redis fails, the shared model does."""
        try:
            for user in users:
                self._parts.local.load_personal(user)
        except TemporaryError as error:
            log.warning("cannot read a personal model", cause=error)

    def copies(self, mails: Sequence[Mail]) -> list[list[Checked]]:
        """For each message, a copy for each different verdict, the mildest first.

        Several messages together cost much less than each alone, and get the same scores.
        Never raises: whatever a message does to the parser, it is passed on unscored.
        """
        try:
            self._score(mails)
            return [self._decide(mail, self._checks) for mail in mails]
        except Exception as error:
            if len(mails) > 1:
                return [copies for mail in mails for copies in self.copies([mail])]
            metrics.errors.inc("score")
            log.bug("score", error)
            return [self._decide(self.mail(mails[0].raw, mails[0].envelope), [self._brake])]

    def _score(self, mails: Sequence[Mail]) -> None:
        started = perf_counter()
        readings = self._parts.tokenizer.read([mail.head for mail in mails])
        for mail, reading in zip(mails, readings, strict=True):
            mail.reading = reading
        tokenized = perf_counter()
        bayes.judge(self._parts.local, mails)
        times = (tokenized - started) / len(mails), (perf_counter() - tokenized) / len(mails)
        for mail in mails:
            mail.tokenize_seconds, mail.score_seconds = times

    def _decide(self, mail: Mail, checks: Sequence[Check]) -> list[Checked]:
        policy = self._parts.policy
        prepared = [ready for check in checks if (ready := check(mail, policy)) is not NOTHING]
        recipients: Sequence[Person | None] = mail.recipients or [None]
        groups = policy.divide([(one, _findings(prepared, one)) for one in recipients])
        copies: list[Checked] = []
        for copy_id, (decision, members) in zip(history.new_ids(len(groups)), groups, strict=True):
            judgement = mail.judgement(members[0] if members else None)
            category = self._category(mail, decision) if self._parts.config.classes else None
            copies.append(Checked(copy_id, mail, members, policy, decision, judgement, category, not copies))
        return copies

    def _category(self, mail: Mail, decision: Decision) -> str | None:
        local = self._parts.local
        with local.lock:
            if not mail.reading or local.paused or len(local.model.labels) < 2:
                return None
            return local.model.category(mail.reading.features, SIDES.get(decision.verdict, 0))


def _findings(checks: Sequence[ForRecipient], recipient: Person | None) -> tuple[Finding, ...]:
    found: list[Finding] = []
    for check in checks:
        found += check(recipient, found)
    return tuple(found)
