"""Learn from the users' mailboxes: from their moves, and from the mail that they leave where it is."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from filterd.app import reported_messages
from filterd.app.access.actors import ADMINISTRATOR, Actor
from filterd.app.correspondence import Correspondence, Sent
from filterd.app.held import digest_letter
from filterd.app.history import History
from filterd.app.parts import Parts
from filterd.app.sync.sweeping import Sweeping
from filterd.app.sync.visit import Pass, Visit
from filterd.app.user_history import Received
from filterd.errors import InputError
from filterd.learning.evidence import Evidence
from filterd.learning.samples import Sample
from filterd.learning.teaching_rules import Reporter, Result
from filterd.mail import addresses, stamp
from filterd.mail.folder_roles import Role
from filterd.mailboxes import finding, sorted_mail
from filterd.mailboxes.ledger import Status
from filterd.mailboxes.mailbox import Account, MailboxError, State
from filterd.mailboxes.survey import Copy, Move, is_tagged
from filterd.policy import given_verdicts
from filterd.policy.decision import Verdict
from filterd.store import lessons, mailbox_notes
from filterd.store.lesson import Source
from filterd.store.mailbox_notes import LastPass

# Lessons of each side that the mailboxes may add in a month: this many between them, but each of them
# at least that many times `user_quota`. So the only user of a site is held back by nothing.
SITE_QUOTA, LEAST_QUOTAS = 5000, 4
SENT_AT_ONCE = 20  # They are held whole, and may be large.

T = TypeVar("T")
Progress = Callable[[Sequence[Account]], Iterable[Account]]


class Sync:
    def __init__(
        self, parts: Parts, history: History, sweeping: Sweeping, correspondence: Correspondence
    ) -> None:
        self._correspondence = correspondence
        self._parts, self._history, self._sweeping = parts, history, sweeping

    def run(self, actor: Actor, run: Pass, sweep: bool, progress: Progress) -> None:
        """One pass over every mailbox. `run` says what came of it, even if it is cut short."""
        parts, started = self._parts, time.time()
        accounts = self._start(actor, run)
        known = (
            0 if len(accounts) > 1 else len(mailbox_notes.users(parts.db))
        )  # There may be a run for each login.
        quota = max(LEAST_QUOTAS * parts.config.user_quota, SITE_QUOTA // max(len(accounts), known))
        again = []

        def learn_reports(account: Account, visit: Visit) -> None:
            run.messages += visit.survey.messages
            if run.is_paused:
                return  # The ledger notes where new mail lies, and the moves wait.
            with suppress(lessons.TooManyReports):  # The rest are found again by a later pass.
                for page in _pages(visit.survey.moves, min(lessons.PAGE, parts.config.reports_per_hour)):
                    self._learn_moves(visit, page)
            if visit.survey.settled() or (sweep and self._sweeping.candidates(visit)):
                again.append(account)

        def follow_up(_: Account, visit: Visit) -> None:
            self._learn_settled(visit, quota)
            if reports:
                self._sweeping.sweep(visit, reports)

        # All reports come first: the last user's may be the one that exposes a campaign in the first's inbox.
        self._visit(progress(accounts), run, learn_reports)
        reports = self._sweeping.spam_reports() if sweep else None
        self._visit(progress(again), run, follow_up)
        if not run.is_dry:
            mailbox_notes.drop_stale(parts.db, but=(account.user for account in accounts))
            totals = Counter(mailbox_notes.last_pass(parts.db).totals) + run.counts
            last = LastPass(time.time(), time.time() - started, run.mailboxes, len(run.unreadable), totals)
            mailbox_notes.put_last_pass(parts.db, last)

    def undo_sweep(self, actor: Actor, run: Pass, sweep_id: str) -> None:
        """Move back what that pass swept and is still in Junk."""
        accounts = [
            account
            for account in self._start(actor, run)
            if any(
                one.batch == sweep_id for one in mailbox_notes.sweeps(self._parts.db, account.user).values()
            )
        ]
        if not accounts:
            raise InputError(f"no pass with the ID {sweep_id!r} has swept any of these mailboxes")
        self._visit(accounts, run, lambda _, visit: self._sweeping.undo(visit, sweep_id))

    def sorted_mail(
        self, actor: Actor, run: Pass, since: float, progress: Progress
    ) -> Iterator[tuple[str, bytes]]:
        """Labels and messages for a first training."""
        self._parts.rights.require_administrator(actor)
        accounts = finding.accounts(self._parts.config)
        run.mailboxes = len(accounts)
        return (one for account in progress(accounts) for one in self._sorted_mail(account, run, since))

    def _sorted_mail(self, account: Account, run: Pass, since: float) -> Iterator[tuple[str, bytes]]:
        largest = self._parts.config.max_message_size
        try:
            with account.open() as mailbox:
                found = sorted_mail.labelled(
                    mailbox, since, largest, lambda cause: run.fail(account.user, cause)
                )
                for label, folder, key in found:
                    try:
                        raw = mailbox.read(folder, key)
                    except MailboxError as error:
                        run.fail(account.user, error)
                        continue
                    # Tagged mail outside Junk may never have been in it.
                    if raw and not raw.isspace() and (label == "spam" or not is_tagged(raw)):
                        yield label, raw
        except MailboxError as error:
            run.fail(account.user, error)

    def _start(self, actor: Actor, run: Pass) -> list[Account]:
        self._parts.rights.require_administrator(actor)
        accounts = finding.accounts(self._parts.config)
        self._parts.local.catch_up()
        run.mailboxes, run.is_paused = len(accounts), self._parts.local.paused
        return accounts

    def _visit(self, accounts: Iterable[Account], run: Pass, work: Callable[[Account, Visit], None]) -> None:
        for account in accounts:
            try:
                if not account.user.isprintable():
                    raise MailboxError("that is no name for a user")
                with account.open() as mailbox:
                    visit = Visit(self._parts, run, account.user, mailbox)
                    self._sweeping.own_up(visit)
                    work(account, visit)
                    self._note_sent(visit)
                    visit.save()
            except (MailboxError, InputError) as error:
                run.fail(account.user, error)

    def _note_sent(self, visit: Visit) -> None:
        """Each message that is new in a Sent folder passes here: once, or again after a kill."""
        if visit.run.is_dry or not self._parts.config.correspondents:
            return
        since = max(visit.since, self._correspondence.since)
        dated = [(copy, copy.outline.arrived) for copy in visit.survey.newly_sent if copy.outline]
        for page in _pages([(copy, arrived) for copy, arrived in dated if arrived > since], SENT_AT_ONCE):
            sent = [Sent(raw, None, arrived) for copy, arrived in page if (raw := visit.read(copy))]
            self._correspondence.note(ADMINISTRATOR, visit.name, sent)

    def _learn_settled(self, visit: Visit, quota: int) -> None:
        settled = visit.survey.settled()
        in_junk = [copy for copy in settled if copy.folder.role is Role.JUNK][-quota:]
        elsewhere = [copy for copy in settled if copy.folder.role is not Role.JUNK][-quota:]
        newest = set(map(id, in_junk + elsewhere))
        for copy in settled:
            if id(copy) not in newest:
                copy.row.status = Status.CLOSED
        for copies in _pages([copy for copy in settled if id(copy) in newest], lessons.PAGE):
            self._learn_evidence(visit, copies, quota)
        if self._parts.writer.head.fields:
            self._parts.writer.fold_if_due(self._parts.writer.head, bulk=True)

    def _learn_moves(self, visit: Visit, moves: list[Move]) -> None:
        parts, user = self._parts, str(visit.user)
        found = [(move, self._reported(visit, raw)) for move in moves if (raw := visit.read(move.copy))]
        marks = [mailbox_notes.undone(user, sample.identity, move.label) for move, sample in found]
        undone_at = mailbox_notes.marked_at(parts.db, marks)
        taught = [
            (move.label, sample)
            for (move, sample), at in zip(found, undone_at, strict=True)
            if at <= visit.stored.time
        ]
        if visit.run.is_dry:
            said = lessons.get(parts.db, [sample.identity + user for _, sample in taught]).values()
            known = {(one.now.label, one.identity) for one in said if one.now.source is Source.USER}
            are_new = [(label, sample.identity) not in known for label, sample in taught]
        else:
            results = parts.teacher.learn(taught, Reporter(Source.USER, user), visit.run.id) if taught else []
            are_new = [result is not Result.UNCHANGED for result in results]
        visit.run.counts.update(
            "junked" if label == "spam" else "rescued"
            for (label, _), is_new in zip(taught, are_new, strict=True)
            if is_new
        )
        # One that was renamed while we looked, as when it is marked as read, is found again by the next pass.
        for move, _ in found:
            visit.survey.accept(move)

    def _reported(self, visit: Visit, raw: bytes) -> Sample:
        """Outlook rewrites what it moves, so a Sieve script may have reported it as it is on record."""
        db, sample = self._parts.db, self._sample(raw)
        record = Received(db, self._history, visit.user).by_stamp(raw)
        if (
            record
            and record.identity != sample.identity
            and lessons.get(db, [record.identity + str(visit.user)])
        ):
            return (reported_messages.recorded(db, record) or reported_messages.Reported(sample)).sample
        return sample

    def _learn_evidence(self, visit: Visit, copies: list[Copy], quota: int) -> None:
        parts = self._parts
        found, were_read = [], []
        for copy in copies:
            if (raw := visit.read(copy)) is not None:
                were_read.append(copy)
            if raw and (evidence := self._evidence(copy, raw)):
                found.append((evidence, self._sample(raw)))
        if visit.run.is_dry:
            known = {
                lesson.identity for lesson in lessons.about(parts.db, [one.identity for _, one in found])
            }
            are_new = [
                one.identity not in known
                and bool(evidence.weights(parts.local.model, evidence.features(one.features)))
                for evidence, one in found
            ]
        else:
            results = (
                parts.teacher.learn_evidence(found, str(visit.user), visit.run.id, quota) if found else []
            )
            are_new = [result is Result.LEARNED for result in results]
        visit.run.counts.update(
            "left_in_junk" if evidence.label == "spam" else evidence.name.lower()
            for (evidence, _), is_new in zip(found, are_new, strict=True)
            if is_new
        )
        for copy in were_read:
            copy.row.status = Status.CLOSED

    def _evidence(self, copy: Copy, raw: bytes) -> Evidence | None:
        if copy.folder.role is Role.JUNK:
            is_ours = given_verdicts.stamped_verdict(raw) is Verdict.SPAM
            return Evidence.LEFT_IN_JUNK if is_ours else Evidence.FOUND_IN_JUNK
        if copy.folder.role is Role.SENT:
            to = addresses.parse(addresses.mailbox(stamp.field(raw, "To").decode(errors="replace")))
            passes_mail_on = to.local in self._parts.config.report_addresses or b"message/rfc822" in raw
            return None if passes_mail_on else Evidence.SENT
        if digest_letter.is_digest(raw):
            return None  # It quotes the subjects and senders of spam.
        return Evidence.ANSWERED if copy.state is State.ANSWERED else Evidence.KEPT

    def _sample(self, raw: bytes) -> Sample:
        return self._parts.sampler().samples([raw])[0]


def _pages(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[at : at + size]) for at in range(0, len(items), size))
