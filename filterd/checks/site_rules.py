"""The rules in the config."""

from collections.abc import Sequence

from filterd.checks.check import FORGEABLE_ALLOWANCE, NOTHING, OVERRULING_POINTS, ForRecipient, Mail
from filterd.mail import headers
from filterd.mail.aliases import Person
from filterd.mail.envelope import in_networks
from filterd.policy.decision import Policy
from filterd.policy.findings import Effect, Finding, Name
from filterd.policy.rules import Rule, is_listed

LONGEST_VALUE = 8192
MOST_VALUES = 50  # of one header


def check(mail: Mail, policy: Policy) -> ForRecipient:
    if not (fired := [(rule, _finding(rule)) for rule in policy.rules if _fits(rule, mail)]):
        return NOTHING

    def findings(recipient: Person | None, earlier: Sequence[Finding]) -> list[Finding]:
        names = {finding.name for finding in earlier}
        return [
            finding
            for rule, finding in fired
            if (not rule.recipient or (recipient and is_listed(recipient, rule.recipient)))
            and (not rule.findings or not names.isdisjoint(rule.findings))
            and not (rule.sender and Name.PROOF_FAILED in names and _is_for_the_name(rule, finding))
        ]

    return findings


def _is_for_the_name(rule: Rule, finding: Finding) -> bool:
    """Whether it is credit that a forged sender would get."""
    return finding.points < 0 and not rule.client and Name.PROOF_FAILED not in rule.findings


def _fits(rule: Rule, mail: Mail) -> bool:
    """For at least one recipient. The keywords come last, since they cost a reading of the text."""
    return (
        (not rule.client or in_networks(mail.envelope.client, rule.client))
        and (not rule.sender or any(is_listed(sender, rule.sender) for sender in _senders(rule, mail)))
        and (not rule.recipient or any(is_listed(one, rule.recipient) for one in mail.recipients))
        and all(_has_header(mail.head, name, texts) for name, texts in rule.headers)
        and (not rule.keywords or mail.wording.has_any(rule.keywords))
    )


def _senders(rule: Rule, mail: Mail) -> tuple[Person, ...]:
    """A proof is of From alone, so a rule that asks for one does not look at the envelope."""
    if Name.PROVEN in rule.findings:
        return (Person(mail.author.written, mail.proof.author, mail.proof.author, str(mail.proof.author)),)
    return mail.sender, mail.author


def _has_header(head: headers.Head, name: str, texts: tuple[str, ...]) -> bool:
    values = (
        headers.decode(value[:LONGEST_VALUE]).casefold()
        for value in head.all(name.lower().encode())[:MOST_VALUES]
    )
    return any(text in value for value in values for text in texts)


def _finding(rule: Rule) -> Finding:
    conditions = {
        "sending host": rule.client,
        "sender": rule.sender,
        "recipient": rule.recipient,
        "headers": rule.headers,
        "findings": rule.findings,
        "words": rule.keywords,
    }
    by = "by its " + " and ".join(name for name, items in conditions.items() if items)
    if rule.action == "deny":
        return Finding(rule.name, OVERRULING_POINTS, f"A site rule denies it {by}", Effect.DENIES)
    if rule.action != "allow":
        return Finding(rule.name, rule.score, f"A site rule matches it {by}")
    if not _is_forgeable(rule):
        return Finding(rule.name, -OVERRULING_POINTS, f"A site rule allows it {by}", Effect.EXEMPTS)
    reason = f"A site rule allows it {by}, which anyone could forge"
    return Finding(rule.name, FORGEABLE_ALLOWANCE, reason, Effect.ALLOWS)


def _is_forgeable(rule: Rule) -> bool:
    """Senders, headers and words are the spammer's to choose, and he can prove a domain of his own."""
    names_a_proven_sender = (
        rule.findings == {Name.PROVEN} and rule.sender and all(s.domain for s in rule.sender)
    )
    if rule.client or names_a_proven_sender:
        return False
    return bool(rule.sender or rule.keywords or rule.headers or rule.findings)
