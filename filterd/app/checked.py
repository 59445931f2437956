"""A message with the verdict that some of its recipients get, and how that is written into it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from filterd.bayes import Judgement
from filterd.checks.check import Mail
from filterd.mail.aliases import Person
from filterd.policy import marking
from filterd.policy.decision import Action, Decision, Policy, Verdict
from filterd.policy.findings import Finding
from filterd.store.held import Held

NOT_HELD = Finding("NOT_HELD", 0.0, "It could not be held, so it was delivered as spam")


@dataclass(slots=True)
class Checked:
    """One copy of a message. It says nothing of the recipients who get another."""

    id: str
    mail: Mail
    recipients: list[Person]
    policy: Policy
    decision: Decision
    judgement: Judgement | None  # the model's, before the other checks; None if there is no model
    category: str | None = None
    is_first: bool = True  # The time that reading the message took is counted with its first copy.
    doubtful: tuple[Held, ...] = ()  # What Redis may have stored of it, though holding it failed.

    @property
    def raw(self) -> bytes:
        return self.mail.raw

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def action(self) -> Action:
        return self.decision.action

    @property
    def score(self) -> float:
        return self.decision.score

    @property
    def tag_at(self) -> float:
        return self.decision.tag_at

    @property
    def rules(self) -> list[str]:
        return self.decision.rules

    @property
    def findings(self) -> Sequence[Finding]:
        return self.decision.findings

    @property
    def model_score(self) -> float:
        return self.judgement.score if self.judgement else 0.0

    @property
    def shared_score(self) -> float:
        return self.judgement.shared if self.judgement else 0.0

    def report_lines(self) -> list[str]:
        return marking.report_lines(self.decision)

    def tokens(self, most: int | None = None) -> list[tuple[str, float]]:
        """Readable tokens and their points of the model's score, strongest first."""
        if not (reading := self.mail.reading):
            return []
        points = self.judgement.contributions() if self.judgement else np.zeros(len(reading.features))
        weakness = -np.abs(points[1:])
        chosen = (
            weakness.argpartition(most)[:most] if most and most < len(weakness) else np.arange(len(weakness))
        )
        chosen = chosen[weakness[chosen].argsort()] + 1
        return list(zip(reading.names(chosen), points[chosen].tolist(), strict=True))

    def summary(self) -> dict[str, object]:
        """What the command line and the API say of it."""
        summary = {
            "verdict": self.verdict,
            "score": self.score,
            "action": self.action,
            "tag_at": self.tag_at,
            "rules": self.rules,
            "findings": describe(self.findings),
        }
        return summary | {"category": self.category} if self.category else summary

    @property
    def is_observed(self) -> bool:
        """Whether the verdict is only to be noted beside another filter's."""
        return self.policy.observe

    @property
    def headers(self) -> list[marking.Header]:
        recipients = [recipient.written for recipient in self.recipients]
        return marking.headers_for(self.policy, self.decision, self.id, self.category, recipients)

    @property
    def subject_tag(self) -> str | None:
        return marking.subject_tag_for(self.policy, self.decision)

    @property
    def quarantine(self) -> str | None:
        """The address that gets this copy in place of its recipients."""
        return self.policy.quarantine if self.action is Action.QUARANTINE else None

    @property
    def rejection(self) -> bytes:
        return marking.rejection(self.id)

    def marked(self, headers: Sequence[marking.Header], raw: bytes, newline: str = "\r\n") -> marking.Marked:
        return marking.mark(self.policy, self.decision, headers, raw, newline)

    def as_advice(self) -> "Checked":
        """For a client that only asks. filterd can not refuse, hold or redirect its mail."""
        if self.action in (Action.PASS, Action.TAG):
            return self
        return replace(self, decision=self.decision._replace(action=Action.TAG))

    def not_held(self, doubtful: Sequence[Held]) -> "Checked":
        decision = self.decision._replace(action=Action.TAG, findings=(*self.findings, NOT_HELD))
        return replace(self, decision=decision, doubtful=tuple(doubtful))

    def joined_by(self, others: Sequence["Checked"]) -> "Checked":
        """This copy, for the others' recipients too."""
        if not others:
            return self
        recipients = [recipient for copy in (self, *others) for recipient in copy.recipients]
        doubtful = tuple(entry for copy in (self, *others) for entry in copy.doubtful)
        return replace(self, recipients=recipients, doubtful=doubtful)


def describe(findings: Sequence[Finding]) -> list[dict[str, object]]:
    return [
        {"name": name, "points": round(points, 2), "reason": reason} for name, points, reason, _ in findings
    ]
