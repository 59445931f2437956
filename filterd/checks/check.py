"""What a check is, and what it gets to look at."""

from collections.abc import Callable, Sequence
from functools import cached_property

from filterd.bayes import Judgement
from filterd.config import Config
from filterd.mail import addresses, reports
from filterd.mail.aliases import Person
from filterd.mail.envelope import Envelope
from filterd.mail.headers import Head
from filterd.mail.identity import identity
from filterd.mail.proof import Proof, Standing, author_of, prove
from filterd.policy.decision import Policy
from filterd.policy.findings import Finding
from filterd.policy.keywords import Wording
from filterd.tokens import Reading

OVERRULING_POINTS = 100.0
FORGEABLE_ALLOWANCE = -5.0  # What it is worth to be allowed, when anyone could pass for the one who is.


class Mail:
    """One message and its envelope. Whatever costs a reading is done once, for all recipients."""

    def __init__(self, raw: bytes, envelope: Envelope, config: Config) -> None:
        self.raw, self.envelope, self._config = raw, envelope, config
        self._aliases = aliases = config.aliases
        self.recipients = [aliases.recipient(text) for text in dict.fromkeys(envelope.recipients) if text]
        self.reading: Reading | None = None  # None if the parser failed
        self.judgements: dict[str, Judgement] = {}  # by recipient's name; empty if there is no model
        self.tokenize_seconds = self.score_seconds = 0.0

    @cached_property
    def head(self) -> Head:
        return Head(self.raw)

    @cached_property
    def identity(self) -> str:
        return identity(self.head)

    @cached_property
    def sender(self) -> Person:
        return self._aliases.sender(self.envelope.sender)

    @cached_property
    def written_author(self) -> str:
        """The address in From."""
        return author_of(self.head.first.get(b"from", b""))

    @cached_property
    def author(self) -> Person:
        return self._aliases.sender(self.written_author)

    @cached_property
    def proof(self) -> Proof:
        if not self._config.authserv_ids:
            return Proof(Standing.UNKNOWN, addresses.parse(self.written_author))
        return prove(self.head, self._config.authserv_ids)

    @cached_property
    def references(self) -> list[str]:
        """The Message-IDs that it answers, the nearest last."""
        return reports.references(self.raw)

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.raw)

    def judgement(self, recipient: Person | None) -> Judgement | None:
        return self.judgements.get(recipient.name if recipient else "")


# A check is called once for a message. What it returns is called for each recipient, or with None if the
# message has none, and with the findings of the checks before it. Neither may wait: they run on the event loop.
ForRecipient = Callable[[Person | None, Sequence[Finding]], Sequence[Finding]]
Check = Callable[[Mail, Policy], ForRecipient]


def for_everyone(*findings: Finding) -> ForRecipient:
    return lambda recipient, earlier: findings


NOTHING = for_everyone()
