"""Learn and forget single messages: from a report, a move between folders, the API, or sent mail."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

from filterd.app import moves, reported_messages
from filterd.app.access.actors import Actor, NotAllowed
from filterd.app.history import History
from filterd.app.parts import Parts
from filterd.app.reported_messages import Reported
from filterd.app.user_history import Received, stamped_verdict
from filterd.config import FORGET
from filterd.errors import InputError, TemporaryError
from filterd.learning.samples import Sample, as_taught
from filterd.learning.teaching_rules import Reporter, Result
from filterd.mail import reports
from filterd.mail.identity import identity
from filterd.policy.decision import Verdict
from filterd.store import lessons, mailbox_notes
from filterd.store.lesson import Source
from filterd.telemetry import metrics

ECHO_SECONDS = 3600  # A script that could not reach us tries again.
MOST_LOOKED_UP = 20  # Of one report's messages that bear no stamp.


class Teaching:
    """With `for_user`, the lesson is that user's or that `@domain`'s. Each is stored when its call returns."""

    def __init__(self, parts: Parts, history: History) -> None:
        self._parts, self._history = parts, history

    def learn(self, actor: Actor, raw: bytes, label: str, for_user: str | None = None) -> Result:
        """The message itself. The label may be "forget"."""
        reporter = self._parts.rights.reporter(actor, for_user)
        sample = self._sample(raw)
        if self._is_own_move(sample, label, reporter):
            return Result.UNCHANGED
        return self._teach([Reported(sample, raw)], label, reporter)[0]

    def correct(self, actor: Actor, record_id: str, label: str, for_user: str) -> Result:
        """The message of a record in the history, as one of its recipients' word."""
        reporter, record = self._parts.rights.reporter(actor, for_user), self._history.get(actor, record_id)
        user = self._parts.aliases.user(reporter.name)
        if user.is_domain or not self._history.among(user, record.users):
            raise NotAllowed(f"{user} did not receive that message")
        if not (found := reported_messages.recorded(self._parts.db, record)):
            raise InputError("the history no longer has enough of that message to learn from")
        return self._teach([found], label, reporter)[0]

    def forget(self, actor: Actor, raws: Iterable[bytes], for_user: str | None = None) -> list[Result]:
        """A user's or a domain's lessons on these messages go. For the administrator, everyone's do."""
        parts, results = self._parts, []
        reporter = parts.rights.reporter(actor, for_user)
        identities = (identity(as_taught(raw, parts.policy.subject_tag)) for raw in raws)
        while page := list(islice(identities, lessons.PAGE)):
            results += parts.teacher.forget(page, reporter)
        return results

    def report(self, actor: Actor, raw: bytes, label: str) -> list[Result]:
        """What a feedback message is about. What reaches a trap is itself the spam."""
        reporter = self._parts.rights.reporter(actor)
        if reporter.source is Source.TRAP:
            # A refusal would bounce to a forged sender, and give the trap away.
            if reports.is_automatic(raw) or not raw.strip():
                return [Result.UNCHANGED]
            return [self.learn(actor, raw, label)]
        found, stated = reported_messages.reported(
            self._parts.db, raw, self._received(reporter), self._sample
        )
        return self._teach(found, stated if stated and label != FORGET else label, reporter)

    def move(self, actor: Actor, raw: bytes, move: moves.Move, for_user: str | None = None) -> list[Result]:
        """What a move between folders says of the message. Empty if it says nothing."""
        reporter = self._parts.rights.reporter(actor, for_user)
        if not move.label:
            return []
        found = moves.moved(self._parts.db, raw, reporter.name, self._received(reporter), move, self._sample)
        if not found or self._is_own_move(found.sample, move.label, reporter):
            return []
        return self._teach([found], move.label, reporter)

    def sent(self, actor: Actor, raw: bytes) -> list[Result]:
        """A user's outgoing mail, as ham. Empty if it is not learned."""
        local, sample = self._parts.local, self._sample(raw)
        with local.lock:
            # A stolen login sends spam too, and without a model there is no telling.
            if not local.model.trained or local.model.score(sample.features) > 0:
                return []
        reporter = self._parts.rights.reporter(actor)._replace(source=Source.OUTGOING)
        return self._teach([Reported(sample)], "ham", reporter)

    def _is_own_move(self, sample: Sample, label: str, reporter: Reporter) -> bool:
        """When a sweep moves mail over IMAP, the server's Sieve script reports that as the user's doing."""
        if reporter.source is not Source.USER:
            return False
        mark = mailbox_notes.own_move(reporter.name, sample.identity, label)
        return mailbox_notes.marked_at(self._parts.db, [mark])[0] > time.time() - ECHO_SECONDS

    def _sample(self, raw: bytes) -> Sample:
        if not raw or raw.isspace():
            raise InputError("the message is empty")
        return self._parts.sampler().samples([raw])[0]

    def _received(self, reporter: Reporter) -> Received:
        return Received(self._parts.db, self._history, self._parts.aliases.user(reporter.name))

    def _teach(self, found: Sequence[Reported], label: str, reporter: Reporter) -> list[Result]:
        teacher = self._parts.teacher
        if label == FORGET:
            return teacher.forget([one.sample.identity for one in found], reporter)
        results = teacher.learn([(label, one.sample) for one in found], reporter)
        if reporter.source is Source.USER:
            new = [one for one, result in zip(found, results, strict=True) if result is not Result.UNCHANGED]
            with suppress(TemporaryError):  # The lessons are stored, and that is the answer.
                self._count_mistakes(new, label, self._received(reporter))
        return results

    def _count_mistakes(self, found: Sequence[Reported], label: str, received: Received) -> None:
        """Against the verdict that the user was given. A new score would hide what has since been learned."""
        is_spam = label in self._parts.local.model.settings.spam_classes
        for number, one in enumerate(found):
            record = one.record or received.by_stamp(one.raw)
            verdict = record.verdict if record else stamped_verdict(one.raw)
            if not verdict and number < MOST_LOOKED_UP:
                self._parts.recorder.flush()
                record = received.with_identity(one.sample.identity)
                verdict = record.verdict if record else None
            if verdict and (verdict == Verdict.SPAM) != is_spam:
                metrics.corrections.inc("false_negative" if is_spam else "false_positive")
