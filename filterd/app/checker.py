"""Score messages and decide on them, from the local copy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import NamedTuple

import numpy as np

from filterd.bayes import Judgement
from filterd.config import Config
from filterd.learning.local_model import LocalModel
from filterd.mail import addresses, identity, reports, stamp
from filterd.policy import marking
from filterd.policy.decision import Decision, Policy, Thresholds, Verdict
from filterd.policy.rules import Envelope
from filterd.store import records
from filterd.telemetry import log, metrics
from filterd.tokens import Reading, Tokenizer

RECORDED_TOKENS = 8
SIDES = {Verdict.SPAM: 1, Verdict.HAM: -1}  # A category never contradicts these verdicts.


class Arrival(NamedTuple):
    raw: bytes
    envelope: Envelope
    users: list[str]  # the recipients, each under the one name that filterd knows them by


@dataclass(slots=True)
class Checked:
    id: str
    raw: bytes
    envelope: Envelope
    users: list[str]
    policy: Policy
    decision: Decision
    reading: Reading | None  # None if the parser failed
    judgement: Judgement | None  # the model's, before the rules; None if there is no model
    category: str | None
    tokenize_seconds: float
    score_seconds: float

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def score(self) -> float:
        return self.decision.score

    @property
    def headers(self) -> list[marking.Header]:
        return marking.headers_for(
            self.policy, self.decision, self.id, self.category, self.envelope.recipients
        )

    @property
    def model_score(self) -> float:
        return self.judgement.score if self.judgement else 0.0

    @property
    def shared_score(self) -> float:
        return self.judgement.shared if self.judgement else 0.0

    def tokens(self, most: int | None = None) -> list[tuple[str, float]]:
        """Readable tokens and their shares of the model's score, strongest first."""
        if not self.reading:
            return []
        shares = self.judgement.contributions() if self.judgement else np.zeros(len(self.reading.features))
        weakness = -np.abs(shares[1:])
        chosen = (
            weakness.argpartition(most)[:most] if most and most < len(weakness) else np.arange(len(weakness))
        )
        chosen = chosen[weakness[chosen].argsort()] + 1
        return list(zip(self.reading.names(chosen), shares[chosen].tolist(), strict=True))

    def summary(self) -> dict[str, object]:
        """What the command line and the API say of it."""
        verdict, action, score, tag_at, rules = self.decision
        summary = {
            "verdict": verdict,
            "score": score,
            "action": action,
            "tag_at": tag_at,
            "rules": list(rules),
        }
        return summary | {"category": self.category} if self.category else summary


def policy_of(config: Config) -> Policy:
    def thresholds(own: dict[str, float | None]) -> Thresholds:
        tag_at = config.tag_at_in(own)
        usual = tag_at if config.quarantine_at is None else config.quarantine_at
        quarantine_at = own.get("quarantine_at", usual) if config.quarantine else None
        return Thresholds(tag_at, own.get("reject_at", config.reject_at), quarantine_at)

    by_domain = {domain: thresholds(own) for domain, own in config.thresholds.items()}
    return Policy(
        thresholds({}), by_domain, config.rules, config.quarantine, config.subject_tag, config.observe
    )


class Checker:
    def __init__(self, local: LocalModel, tokenizer: Tokenizer, config: Config) -> None:
        self._local, self._tokenizer, self._config = local, tokenizer, config
        self.policy = policy_of(config)

    def users(self, envelope: Envelope) -> list[str]:
        aliases = self._config.aliases
        return list(
            {addresses.user_of(recipient, aliases): None for recipient in envelope.recipients if recipient}
        )

    def check(self, mail: Sequence[Arrival]) -> list[Checked]:
        """Several together cost much less than each alone, and get the same scores.

        Never raises: whatever a message does to the parser, it is passed on unscored.
        """
        try:
            return self._check(mail)
        except Exception as error:
            if len(mail) > 1:
                return [checked for arrival in mail for checked in self.check([arrival])]
            metrics.errors.inc("score")
            log.bug("score", error)
            decision = self.policy.decide(b"", mail[0].envelope, None, self._local.paused)
            return [Checked(records.new_id(), *mail[0], self.policy, decision, None, None, None, 0, 0)]

    def _check(self, mail: Sequence[Arrival]) -> list[Checked]:
        local, policy, started = self._local, self.policy, perf_counter()
        readings = self._tokenizer.read([arrival.raw for arrival in mail])
        tokenized = perf_counter()
        judgements: Sequence[Judgement | None] = [None] * len(mail)
        with local.lock:
            if local.model.trained:
                personal = [local.personal.get(users[0]) if len(users) == 1 else None for _, _, users in mail]
                judgements = local.model.judge(
                    [(one.features, own) for one, own in zip(readings, personal, strict=True)]
                )
        times = (tokenized - started) / len(mail), (perf_counter() - tokenized) / len(mail)
        checked = []
        for arrival, reading, judgement in zip(mail, readings, judgements, strict=True):
            decision = policy.decide(
                arrival.raw, arrival.envelope, judgement.score if judgement else None, local.paused
            )
            category = self._category(reading, decision) if self._config.classes else None
            checked.append(
                Checked(records.new_id(), *arrival, policy, decision, reading, judgement, category, *times)
            )
        return checked

    def _category(self, reading: Reading, decision: Decision) -> str | None:
        with self._local.lock:
            if self._local.paused or len(self._local.model.labels) < 2:
                return None
            return self._local.model.category(reading.features, SIDES.get(decision.verdict, 0))

    def record(self, checked: Checked) -> records.Record:
        fields = stamp.key_fields(checked.raw)
        strongest = checked.tokens(RECORDED_TOKENS) if checked.verdict is Verdict.SPAM else []
        return {
            "id": checked.id,
            "identity": identity.identity(checked.raw, fields),
            "users": [marking.as_text(user) for user in checked.users],
            "sender": marking.as_text(checked.envelope.sender),
            "author": marking.as_text(
                addresses.mailbox(fields.get(b"from", b"")[-1000:].decode(errors="replace"))
            ),
            "message_id": reports.message_id(fields.get(b"message-id", b"")),
            "score": checked.score,
            "shared_score": round(checked.shared_score, 2),
            "model_score": round(checked.model_score, 2),
            "tag_at": checked.decision.tag_at,
            "verdict": checked.verdict,
            "action": checked.decision.action,
            "rules": list(checked.decision.rules),
            "other": marking.other_verdict(checked.raw) if checked.policy.observe else "",
            "tokens": [(token, round(share, 3)) for token, share in strongest],
        }
