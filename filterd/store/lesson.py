"""A lesson, the unit of learning, and its bytes in the store."""

import json
import os
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.uint32]

REVISION_BYTES = 16
# What Redis spends on each feature, and on a lesson's JSON and index entries. Stored totals rest on these.
BYTES_IN_LESSON, BYTES_IN_TABLE, BYTES_OF_ENTRIES = 5, 14, 900
_LENGTH = struct.Struct("<I")


class Source(StrEnum):
    ADMINISTRATOR = "administrator"
    USER = "user"
    TRAP = "trap"
    OUTGOING = "outgoing"
    GUESS = "guess"
    MAILBOX = "mailbox"


class Teaching(NamedTuple):
    """What a reporter said of a message at one time, and what that added to the tables."""

    label: str
    source: Source
    time: int  # microseconds since 1970
    batch: str  # the import it came with, if any
    plain: int  # 0 if it was past the reporter's quota
    hard: int
    personal: int  # how strongly it moves the reporter's next copy
    private: int = 0  # the hard weight for the reporter alone: what the shared tables left out
    spam_side: int = 0  # 1 if the label counted as spam, for when the config no longer names it


@dataclass(frozen=True, eq=False)
class Lesson:
    identity: str
    reporter: str  # empty for the administrator
    features: Features
    now: Teaching
    # What it replaced, oldest first, so that undoing a relabelling brings the old label back.
    earlier: tuple[Teaching, ...] = ()
    revision: str = field(default_factory=lambda: os.urandom(REVISION_BYTES // 2).hex())
    sender: str = ""  # whose record it counts for; see `Proof.party`

    @property
    def key(self) -> str:
        return self.identity + self.reporter

    @property
    def cost(self) -> int:
        """The most bytes that it can take, which is when no other lesson shares a feature. The head sums these."""
        return (
            len(self.features) * (BYTES_IN_LESSON + BYTES_IN_TABLE)
            + BYTES_OF_ENTRIES
            + 8 * len(self.reporter)
        )

    def encode(self) -> bytes:
        # The revision comes first, where the commit script can read it.
        sender = [self.sender] if self.sender else []
        about = json.dumps(
            [self.identity, self.reporter, *self.earlier, self.now, *sender], separators=(",", ":")
        )
        return f"{self.revision}{about}\n".encode() + self.features.astype("<u4", copy=False).tobytes()

    @classmethod
    def decode(cls, data: bytes) -> "Lesson":
        end = data.index(b"\n")
        identity, reporter, *rows = json.loads(data[REVISION_BYTES:end])
        sender = rows.pop() if isinstance(rows[-1], str) else ""
        *earlier, now = (Teaching(label, Source(source), *rest) for label, source, *rest in rows)
        features = np.frombuffer(data[end + 1 :], "<u4")
        return cls(identity, reporter, features, now, tuple(earlier), data[:REVISION_BYTES].decode(), sender)


class Step(NamedTuple):
    """A lesson going into the tables (+1) or out of them (-1). A change is a list of these."""

    sign: int
    lesson: Lesson

    def encode(self) -> bytes:
        data = self.lesson.encode()
        return (b"+" if self.sign > 0 else b"-") + _LENGTH.pack(len(data)) + data


STEP_HEADER = 1 + _LENGTH.size


def decode_steps(data: bytes) -> Iterator[Step]:
    at = 0
    while at < len(data):
        start = at + STEP_HEADER
        end = start + _LENGTH.unpack_from(data, at + 1)[0]
        yield Step(1 if data[at] == ord("+") else -1, Lesson.decode(data[start:end]))
        at = end


def removals(lessons: Iterable[Lesson]) -> list[Step]:
    return [Step(-1, lesson) for lesson in lessons]
