"""Once a copy's fate is known: its log line, its metrics, and its record for the history."""

from collections.abc import Sequence
from typing import NamedTuple

from filterd.app.checked import Checked
from filterd.app.parts import Parts
from filterd.checks.check import Mail
from filterd.mail import addresses, headers, reports
from filterd.policy import given_verdicts
from filterd.policy.decision import Verdict
from filterd.policy.findings import Effect
from filterd.store.history import Record
from filterd.telemetry import log, metrics
from filterd.telemetry.log import quoted

RECORDED_TOKENS = 8
LONGEST_SUBJECT = 120
LONGEST_ADDRESS = 320
CHECK = "check"  # The action on record when a client only asked for a verdict.


class Fate(NamedTuple):
    listener: str
    failure: str = ""  # `defer` or `refused`, if it did not get through
    relay_seconds: float = 0.0
    reply: object = None  # the next hop's
    queue_id: str = ""  # that the next hop gave it
    is_advice: bool = False  # The client only asked, and does what it likes with the answer.


class Outcomes:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def announce(self, finished: Sequence[tuple[Checked, Fate]]) -> None:
        log.lines([self._counted(checked, fate) for checked, fate in finished])

    def _counted(self, checked: Checked, fate: Fate) -> str:
        """Count it in the metrics, and return its line for the log."""
        mail, envelope, decision = checked.mail, checked.mail.envelope, checked.decision
        verdict, action = decision.verdict, fate.failure or decision.action
        metrics.messages.inc(fate.listener, verdict, action)
        if checked.is_first:
            metrics.durations.observe(mail.tokenize_seconds, "tokenize")
            metrics.durations.observe(mail.score_seconds, "score")
        if verdict is not Verdict.UNSCORED:
            metrics.scores.observe(decision.score)
        recipients = ",".join([recipient.written for recipient in checked.recipients])
        line = (
            f"message id={checked.id} door={fate.listener} verdict={verdict!s} score={decision.score:.2f}"
            f" action={action!s} from={quoted(envelope.sender)} to={quoted(recipients)}"
            f" client={quoted(envelope.client)} size={len(mail.raw)}"
            f" tokenize_ms={mail.tokenize_seconds * 1000:.2f} score_ms={mail.score_seconds * 1000:.2f}"
        )
        if fate.relay_seconds:
            metrics.durations.observe(fate.relay_seconds, "relay")
            line += f" relay_ms={fate.relay_seconds * 1000:.2f} reply={quoted(fate.reply)}"
        if queue_id := envelope.queue_id or fate.queue_id:
            line += f" queue_id={quoted(queue_id)}"
        if rules := decision.rules:
            line += f" rules={','.join(rules)}"
        if checked.policy.observe and verdict is not Verdict.UNSCORED and not fate.failure:
            other = given_verdicts.other_verdict(mail.raw)
            metrics.comparisons.inc("spam" if verdict is Verdict.SPAM else "ham", other)
            line += f" other={other}"
        return line

    def record(self, checked: Checked, fate: Fate) -> None:
        """Its cost grows with the message. It never raises, since the mail has gone on."""
        if not self._parts.config.history or fate.failure or not checked.mail.reading:
            return
        try:
            self._parts.recorder.add(record_of(self._parts, checked, fate), checked.mail.reading.features)
        except Exception as error:
            metrics.errors.inc("history")
            log.bug("history", error)


def record_of(parts: Parts, checked: Checked, fate: Fate) -> Record:
    mail, envelope, decision = checked.mail, checked.mail.envelope, checked.decision
    aliases = parts.alias_files.current()
    if aliases.shared:
        users = {str(reader): None for one in checked.recipients for reader in aliases.readers(one)}
    else:
        users = {recipient.name: None for recipient in checked.recipients}
    addressed: set[str] = set()
    if envelope.addressed_to:
        originals = (envelope.addressed_to.get(recipient.written, "") for recipient in checked.recipients)
        addressed = {str(addresses.parse(text)) for text in originals if text} - users.keys()
    subject, tokens = subject_of(mail), tokens_of(checked)
    if not parts.config.history_subjects:
        tokens, subject = [one for one in tokens if not _quotes(one[0], subject)], ""
    return Record(
        id=checked.id,
        users=[*filter(None, users)],
        addressed=sorted(filter(None, addressed)),
        identity=mail.identity,
        verdict=decision.verdict,
        action=CHECK if fate.is_advice else decision.action,
        score=decision.score,
        shared_score=round(checked.shared_score, 2),
        model_score=round(checked.model_score, 2),
        tag_at=decision.tag_at,
        findings=[finding[:3] for finding in decision.findings if finding.effect is not Effect.MODEL],
        tokens=tokens,
        sender=envelope.sender[:LONGEST_ADDRESS],
        author=mail.written_author[:LONGEST_ADDRESS],
        message_id=reports.message_id(mail.head.first.get(b"message-id", b"")),
        other=given_verdicts.other_verdict(mail.raw) if checked.is_observed else "",
        subject=subject[:LONGEST_SUBJECT],
        client=envelope.client[:LONGEST_ADDRESS],
        listener=fate.listener,
        queue_id=(envelope.queue_id or fate.queue_id)[:LONGEST_ADDRESS],
        party=mail.proof.party,
    )


def subject_of(mail: Mail) -> str:
    return headers.decode(mail.head.first.get(b"subject", b"")[: 10 * LONGEST_SUBJECT])


def tokens_of(checked: Checked) -> list[tuple[str, float]]:
    # Rounding to digits takes five times as long.
    return [
        (token, round(points * 1000) / 1000) for token, points in checked.tokens(RECORDED_TOKENS) if points
    ]


def _quotes(token: str, subject: str) -> bool:
    place, _, words = token.partition(":")
    return place == "subject" or any(word in subject.lower() for word in words.split())
