"""Who is writing: someone proven, someone whom the recipient knows, or someone who pretends to be."""

import time
from collections.abc import Sequence

from filterd.checks.check import FORGEABLE_ALLOWANCE, NOTHING, ForRecipient, Mail
from filterd.learning.local_model import LocalModel
from filterd.mail import domains, lookalike_domains
from filterd.mail.aliases import Person
from filterd.mail.proof import Standing
from filterd.policy.decision import Policy
from filterd.policy.findings import Effect, Finding, Name
from filterd.senders.correspondents import Correspondents, day_of
from filterd.senders.local_tables import LocalTables
from filterd.store.senders import Table
from filterd.tokens.fields import FIELD_SHIFT, Field

KNOWN_POINTS = -10.0  # The most that a reply, or a correspondent's mail, can score.
LOOKALIKE_POINTS = 3.0  # Honest names are alike too, so by itself this junks nothing.
IMITATION_POINTS = 5.0  # Of a wanted sender, whose words the model has learned as ham.
MOST_REFERENCES = 3  # The rest of a thread is others' mail, or older.
REPORTED_POINTS = 2.0  # From here, the recipient's own lessons say that they do not want such mail.


class Senders:
    def __init__(self, local: LocalModel, tables: LocalTables, has_correspondents: bool) -> None:
        self._local, self._tables, self._has_correspondents = local, tables, has_correspondents

    def __call__(self, mail: Mail, policy: Policy) -> ForRecipient:
        if not mail.proof.author.domain:
            return NOTHING

        may_be_known = self._has_correspondents and self._tables.may_hold(Table.CORRESPONDENTS)
        is_stranger = mail.proof.standing is Standing.UNKNOWN and not self._local.reputation
        names_shown = lookalike_domains.names_shown(mail.proof.author.domain)

        def findings(recipient: Person | None, earlier: Sequence[Finding]) -> list[Finding]:
            known = self._correspondents(recipient) if may_be_known else None
            # With no proof and no record, all that a sender can be is a look-alike of the recipient's domain.
            if is_stranger and not known and _own_skeleton(recipient) not in names_shown:
                return []
            with self._local.lock:
                return self._findings(mail, recipient, known)

        return findings

    def _findings(self, mail: Mail, recipient: Person | None, known: Correspondents | None) -> list[Finding]:
        proof, reputation, user = mail.proof, self._local.reputation, recipient.name if recipient else ""
        has_record = bool(reputation) and reputation.is_wanted(domains.party(proof.author))
        if proof.standing is Standing.FAILED:
            reason = f"Its sender failed {proof.by or 'the proof'}, so it gets no credit for that name"
            return [Finding(Name.PROOF_FAILED, self._credit(mail, recipient, has_record), reason)]

        is_proven = proof.standing is Standing.PROVEN
        found = [Finding(Name.PROVEN, 0.0, f"{proof.by} proves its sender")] if is_proven else []
        if known and recipient and (finding := self._acquaintance(mail, recipient, known)):
            return [*found, finding]
        if is_proven or not reputation.is_trusted(proof.party, user):
            # Only proven mail earns a record. So a sender who has one proves their mail, and this is not theirs.
            if has_record and proof.standing is Standing.UNPROVEN:
                reason = "Its sender is not proven, so it gets no credit for that name"
                return [Finding(Name.PROOF_FAILED, self._credit(mail, recipient, is_copy=True), reason)]
            if not has_record and (finding := self._lookalike(mail, recipient, known)):
                return [*found, finding]
        if is_proven and (points := reputation.points(proof.party, user)):
            fate, effect = ("reported as spam", Effect.ADDS) if points > 0 else ("wanted", Effect.ALLOWS)
            found.append(
                Finding(Name.REPUTATION, points, f"Other mail from this proven sender was {fate}", effect)
            )
        return found

    def _acquaintance(self, mail: Mail, recipient: Person, known: Correspondents) -> Finding | None:
        """What the recipient has reported counts for more than whom they have written to."""
        proof, judgement = mail.proof, mail.judgement(recipient)
        if judgement and judgement.score - judgement.shared > REPORTED_POINTS:
            return None
        is_proven = proof.standing is Standing.PROVEN
        if any(known.has_sent(answered, proof.author) for answered in mail.references[-MOST_REFERENCES:]):
            name, reason = Name.REPLY, "It answers a message that the recipient sent to this sender"
        elif is_proven and known.has_written_to(proof.author):
            name, reason = Name.CORRESPONDENT, "The recipient has written to this proven sender"
        else:
            return None
        # Whoever has seen a Message-ID can guess at a colleague of the one whom it went to, or of its writer.
        is_sure = is_proven or (
            known.has_written_to(proof.author)
            and not domains.are_aligned(proof.author.domain, recipient.address.domain)
        )
        if is_sure and not self._local.reputation.is_reported_by(proof.party, recipient.name):
            return Finding(name, KNOWN_POINTS, reason, Effect.VOUCHES)
        return Finding(name, FORGEABLE_ALLOWANCE, reason, Effect.ALLOWS)

    def _correspondents(self, recipient: Person | None) -> Correspondents | None:
        if not recipient:
            return None
        [data] = self._tables.get(Table.CORRESPONDENTS, [name := recipient.name])
        return Correspondents(name, data, day_of(time.time())) if data else None

    def _lookalike(
        self, mail: Mail, recipient: Person | None, known: Correspondents | None
    ) -> Finding | None:
        """From's domain looks like the recipient's own, a correspondent's or a wanted sender's, and is not."""
        domain = mail.proof.author.domain
        own, user = (domains.registered(recipient.address.domain), recipient.name) if recipient else ("", "")
        if domains.registered(domain) == own:
            return None
        for name in lookalike_domains.names_shown(domain):
            has_twin = self._local.reputation.has_twin(name, user)
            if has_twin or name == _own_skeleton(recipient) or (known and known.knows_skeleton(name)):
                if domains.is_open(domain) or (known and known.knows_domain(domains.registered(domain))):
                    return None
                points = IMITATION_POINTS if has_twin else LOOKALIKE_POINTS
                points += self._credit(mail, recipient, is_copy=has_twin)
                return Finding(Name.LOOKALIKE, points, "Its sender's domain imitates one that is known here")
        return None

    def _credit(self, mail: Mail, recipient: Person | None, is_copy: bool) -> float:
        """The points that the model took off for the sender's name.

        A copy has the wanted sender's text too, so then all that the recipient's own lessons took off comes back.
        """
        if not (judgement := mail.judgement(recipient)) or not mail.reading:
            return 0.0
        features = mail.reading.features
        nameless = features[features >> FIELD_SHIFT != Field.SENDER]
        own = None if is_copy or not recipient else self._local.personal.get(recipient.name)
        score = self._local.model.score(nameless, own)
        return max(0.0, (max(score, judgement.shared) if is_copy else score) - judgement.score)


def _own_skeleton(recipient: Person | None) -> str:
    return lookalike_domains.skeleton(domains.registered(recipient.address.domain)) if recipient else ""
