"""Who is writing: someone proven, someone whom the recipient knows, or someone who pretends to be."""

import time
from collections.abc import Sequence

from filterd.checks.check import NOTHING, ForRecipient, Mail
from filterd.learning.local_model import LocalModel
from filterd.mail import domains
from filterd.mail.aliases import Person
from filterd.mail.proof import Standing
from filterd.policy.decision import Policy
from filterd.policy.findings import Effect, Finding, Name
from filterd.senders.correspondents import Correspondents, day_of
from filterd.senders.local_tables import LocalTables
from filterd.store.senders import Table
from filterd.tokens.fields import FIELD_SHIFT, Field

KNOWN_POINTS = -10.0  # The most that a reply, or a correspondent's mail, can score.
LOOKALIKE_POINTS = 5.0
MOST_REFERENCES = 3  # The rest of a thread is others' mail, or older.
REPORTED_POINTS = 2.0  # From here, the recipient's own lessons say that they do not want such mail.


class Senders:
    def __init__(self, local: LocalModel, tables: LocalTables, has_correspondents: bool) -> None:
        self._local, self._tables, self._has_correspondents = local, tables, has_correspondents

    def __call__(self, mail: Mail, policy: Policy) -> ForRecipient:
        if not mail.proof.author.domain:
            return NOTHING

        def findings(recipient: Person | None, earlier: Sequence[Finding]) -> list[Finding]:
            known = self._correspondents(recipient)
            with self._local.lock:
                return self._findings(mail, recipient, known)

        return findings

    def _findings(self, mail: Mail, recipient: Person | None, known: Correspondents | None) -> list[Finding]:
        proof, reputation = mail.proof, self._local.reputation
        # Only proven mail earns a record. So a sender who has one proves their mail, and this is not theirs.
        has_record = bool(reputation) and reputation.is_wanted(domains.party(proof.author))
        if proof.standing is Standing.FAILED or (proof.standing is Standing.UNPROVEN and has_record):
            how = f"failed {proof.by}" if proof.by else "is not proven"
            reason = f"Its sender {how}, so it gets no credit for that name"
            return [Finding(Name.PROOF_FAILED, self._credit(mail, recipient, has_record), reason)]

        found = []
        if proof.standing is Standing.PROVEN:
            found.append(Finding(Name.PROVEN, 0.0, f"{proof.by} proves its sender"))
        if not has_record and self._imitates(proof.author.domain, recipient, known):
            points = LOOKALIKE_POINTS + self._credit(mail, recipient, is_imitation=True)
            return [
                *found,
                Finding(Name.LOOKALIKE, points, "Its sender's domain imitates one that is known here"),
            ]
        user = recipient.name if recipient else ""
        if known and (finding := self._acquaintance(mail, recipient, known)):
            found.append(finding)
        elif proof.party and (points := reputation.points(proof.party, user)):
            reason = (
                f"Other mail from this proven sender was {'reported as spam' if points > 0 else 'wanted'}"
            )
            found.append(
                Finding(Name.REPUTATION, points, reason, Effect.ADDS if points > 0 else Effect.ALLOWS)
            )
        return found

    def _acquaintance(self, mail: Mail, recipient: Person | None, known: Correspondents) -> Finding | None:
        """What the recipient has reported counts for more than whom they have written to."""
        proof, judgement = mail.proof, mail.judgement(recipient)
        if not recipient or (judgement and judgement.score - judgement.shared > REPORTED_POINTS):
            return None
        if any(known.has_sent(answered, proof.author) for answered in mail.references[-MOST_REFERENCES:]):
            reason = "It answers a message that the recipient sent to this sender"
            return Finding(Name.REPLY, KNOWN_POINTS, reason, Effect.VOUCHES)
        is_unwanted = not proof.party or self._local.reputation.is_reported_by(proof.party, recipient.name)
        if not is_unwanted and known.has_written_to(proof.author):
            reason = "The recipient has written to this proven sender"
            return Finding(Name.CORRESPONDENT, KNOWN_POINTS, reason, Effect.VOUCHES)
        return None

    def _correspondents(self, recipient: Person | None) -> Correspondents | None:
        if not recipient or not self._has_correspondents:
            return None
        [data] = self._tables.get(Table.CORRESPONDENTS, [name := recipient.name])
        return Correspondents(name, data, day_of(time.time())) if data else None

    def _imitates(self, domain: str, recipient: Person | None, known: Correspondents | None) -> bool:
        """Whether it looks like the recipient's own domain, a correspondent's or a wanted sender's, and is not."""
        registered, reputation = domains.registered(domain), self._local.reputation
        own, user = (domains.registered(recipient.address.domain), recipient.name) if recipient else ("", "")
        if registered == own or (known and known.knows_domain(registered)):
            return False
        for name in domains.names_shown(domain):
            if (
                name == domains.skeleton(own)
                or reputation.has_twin(name, user)
                or (known and known.knows_skeleton(name))
            ):
                return not domains.is_open(domain)
        return False

    def _credit(self, mail: Mail, recipient: Person | None, is_imitation: bool) -> float:
        """The points that the model took off for the sender's name.

        An imitation copies the text too, so then all that the recipient's own lessons took off comes back.
        """
        if not (judgement := mail.judgement(recipient)) or not mail.reading:
            return 0.0
        features = mail.reading.features
        nameless = features[features >> FIELD_SHIFT != Field.SENDER]
        own = None if is_imitation or not recipient else self._local.personal.get(recipient.name)
        score = self._local.model.score(nameless, own)
        return max(0.0, (max(score, judgement.shared) if is_imitation else score) - judgement.score)
