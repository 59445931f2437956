"""Score one message and decide on it, from the local copy alone."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from filterd.config import Config
from filterd.engine.copy import LocalCopy
from filterd.mail import addresses, identity, reports, stamp
from filterd.policy import marking
from filterd.policy.decision import Decision, Policy, Thresholds, Verdict
from filterd.policy.rules import Envelope
from filterd.store import records
from filterd.store.lesson import Features
from filterd.telemetry import log, metrics
from filterd.tokens import Tokenizer

RECORDED_TOKENS = 8
NO_FEATURES = np.zeros(0, np.uint32)


@dataclass(slots=True)
class Checked:
    id: str
    raw: bytes
    envelope: Envelope
    users: list[str]
    policy: Policy
    decision: Decision
    features: Features
    model_score: float | None  # before the rules
    shared_score: float | None  # without the recipient's own lessons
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
        features, score, shared, category = NO_FEATURES, None, None, None
        started = tokenized = perf_counter()
        try:
            features = self._tokenizer.features(raw)
            tokenized = perf_counter()
            with copy.lock:
                if copy.model.trained:
                    score = shared = copy.model.score(features)
                    if len(users) == 1 and (personal := copy.personal.get(users[0])):
                        score = copy.model.score(features, personal)
                    if self._config.classes:
                        category = copy.model.category(features)
            decision = policy.decide(raw, envelope, score, copy.head.paused)
        except Exception as error:
            metrics.errors.inc("score")
            log.bug("score", error)
            decision = policy.decide(b"", envelope, None, copy.head.paused)
        if decision.verdict is Verdict.UNSCORED:
            category = None
        times = tokenized - started, perf_counter() - tokenized
        return Checked(
            records.new_id(),
            raw,
            envelope,
            users,
            policy,
            decision,
            features,
            score,
            shared,
            category,
            *times,
        )

    def tokens(self, checked: Checked, most: int | None = None) -> list[tuple[str, float]]:
        """Readable tokens and their shares of the model's score, strongest first."""
        with self._copy.lock:
            personal = self._copy.personal.get(checked.users[0]) if len(checked.users) == 1 else None
            shares = self._copy.model.explain(checked.features, personal)
        names = self._tokenizer.names(checked.raw)
        order = np.argsort(-np.abs(shares), kind="stable")
        pairs = zip(checked.features[order].tolist(), shares[order].tolist(), strict=True)
        return [(names[feature], share) for feature, share in pairs if feature in names][:most]

    def record(self, checked: Checked) -> records.Record:
        fields = stamp.key_fields(checked.raw)
        strongest = self.tokens(checked, RECORDED_TOKENS) if checked.verdict is Verdict.SPAM else []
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
            "shared_score": round(checked.shared_score or 0, 2),
            "model_score": round(checked.model_score or 0, 2),
            "tag_at": checked.decision.tag_at,
            "verdict": checked.verdict,
            "action": checked.decision.action,
            "rules": list(checked.decision.rules),
            "other": marking.other_verdict(checked.raw) if checked.policy.observe else "",
            "tokens": [(token, round(share, 3)) for token, share in strongest],
        }
