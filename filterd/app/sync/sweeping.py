"""Take a campaign back: move its unread copies from the inboxes to Junk, and undo that."""

import time

import numpy as np

from filterd.app.checked import Checked
from filterd.app.filtering import Filtering
from filterd.app.outcomes import Fate, record_of
from filterd.app.parts import Parts
from filterd.app.sync.visit import Visit
from filterd.app.user_history import filterd_id
from filterd.learning.campaigns import Reports
from filterd.learning.samples import as_taught
from filterd.mail import stamp
from filterd.mail.envelope import Envelope
from filterd.mail.folder_roles import Role
from filterd.mail.identity import identity
from filterd.mailboxes.ledger import DAY, Status
from filterd.mailboxes.mailbox import Folder, MailboxError, State
from filterd.mailboxes.survey import Copy
from filterd.policy.decision import Action
from filterd.store import history, mailbox_notes
from filterd.store.lesson import Source
from filterd.store.mailbox_notes import Sweep
from filterd.telemetry import log

SWEEP_SECONDS = 2 * DAY
LISTENER, SWEPT, RETURNED = "sync", "sweep", "unsweep"  # as the history has them


class Sweeping:
    def __init__(self, parts: Parts, filtering: Filtering) -> None:
        self._parts, self._filtering = parts, filtering

    def candidates(self, visit: Visit) -> list[Copy]:
        return visit.survey.unread(SWEEP_SECONDS)

    def spam_reports(self) -> Reports:
        self._parts.local.catch_up()
        spam = self._parts.local.model.settings.spam_classes
        return self._parts.local.recent.read([Source.ADMINISTRATOR, Source.TRAP, Source.USER], spam)

    def own_up(self, visit: Visit) -> None:
        """Take our own moves out of those that the survey found. The ledger lacks them after a kill or a reset."""
        survey = visit.survey
        sweeps = mailbox_notes.sweeps(self._parts.db, visit.name) if survey.moves else {}
        for move in [move for move in survey.moves if move.copy.row.delivery in sweeps]:
            status = move.origin.status if move.origin else Status.OPEN
            if move.label == "spam" and status == Status.OPEN:
                survey.accept(move, Status.SWEPT)
            elif move.label == "ham" and status == Status.SWEPT and sweeps[move.copy.row.delivery].is_undone:
                survey.accept(move)
            else:
                continue
            survey.moves.remove(move)

    def sweep(self, visit: Visit, reports: Reports) -> None:
        earlier = mailbox_notes.sweeps(self._parts.db, visit.name)
        junk = next((folder for folder in visit.survey.folders if folder.role is Role.JUNK), None)
        for copy in self.candidates(visit):
            before = earlier.get(copy.row.delivery)
            # We moved it once and it is back, unless we were killed before the move.
            if before and (before.is_undone or before.key != copy.row.key):
                continue
            if not (raw := visit.read(copy)) or not (checked := self._turned(visit, raw, reports)):
                continue
            if visit.run.is_dry:
                visit.run.counts["swept"] += 1
                continue
            junk = junk or visit.mailbox.make_junk()
            record_id = before.record_id if before else checked.id
            sweep = Sweep(
                copy.row.delivery, copy.row.key, visit.run.id, time.time(), copy.folder.name, record_id
            )
            mailbox_notes.add_sweeps(self._parts.db, visit.name, [sweep])
            record = record_of(self._parts, checked, Fate(LISTENER))._replace(id=record_id, action=SWEPT)
            if self._move(visit, copy, raw, junk, record):
                visit.run.counts["swept"] += 1

    def _turned(self, visit: Visit, raw: bytes, reports: Reports) -> Checked | None:
        """Its verdict today, if that is spam and more than one stranger's word stands behind it."""
        if delivered := history.get(self._parts.db, filterd_id(raw) or ""):
            envelope = Envelope(delivered.sender, [visit.name], delivered.client, queue_id=delivered.queue_id)
        else:
            envelope = Envelope(
                stamp.field(raw, "Return-Path").decode(errors="replace").strip("<>"), [visit.name]
            )
        mail = self._filtering.mail(self._filtering.as_received(raw), envelope)
        self._filtering.load_personal(self._filtering.lacking_personal(mail))
        [[checked]] = self._filtering.copies([mail])
        if checked.action is Action.PASS or not mail.reading:
            return None
        alike = reports.like(mail.reading.features)
        users = {report.reporter for report in alike}
        is_vouched = any(report.source is not Source.USER for report in alike)
        return checked if is_vouched or len(users) > 1 or str(visit.user) in users else None

    def undo(self, visit: Visit, sweep_id: str) -> None:
        db, folders = self._parts.db, visit.survey.folders
        sweeps = mailbox_notes.sweeps(db, visit.name)
        for copy in visit.survey.swept():
            sweep = sweeps.get(copy.row.delivery)
            if (
                not sweep
                or sweep.batch != sweep_id
                or copy.state is State.DELETED
                or not (raw := visit.read(copy))
            ):
                continue
            if visit.run.is_dry:
                visit.run.counts["returned"] += 1
                continue
            if not (inbox := next((folder for folder in folders if folder.name == sweep.folder), None)):
                raise MailboxError(f"the folder {sweep.folder!r} is gone")
            mailbox_notes.add_sweeps(db, visit.name, [sweep._replace(is_undone=True)])
            record = history.get(db, sweep.record_id)
            record = record and record._replace(id=history.new_ids(1)[0], action=RETURNED)
            if self._move(visit, copy, raw, inbox, record):
                visit.run.counts["returned"] += 1

    def _move(
        self, visit: Visit, copy: Copy, raw: bytes, target: Folder, record: history.Record | None
    ) -> bool:
        """The record comes first, so that no kill can leave a move that the history does not show."""
        db, config, is_sweep = self._parts.db, self._parts.config, target.role is Role.JUNK
        taught_as = identity(as_taught(raw, config.subject_tag))
        mailbox_notes.set_marks(
            db, [mailbox_notes.own_move(str(visit.user), taught_as, "spam" if is_sweep else "ham")]
        )
        if record and config.history and not history.get(db, record.id):
            history.add(db, [(record, np.zeros(0, np.uint32))], config.history_size)
        try:
            is_moved = visit.mailbox.move(copy.folder, copy.key, target)
        except MailboxError as error:
            is_moved = False
            visit.run.fail(visit.name, error)
        if record and config.history and not is_moved:
            history.rewrite(db, [record._replace(users=[])])
        if is_moved:
            visit.survey.ledger.note_own_move(
                copy.row, target, Status.SWEPT if is_sweep else Status.CLOSED, time.time()
            )
            visit.save()
            log.event(
                SWEPT if is_sweep else RETURNED,
                id=record.id if record else None,
                to=visit.name,
                sync=visit.run.id,
            )
        return is_moved
