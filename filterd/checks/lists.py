"""The allow and block lists of the recipient, their domain and the site."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

from filterd.checks.check import FORGEABLE_ALLOWANCE, NOTHING, OVERRULING_POINTS, ForRecipient, Mail
from filterd.mail.addresses import Address
from filterd.mail.aliases import Aliases, Person
from filterd.mail.proof import Standing
from filterd.policy.decision import Policy
from filterd.policy.findings import Effect, Finding, Name
from filterd.senders.local_tables import LocalTables
from filterd.store.senders import Table


class Lists:
    def __init__(self, tables: LocalTables, aliases: Aliases) -> None:
        self._tables, self._aliases = tables, aliases
        self._owners = lru_cache(maxsize=16384)(self._owners_of)
        self._senders = lru_cache(maxsize=16384)(self._names_of)

    def __call__(self, mail: Mail, policy: Policy) -> ForRecipient:
        if not self._tables.may_hold(Table.LISTS):
            return NOTHING
        # Only From can be proved, so only From can be allowed. A block also holds for the envelope.
        shown = self._senders(mail.proof.author)
        senders = [*{*shown, *self._senders(mail.author.address), *self._senders(mail.sender.address)}]

        def findings(recipient: Person | None, earlier: Sequence[Finding]) -> list[Finding]:
            owners = self._owners(recipient.address if recipient else None)
            fields = [f"{owner}\t{sender}" for owner in owners for sender in senders]
            kinds = self._tables.get(Table.LISTS, fields)
            if not any(kinds):
                return []
            pairs = product(owners, senders)
            listed = [(kind, *pair) for pair, kind in zip(pairs, kinds, strict=True) if kind]
            return _findings(listed, shown, mail, earlier)

        return findings

    def _owners_of(self, recipient: Address | None) -> tuple[str, ...]:
        """The narrowest first."""
        if not recipient:
            return ("",)
        users = self._aliases.names_of(self._aliases.resolve(recipient))
        return (*map(str, users), *{f"@{user.domain}" for user in users if user.domain}, "")

    def _names_of(self, sender: Address) -> tuple[str, ...]:
        names = {sender, self._aliases.resolve(sender)} if sender.domain else ()
        return (*map(str, names), *(f"@{name.domain}" for name in names))


def _findings(
    listed: list[tuple[bytes, str, str]], shown: Sequence[str], mail: Mail, earlier: Sequence[Finding]
) -> list[Finding]:
    for kind, owner, _ in listed:
        if kind == b"block":
            reason = f"The sender is on {_whose(owner)} block list"
            return [Finding(Name.BLOCKED, OVERRULING_POINTS, reason, Effect.BLOCKS)]
    for _, owner, sender in listed:
        if sender not in shown:
            continue
        reason = f"The sender is on {_whose(owner)} allow list"
        if mail.proof.standing is Standing.PROVEN:
            return [Finding(Name.ALLOWED, -OVERRULING_POINTS, reason, Effect.VOUCHES)]
        if not any(finding.name == Name.PROOF_FAILED for finding in earlier):
            return [Finding(Name.ALLOWED, FORGEABLE_ALLOWANCE, f"{reason}, but is not proven", Effect.ALLOWS)]
    return []


def _whose(owner: str) -> str:
    return "the site's" if not owner else "the domain's" if owner.startswith("@") else "the recipient's"
