"""The store's own record of its state."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from filterd.store.connection import Connection
from filterd.store.errors import StoreUnusable as StoreUnusable

FORMAT = 2  # A store keeps format 1 until it holds a lesson from a mailbox.
# The fields in which the store records the settings that its users must share.
TERMS = ("budget", "budget_before", "model")


class StoreLost(StoreUnusable):
    def __init__(self) -> None:
        super().__init__(
            "Redis no longer holds the model; run `filterd restore FILE`, or `filterd reset` to start afresh"
        )


class Position(NamedTuple):
    """A point in the store's history. Change IDs are random, so two histories that part at a failover differ."""

    epoch: str = ""
    change: int = 0
    change_id: str = ""


@dataclass(frozen=True)
class Head:
    fields: dict[str, str]  # empty before the first lesson

    @classmethod
    def parse(cls, reply: list[bytes]) -> "Head":
        words = [word.decode() for word in reply]
        head = cls(dict(zip(words[::2], words[1::2], strict=True)))
        if head.number("format") > FORMAT:
            found = head.number("format")
            raise StoreUnusable(
                f"the store has format {found} and this filterd reads {FORMAT}; upgrade filterd"
            )
        return head

    def number(self, name: str) -> int:
        return int(self.fields.get(name, 0))

    @property
    def position(self) -> Position:
        return Position(self.fields.get("epoch", ""), self.number("change"), self.fields.get("tag", ""))

    @property
    def deliberate(self) -> bool:
        """Whether an administrator put this epoch in place, rather than a lesson falling into an empty Redis."""
        return "switched" in self.fields

    @property
    def lost(self) -> bool:
        return "lost" in self.fields

    @property
    def paused(self) -> bool:
        return bool(self.number("paused"))

    def by_share(self, measure: str) -> Mapping[tuple[str, str], int]:
        """The `count` or `cost` of the lessons, or how many were taught as `spam`, by source and label."""
        return self._measures.get(measure, {})

    @cached_property
    def _measures(self) -> dict[str, dict[tuple[str, str], int]]:
        found: dict[str, dict[tuple[str, str], int]] = {}
        for name, value in self.fields.items():
            if "\t" in name:
                measure, source, label = name.split("\t")
                found.setdefault(measure, {})[source, label] = int(value)
        return found


def read_head(db: Connection) -> Head:
    return Head.parse(db.run("read", 0, 0)[0])


def mark_lost(db: Connection) -> None:
    """So that commands, and workers that start later, do not take the empty store for a new one."""
    db.run("mark_lost", flags="allow-oom")


def write_fields(db: Connection, fields: dict[str, str]) -> None:
    """Does nothing if there is no store yet."""
    db.run("set_field", *chain(*fields.items()), flags="allow-oom")
