"""Hold a mailbox against its ledger: what has its user moved, and what has settled?

Servers give a moved message a new key, so a move is the arrival of a message that was last seen elsewhere.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from filterd.mail import stamp
from filterd.mail.folder_roles import Role, taught_by_move
from filterd.mailboxes.ledger import DAY, GONE, UNREAD, Ledger, Row, Status, day_of, hash_of, key_of
from filterd.mailboxes.mailbox import Folder, Mailbox, MailboxError, Outline, State
from filterd.policy import given_verdicts
from filterd.policy.decision import Verdict

SETTLE_SECONDS = DAY  # Until then, its user may not have had a chance to deal with a message.
RECENT_DAYS = 90  # Older mail teaches only by being moved.

_IGNORED = Role.TRASH, Role.DRAFTS


@dataclass(slots=True)
class Copy:
    folder: Folder
    key: str
    state: State
    row: Row
    outline: Outline | None = None


class Move(NamedTuple):
    """Its row is not in the ledger. Until the caller adds it, every pass finds the move again."""

    label: str
    copy: Copy
    origin: Row | None  # None if it was moved before any pass saw it


class _Arrival(NamedTuple):
    copy: Copy
    is_tagged: bool | None  # None if it bears no verdict of ours


class Survey:
    """Making one brings the ledger up to date, apart from `moves`."""

    def __init__(
        self,
        mailbox: Mailbox,
        ledger: Ledger,
        now: float,
        *,
        is_first: bool,
        since: float,
    ) -> None:
        """What arrived before `since` teaches only by later moves."""
        self.mailbox, self.ledger, self.now = mailbox, ledger, now
        self.folders = [folder for folder in mailbox.folders() if folder.role not in _IGNORED]
        self.problems: list[str] = []
        self.moves: list[Move] = []
        self.newly_sent: list[Copy] = []
        self.messages = 0
        self._is_first = is_first
        self._since, self._today = max(since, now - RECENT_DAYS * DAY), day_of(now)
        self._unclosed: list[Copy] = []

        unseen = {row.key: row for row in ledger.rows if row.key != GONE}
        new: dict[Folder, dict[str, State]] = {}
        for folder in self.folders:
            try:
                new[folder] = self._list(folder, unseen)
            except MailboxError as error:
                self.problems.append(str(error))
        # In a folder that could not be listed, nothing is known to have gone.
        for row in () if self.problems else unseen.values():
            row.key, row.day = GONE, self._today
        if any(new.values()):
            self._place(new)

    def _list(self, folder: Folder, unseen: dict[int, Row]) -> dict[str, State]:
        """Returns the messages that are new in it."""
        listing, new = self.mailbox.listing(folder), {}
        self.messages += len(listing)
        for key, state in listing.items():
            if not (row := unseen.pop(key_of(folder, key), None)):
                new[key] = state
            elif row.status == Status.OPEN and row.day < self._today - RECENT_DAYS:
                row.status = Status.CLOSED
            elif row.status != Status.CLOSED:
                self._unclosed.append(Copy(folder, key, state, row))
        return new

    def _place(self, new: dict[Folder, dict[str, State]]) -> None:
        rows = self.ledger.rows
        last = {row.delivery: row for row in rows if row.delivery != UNREAD}
        unopened = {row.outline: row for row in rows if row.delivery == UNREAD and row.key == GONE}
        known = {row.outline for row in rows if row.delivery != UNREAD or row.key == GONE}
        copies: dict[int, list[_Arrival]] = {}
        for folder, states in new.items():
            try:
                for arrival in self._open(folder, states, known):
                    copies.setdefault(arrival.copy.row.delivery, []).append(arrival)
            except MailboxError as error:
                self.problems.append(str(error))
        for delivery, arrivals in copies.items():
            origin = last.get(delivery) or unopened.get(arrivals[0].copy.row.outline)
            self._follow(arrivals, origin)

    def _open(self, folder: Folder, states: dict[str, State], known: set[int]) -> Iterator[_Arrival]:
        wanted = {}
        opens_all = folder.role is Role.JUNK and not self._is_first
        for key, outline in self.mailbox.outlines(folder, list(states)).items():
            status = Status.OPEN if outline.arrived > self._since else Status.CLOSED
            row = Row(key_of(folder, key), UNREAD, hash_of(outline), folder.role, status, self._today)
            copy = Copy(folder, key, states[key], row, outline)
            if folder.role is Role.SENT:
                self.newly_sent.append(copy)
            if status == Status.OPEN or opens_all or row.outline in known:
                wanted[key] = copy
            else:
                self.ledger.rows.append(row)
        for key, head in self.mailbox.headers(folder, list(wanted)):
            copy = wanted[key]
            copy.row.delivery = _delivery(head, copy)
            yield _Arrival(copy, is_tagged(head))

    def _follow(self, arrivals: list[_Arrival], origin: Row | None) -> None:
        """Place the new copies of one message, which was last seen in `origin`."""
        # A client without MOVE copies a message, and leaves the original flagged as deleted.
        arrivals.sort(
            key=lambda one: (one.copy.state is not State.DELETED, one.copy.folder.role is Role.JUNK)
        )
        # New keys in the same place: the server has numbered its mail afresh.
        has_stayed = origin and any(
            copy.folder.role is origin.role and copy.state is not State.DELETED for copy, _ in arrivals
        )
        moved = None
        for copy, tagged in arrivals:
            row, label = copy.row, None
            if not origin:
                # We let it pass, so it was delivered to the inbox.
                label = "spam" if tagged is False and row.role is Role.JUNK else None
            elif not has_stayed:
                label = taught_by_move(origin.role, row.role)
            if origin and (origin.role is Role.JUNK) == (row.role is Role.JUNK):
                row.status = max(row.status, origin.status)
            elif origin or label or (tagged and row.role is not Role.JUNK):
                row.status = Status.CLOSED
            if label:
                if moved:
                    self.ledger.rows.append(moved.copy.row)
                moved = Move(label, copy, origin)
            else:
                self.ledger.rows.append(row)
                if row.status != Status.CLOSED:
                    self._unclosed.append(copy)
            if copy.state is State.DELETED and not has_stayed:
                origin = row
        if moved:
            self.moves.append(moved)

    def settled(self) -> list[Copy]:
        """What was left in Junk, sent, or read and kept, long enough to say something. Oldest first."""
        found = self._dated(
            lambda copy: (
                copy.state is not State.DELETED
                and (copy.state is not State.UNREAD or copy.folder.role in (Role.JUNK, Role.SENT))
            )
        )
        return [copy for arrived, copy in found if arrived <= self.now - SETTLE_SECONDS]

    def unread(self, seconds: float) -> list[Copy]:
        """What came to the inbox within that time, untagged, and has not been touched."""
        found = self._dated(lambda copy: copy.state is State.UNREAD and copy.folder.role is Role.INBOX)
        return [copy for arrived, copy in found if arrived > self.now - seconds]

    def swept(self) -> list[Copy]:
        return [copy for copy in self._unclosed if copy.row.status == Status.SWEPT]

    def accept(self, move: Move, status: Status = Status.CLOSED) -> None:
        move.copy.row.status = status
        self.ledger.rows.append(move.copy.row)
        self._unclosed.append(move.copy)

    def _dated(self, is_wanted: Callable[[Copy], bool]) -> list[tuple[float, Copy]]:
        copies = [copy for copy in self._unclosed if copy.row.status == Status.OPEN and is_wanted(copy)]
        for folder in {copy.folder for copy in copies if not copy.outline}:
            lacking = [copy for copy in copies if copy.folder == folder and not copy.outline]
            outlines = self.mailbox.outlines(folder, [copy.key for copy in lacking])
            for copy in lacking:
                copy.outline = outlines.get(copy.key)
        return sorted(
            ((copy.outline.arrived, copy) for copy in copies if copy.outline), key=lambda one: one[0]
        )


def is_tagged(head: bytes) -> bool | None:
    """Whether it came as spam, by our verdict or another filter's. None if nothing says that it did not."""
    verdict = given_verdicts.stamped_verdict(head)
    if verdict is Verdict.SPAM or given_verdicts.other_verdict(head) == "spam":
        return True
    return False if verdict else None


def _delivery(head: bytes, copy: Copy) -> int:
    """Our stamp tells two deliveries of one message apart, and outlasts Outlook's rewriting of it."""
    fields = stamp.key_fields(head)
    if not (message_id := fields.get(b"message-id")):
        message_id = b"%d %s" % (copy.outline.size if copy.outline else 0, b"".join(fields.values()))
    own = stamp.field(head, "X-Filterd-Id") or fields.get(b"date", b"") + fields.get(b"subject", b"")
    return xxh3_64_intdigest(b"".join((own + message_id).split()))
