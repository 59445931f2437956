"""Score one message and decide on it, from the local copy alone."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from filterd.bayes import Judgement
from filterd.config import Config
from filterd.engine.copy import LocalCopy
from filterd.mail import addresses, identity, reports, stamp
from filterd.policy import marking
from filterd.policy.decision import Decision, Policy, Thresholds, Verdict
from filterd.policy.rules import Envelope
from filterd.store import records
from filterd.telemetry import log, metrics
from filterd.tokens import Reading, Tokenizer

RECORDED_TOKENS = 8
SIDES = {Verdict.SPAM: 1, Verdict.HAM: -1}  # A category never contradicts these verdicts.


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
        features = self.reading.features[1:]
        shares = self.judgement.shares()[1:] if self.judgement else np.zeros(len(features))
        weakness = -np.abs(shares)
        chosen = weakness.argpartition(most)[:most] if most and most < len(shares) else np.arange(len(shares))
        chosen = chosen[weakness[chosen].argsort()]
        names = self.reading.names(features[chosen])
        return list(
            zip(map(names.__getitem__, features[chosen].tolist()), shares[chosen].tolist(), strict=True)
        )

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
        tag_at = own.get("tag_at") or config.tag_at
        quarantine_at = (
            own.get("quarantine_at", config.quarantine_at or tag_at) if config.quarantine else None
        )
        return Thresholds(tag_at, own.get("reject_at", config.reject_at), quarantine_at)

    by_domain = {domain: thresholds(own) for domain, own in config.thresholds.items()}
    return Policy(
        thresholds({}), by_domain, config.rules, config.quarantine, config.subject_tag, config.observe
    )


class Checker:
    def __init__(self, copy: LocalCopy, tokenizer: Tokenizer, config: Config) -> None:
        self._copy, self._tokenizer, self._config = copy, tokenizer, config
        self.policy = policy_of(config)

    def users(self, envelope: Envelope) -> list[str]:
        aliases = self._config.aliases
        return list(
            {addresses.user_of(recipient, aliases): None for recipient in envelope.recipients if recipient}
        )

    def check(self, raw: bytes, envelope: Envelope, users: list[str]) -> Checked:
        """Never raises: whatever a message does to the parser, it is passed on unscored."""
        copy, policy = self._copy, self.policy
        reading = judgement = category = None
        started = tokenized = perf_counter()
        try:
            reading = self._tokenizer.read(raw)
            tokenized = perf_counter()
            with copy.lock:
                if copy.model.trained:
                    personal = copy.personal.get(users[0]) if len(users) == 1 else None
                    judgement = copy.model.judge(reading.features, personal)
            decision = policy.decide(raw, envelope, judgement.score if judgement else None, copy.paused)
            if self._config.classes and not copy.paused:
                with copy.lock:
                    if len(copy.model.labels) > 1:
                        category = copy.model.category(reading.features, SIDES.get(decision.verdict, 0))
        except Exception as error:
            metrics.errors.inc("score")
            log.bug("score", error)
            judgement = category = None
            decision = policy.decide(b"", envelope, None, copy.paused)
        times = tokenized - started, perf_counter() - tokenized
        return Checked(
            records.new_id(), raw, envelope, users, policy, decision, reading, judgement, category, *times
        )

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
