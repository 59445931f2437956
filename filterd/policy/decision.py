"""Decide what happens to a message, given what the model thinks of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from filterd.mail import addresses, stamp
from filterd.policy.keywords import Wording
from filterd.policy.rules import Envelope, Rule

# The test string that every spam filter treats as spam.
GTUBE = b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"
GTUBE_WITHIN = 16 * 1024
GTUBE_SCORE = 1000.0
OVERRULING_SCORE = 100.0


class Verdict(StrEnum):
    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"
    UNSCORED = "unscored"


class Action(StrEnum):
    PASS = "pass"
    TAG = "tag"
    REJECT = "reject"
    QUARANTINE = "quarantine"


class Thresholds(NamedTuple):
    tag_at: float
    reject_at: float | None = None
    quarantine_at: float | None = None


class Decision(NamedTuple):
    verdict: Verdict
    action: Action
    score: float
    tag_at: float
    rules: Sequence[str] = ()


@dataclass(frozen=True)
class Policy:
    thresholds: Thresholds
    by_domain: Mapping[str, Thresholds]
    rules: Sequence[Rule] = ()
    quarantine: str | None = None
    subject_tag: str | None = None
    observe: bool = False

    @cached_property
    def passes_everything(self) -> bool:
        """Whether every message goes on to its own recipients, whatever it scores."""
        every = self.thresholds, *self.by_domain.values()
        return self.observe or all(own.reject_at is None and own.quarantine_at is None for own in every)

    def decide(
        self, raw: bytes, envelope: Envelope, model_score: float | None, paused: bool = False
    ) -> Decision:
        limits = self._thresholds(envelope.recipients)
        if paused:
            # No score either, or Sieve rules that compare it would go on filing mail as junk.
            return Decision(Verdict.UNSCORED, Action.PASS, 0.0, limits.tag_at, ["PAUSED"])
        fired = self._fired(raw, envelope) if self.rules else []
        names = [rule.name for rule in fired]
        score = model_score or 0.0
        if fired:
            score += sum(rule.points for rule in fired if not rule.action)
            score += min(
                [rule.points for rule in fired if rule.action], default=0
            )  # Allowances do not add up.
        if any(rule.exempts for rule in fired):
            return Decision(Verdict.HAM, Action.PASS, -OVERRULING_SCORE, limits.tag_at, names)
        if any(rule.action == "deny" for rule in fired):
            score = max(score, OVERRULING_SCORE, limits.tag_at)
        if raw.find(GTUBE, 0, GTUBE_WITHIN) >= 0:
            score, names = GTUBE_SCORE, [*names, "GTUBE"]

        # Rounded first, so that the number people see is the one that was compared.
        score = round(score, 2) + 0.0
        if score >= limits.tag_at and (model_score is not None or score > 0):
            return Decision(Verdict.SPAM, self._action(score, limits), score, limits.tag_at, names)
        verdict = Verdict.UNSCORED if model_score is None else Verdict.UNSURE if score > 0 else Verdict.HAM
        return Decision(verdict, Action.PASS, score, limits.tag_at, names)

    def _action(self, score: float, limits: Thresholds) -> Action:
        if self.observe:
            return Action.PASS
        if limits.reject_at is not None and score >= limits.reject_at:
            return Action.REJECT
        if limits.quarantine_at is not None and score >= limits.quarantine_at:
            return Action.QUARANTINE
        return Action.TAG

    def _thresholds(self, recipients: Sequence[str]) -> Thresholds:
        """One message gets one verdict, so among several domains the most lenient decides."""
        if not self.by_domain or not recipients:
            return self.thresholds
        each = [self.by_domain.get(r.rpartition("@")[2].lower(), self.thresholds) for r in recipients]
        return Thresholds._make(None if None in at else max(at) for at in zip(*each, strict=True))

    def _fired(self, raw: bytes, envelope: Envelope) -> list[Rule]:
        senders = envelope.sender, addresses.mailbox(stamp.field(raw, "From").decode(errors="replace"))
        wording = Wording(raw)
        return [
            rule
            for rule in self.rules
            if rule.fits(envelope.client, senders, envelope.recipients)
            and (not rule.keywords or wording.has_any(rule.keywords))
        ]
