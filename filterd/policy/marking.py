"""Write a decision into a message."""

from collections.abc import Sequence
from typing import NamedTuple

from filterd.mail import stamp
from filterd.mail.headers import section_end
from filterd.policy.decision import Action, Decision, Policy, Verdict

Header = tuple[str, str]

LONGEST_ADDRESS = 320


class Marked(NamedTuple):
    """A message in two pieces, so that a large body is never copied."""

    head: bytes
    raw: bytes
    body_at: int

    def __bytes__(self) -> bytes:
        return self.head + self.raw[self.body_at :]


def headers_for(
    policy: Policy, decision: Decision, message_id: str, category: str | None, recipients: Sequence[str]
) -> list[Header]:
    """X-Filterd-Id comes last: learning drops everything down to it."""
    is_spam = decision.verdict is Verdict.SPAM
    status = f"{'Yes' if is_spam else 'No'}, score={decision.score:.2f} required={round(decision.tag_at, 2)}"
    status += f" verdict={decision.verdict!s}"
    if rules := decision.rules:
        status += "\r\n\ttests=" + ",\r\n\t".join(rules)
    family = "X-Filterd" if policy.observe else "X-Spam"
    headers = [(f"{family}-Status", status), (f"{family}-Score", f"{decision.score:.2f}")]
    if is_spam:
        headers.append((f"{family}-Flag", "YES"))
    if rules:  # With the model's alone, the score says it all.
        headers.append((f"{family}-Report", "\r\n\t".join(report_lines(decision))))
    if category:
        headers.append(("X-Filterd-Category", as_text(category)))
    if decision.action is Action.QUARANTINE:
        headers.append(("X-Filterd-Recipients", ",\r\n\t".join(f"<{as_text(name)}>" for name in recipients)))
    headers.append(("X-Filterd-Id", message_id))
    return headers


def as_text(value: str) -> str:
    """Printable ASCII, whatever it was."""
    return value[:LONGEST_ADDRESS].encode("unicode_escape").decode()


def subject_tag_for(policy: Policy, decision: Decision) -> str | None:
    return policy.subject_tag if decision.action in (Action.TAG, Action.QUARANTINE) else None


def mark(
    policy: Policy, decision: Decision, headers: Sequence[Header], raw: bytes, newline: str = "\r\n"
) -> Marked:
    body_at = 0 if policy.observe else section_end(raw)
    head = stamp.without_verdicts(raw[:body_at])
    if tag := subject_tag_for(policy, decision):
        head = stamp.with_subject_tag(head, tag, newline.encode())
    ours = "".join([f"{name}: {value}\r\n" for name, value in headers]).replace("\r\n", newline)
    return Marked(ours.encode() + head, raw, body_at)


def rejection(message_id: str) -> bytes:
    """The ID lets a real sender ask why. The score would only help a spammer."""
    return b"Message refused as spam (id %s)" % message_id.encode()


def report_lines(decision: Decision) -> list[str]:
    return [f"* {points:.2f} {name} {reason}" for name, points, reason, _ in decision.findings]
