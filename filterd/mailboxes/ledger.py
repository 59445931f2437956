"""What the passes so far have seen of one user's mailbox. It holds hashes and no text."""

import struct
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Self

from xxhash import xxh3_64_intdigest

from filterd.mail.folder_roles import Role
from filterd.mailboxes.mailbox import Folder, Outline

DAY = 86400
GONE_DAYS = 30  # How long a message that has left is remembered. It may turn up in another folder.
GONE = 0  # In place of a key.
UNREAD = 0  # In place of a delivery, for mail that was too old to be worth opening.

_ROW = struct.Struct("<QQIBBH")
# Stored by their place here, so a new one goes last.
_ROLES = None, Role.INBOX, Role.JUNK, Role.SENT, Role.ARCHIVE


class Status(IntEnum):
    OPEN = 0  # It may yet become evidence.
    CLOSED = 1  # It has taught what it had to, and only a move makes it teach again.
    SWEPT = 2  # We put it in Junk.


@dataclass(slots=True)
class Row:
    """One copy of a message in one folder."""

    key: int  # of the folder and the message's key there
    delivery: int  # the same for all copies of a delivered message
    outline: int
    role: Role | None
    status: int
    day: int  # on which it was first seen, or seen to be gone


@dataclass
class Ledger:
    rows: list[Row] = field(default_factory=list)  # in the order in which the copies appeared

    def encode(self) -> bytes:
        return b"".join(
            [
                _ROW.pack(row.key, row.delivery, row.outline, _ROLES.index(row.role), row.status, row.day)
                for row in self.rows
            ]
        )

    @classmethod
    def decode(cls, data: bytes) -> Self:
        return cls(
            [
                Row(key, delivery, outline, _ROLES[role], status, day)
                for key, delivery, outline, role, status, day in _ROW.iter_unpack(data)
            ]
        )

    def note_own_move(self, row: Row, target: Folder, status: Status, now: float) -> None:
        """So that the next pass takes the message to have been there already."""
        row.key, row.day = GONE, day_of(now)
        self.rows.append(Row(GONE, row.delivery, row.outline, target.role, status, row.day))

    def tidy(self, now: float) -> None:
        """Of the copies that are gone, only a message's last one says anything."""
        oldest = day_of(now) - GONE_DAYS
        last = {row.delivery: row for row in self.rows}
        self.rows = [
            row
            for row in self.rows
            if row.key != GONE
            or (row.day >= oldest and (row.delivery == UNREAD or last[row.delivery] is row))
        ]


def day_of(seconds: float) -> int:
    return int(seconds // DAY)


def key_of(folder: Folder, key: str) -> int:
    return xxh3_64_intdigest(f"{folder.name}\0{key}".encode(errors="surrogateescape"))


def hash_of(outline: Outline) -> int:
    return xxh3_64_intdigest(b"%d %d" % (outline.arrived, outline.size)) >> 32
