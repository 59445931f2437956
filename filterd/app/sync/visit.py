"""One user's mailbox during a pass of `filterd sync`, and what the pass has come to."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from filterd.app.imports import new_import_id
from filterd.app.parts import Parts
from filterd.mailboxes.ledger import DAY, Ledger
from filterd.mailboxes.mailbox import Mailbox, MailboxError
from filterd.mailboxes.survey import Copy, Survey
from filterd.store import mailbox_notes
from filterd.store.mailbox_notes import Stored

MOST_NAMED = 5  # Of the faults in one mailbox.
REFRESH_SECONDS = 7 * DAY  # A ledger that is never written would pass for that of a deleted mailbox.


@dataclass
class Pass:
    is_dry: bool
    problem: Callable[[str], None]  # It is told of each mailbox or folder that cannot be read.
    id: str = field(default_factory=new_import_id)
    mailboxes: int = 0
    messages: int = 0
    unreadable: dict[str, set[str]] = field(default_factory=dict)  # causes, by user
    counts: Counter[str] = field(default_factory=Counter)  # of messages, by what came of them
    is_paused: bool = False

    def fail(self, user: str, cause: object) -> None:
        named = self.unreadable.setdefault(user, set())
        if len(named) < MOST_NAMED and str(cause) not in named:
            named.add(str(cause))
            self.problem(f"{user}: {cause}")


class Visit:
    """Whatever it leads to is stored first, and the ledger last. A pass that is killed does the same again."""

    def __init__(self, parts: Parts, run: Pass, name: str, mailbox: Mailbox) -> None:
        self._parts, self.run, self.name, self.mailbox = parts, run, name, mailbox
        self.user = parts.aliases.user(name)
        self.stored = stored = mailbox_notes.ledger(parts.db, name)
        self.since = 0 if stored.time else self._erased_at()  # What came before was erased.
        self.survey = Survey(
            mailbox,
            Ledger.decode(stored.ledger),
            time.time(),
            is_first=not stored.time,
            since=self.since,
        )
        for cause in self.survey.problems:
            run.fail(name, cause)

    def _erased_at(self) -> float:
        names = str(self.user), f"@{self.user.domain}"
        return max(mailbox_notes.marked_at(self._parts.db, [*map(mailbox_notes.erased, names)]))

    def read(self, copy: Copy) -> bytes | None:
        """Empty if it is not fit to learn. None if it has gone or cannot be read, so that a later pass may try."""
        if copy.outline and copy.outline.size > self._parts.config.max_message_size:
            return b""
        try:
            raw = self.mailbox.read(copy.folder, copy.key)
        except MailboxError as error:
            self.run.fail(self.name, error)
            return None
        return b"" if raw and raw.isspace() else raw

    def save(self) -> None:
        now, ledger = self.survey.now, self.survey.ledger
        ledger.tidy(now)
        new = Stored(now, ledger.encode())
        is_current = new.ledger == self.stored.ledger and self.stored.time > now - REFRESH_SECONDS
        if not is_current and not self.run.is_dry:
            mailbox_notes.put_ledger(self._parts.db, self.name, self.stored, new)
            self.stored = new
