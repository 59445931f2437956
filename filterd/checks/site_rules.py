"""The rules in the config."""

from filterd.checks.check import ForRecipient, Mail
from filterd.mail.aliases import Person
from filterd.mail.envelope import in_networks
from filterd.policy.decision import Policy
from filterd.policy.findings import Effect, Finding
from filterd.policy.rules import Rule, is_listed

OVERRULING_POINTS = 100.0
FORGEABLE_ALLOWANCE = -5.0  # What an allow rule is worth when anyone could make it match.


def check(mail: Mail, policy: Policy) -> ForRecipient:
    fired = [(rule, _finding(rule)) for rule in policy.rules if _fits(rule, mail)]

    def findings(recipient: Person | None) -> list[Finding]:
        return [
            finding
            for rule, finding in fired
            if not rule.recipient or (recipient and is_listed(recipient, rule.recipient))
        ]

    return findings


def _fits(rule: Rule, mail: Mail) -> bool:
    """For at least one recipient. The keywords come last, since they cost a reading of the text."""
    return (
        (not rule.client or in_networks(mail.envelope.client, rule.client))
        and (not rule.sender or is_listed(mail.sender, rule.sender) or is_listed(mail.author, rule.sender))
        and (not rule.recipient or any(is_listed(one, rule.recipient) for one in mail.recipients))
        and (not rule.keywords or mail.wording.has_any(rule.keywords))
    )


def _finding(rule: Rule) -> Finding:
    conditions = {
        "sending host": rule.client,
        "sender": rule.sender,
        "recipient": rule.recipient,
        "words": rule.keywords,
    }
    by = "by its " + " and ".join(name for name, items in conditions.items() if items)
    if rule.action == "deny":
        return Finding(rule.name, OVERRULING_POINTS, f"A site rule denies it {by}", Effect.DENIES)
    if rule.action != "allow":
        return Finding(rule.name, rule.score, f"A site rule matches it {by}")
    # Senders and words are the spammer's to choose; his network address is not.
    if rule.client or not (rule.sender or rule.keywords):
        return Finding(rule.name, -OVERRULING_POINTS, f"A site rule allows it {by}", Effect.EXEMPTS)
    reason = f"A site rule allows it {by}, which anyone could forge"
    return Finding(rule.name, FORGEABLE_ALLOWANCE, reason, Effect.ALLOWS)
