"""From the findings on a message to one recipient's verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from filterd.mail.aliases import Person
from filterd.policy.findings import Effect, Finding
from filterd.policy.rules import Rule
from filterd.policy.thresholds import OFF, Thresholds, ThresholdTables


class Verdict(StrEnum):
    HAM = "ham"
    UNSURE = "unsure"
    SPAM = "spam"
    UNSCORED = "unscored"


class Action(StrEnum):
    """From the mildest to the hardest."""

    PASS = "pass"
    TAG = "tag"
    QUARANTINE = "quarantine"
    HOLD = "hold"
    REJECT = "reject"


Case = tuple[Person | None, tuple[Finding, ...]]  # A recipient, and what the checks found for them.

_HARDNESS = {action: rank for rank, action in enumerate(Action)}


class Decision(NamedTuple):
    verdict: Verdict
    action: Action
    score: float
    tag_at: float
    findings: tuple[Finding, ...] = ()

    @property
    def rules(self) -> list[str]:
        """The names of the findings other than the model's."""
        return [finding.name for finding in self.findings if finding.effect is not Effect.MODEL]

    @property
    def hardness(self) -> tuple[int, float]:
        return _HARDNESS[self.action], self.score - self.tag_at


@dataclass(frozen=True)
class Policy:
    """The settings that a reload replaces."""

    thresholds: ThresholdTables
    rules: Sequence[Rule] = ()
    quarantine: str | None = None
    subject_tag: str | None = None
    observe: bool = False

    @cached_property
    def passes_everything(self) -> bool:
        """Whether every message goes on to its own recipients, whatever it scores."""
        every = self.thresholds.every()
        return self.observe or all(own == Thresholds(own.tag_at) for _, own in every)

    @cached_property
    def holds(self) -> bool:
        """Whether any recipient's mail can be held."""
        return not self.observe and any(own.hold_at != OFF for _, own in self.thresholds.every())

    def divide(self, cases: Sequence[Case]) -> list[tuple[Decision, list[Person]]]:
        """Each different decision on one message, the mildest first, with the recipients who get it."""
        if len(cases) == 1:
            [(recipient, findings)] = cases
            return [(self.decide(findings, recipient), [recipient] if recipient else [])]
        groups = self._groups(cases, may_reject=True)
        if len(actions := {decision.action for decision, _ in groups}) > 1 and Action.REJECT in actions:
            # One answer must do for all. To drop a copy after a 250 would lose it, so it is filed as spam.
            groups = self._groups(cases, may_reject=False)
        return sorted(groups, key=lambda group: group[0].hardness)

    def _groups(self, cases: Sequence[Case], may_reject: bool) -> list[tuple[Decision, list[Person]]]:
        groups: dict[tuple[object, ...], tuple[Decision, list[Person]]] = {}
        decided: dict[tuple[object, ...], list[Person]] = {}  # Most recipients are the same case.
        for recipient, findings in cases:
            if (members := decided.get(case := (findings, self.thresholds.of(recipient)))) is None:
                decision = self.decide(findings, recipient, may_reject)
                shown = (*decision[:4], *(one.reason for one in decision.findings), *decision.rules)
                members = decided[case] = groups.setdefault(shown, (decision, []))[1]
            if recipient:
                members.append(recipient)
        return list(groups.values())

    def decide(
        self, findings: Sequence[Finding], recipient: Person | None = None, may_reject: bool = True
    ) -> Decision:
        limits = self.thresholds.of(recipient)
        points: dict[Effect, list[float]] = {}
        for finding in findings:
            points.setdefault(finding.effect, []).append(finding.points)
        if Effect.SUSPENDS in points:
            # No score either, or Sieve rules that compare it would go on filing mail as junk.
            suspending = tuple(finding for finding in findings if finding.effect is Effect.SUSPENDS)
            return Decision(Verdict.UNSCORED, Action.PASS, 0.0, limits.tag_at, suspending)
        if Effect.EXEMPTS in points and Effect.BLOCKS not in points:
            score = min(points[Effect.EXEMPTS])
            return Decision(Verdict.HAM, Action.PASS, score, limits.tag_at, tuple(findings))

        score = sum(points.get(Effect.MODEL, ())) + sum(points.get(Effect.ADDS, ()))
        score += min(points.get(Effect.ALLOWS, [0]))
        if least := [*points.get(Effect.DENIES, ()), *points.get(Effect.BLOCKS, ())]:
            score = max(score, limits.tag_at, *least)
        elif Effect.VOUCHES in points:
            score = round(min(score, *points[Effect.VOUCHES]), 2)
            return Decision(Verdict.HAM, Action.PASS, score, limits.tag_at, tuple(findings))
        # Rounded first, so that the number people see is the one that was compared.
        score = round(score, 2) + 0.0
        is_scored = Effect.MODEL in points
        if score >= limits.tag_at and (is_scored or score > 0):
            verdict, action = Verdict.SPAM, self._action(score, limits, may_reject)
        elif is_scored:
            verdict, action = Verdict.UNSURE if score > 0 else Verdict.HAM, Action.PASS
        else:
            verdict, action = Verdict.UNSCORED, Action.PASS
        return Decision(verdict, action, score, limits.tag_at, tuple(findings))

    def _action(self, score: float, limits: Thresholds, may_reject: bool) -> Action:
        if self.observe:
            return Action.PASS
        if score >= limits.reject_at and may_reject:
            return Action.REJECT
        # Of these two, the higher threshold that the score reaches is the one that was meant for it.
        if score >= limits.hold_at and not limits.hold_at < limits.quarantine_at <= score:
            return Action.HOLD
        return Action.QUARANTINE if score >= limits.quarantine_at else Action.TAG
