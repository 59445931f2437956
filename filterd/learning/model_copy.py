"""All that scoring reads of the lessons, at one position in the store's history."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from filterd.bayes import Model, Settings
from filterd.learning.personal import PersonalModels
from filterd.mail.aliases import Aliases
from filterd.senders.reputation import Reputation
from filterd.store import columns, lessons, tables
from filterd.store.connection import Connection
from filterd.store.head import Position
from filterd.store.lesson import Step
from filterd.store.model_file import Contents
from filterd.store.packing import Directory

# The most features that are added while mail waits. More go into a copy, which then takes the model's place.
IN_PLACE = 20_000


@dataclass
class ModelCopy:
    model: Model
    personal: PersonalModels
    reputation: Reputation
    position: Position = field(default_factory=Position)
    source: Contents | None = None  # the file that it began as
    followed_bytes: int = 0  # of the journal, since it began

    @classmethod
    def empty(cls, settings: Settings, aliases: Aliases) -> Self:
        return cls(Model(settings), PersonalModels(aliases), Reputation(aliases))

    @classmethod
    def from_store(cls, db: Connection, settings: Settings, aliases: Aliases) -> Self:
        position, found = tables.load(db)
        personal = PersonalModels(aliases, lessons.personal_users(db))
        reputation = Reputation(aliases, lessons.votes(db))
        model = Model(settings)
        while found:
            label, column = found.popitem()
            model.add(label, *column)
        # What comes later goes into a small table of its own.
        return cls(Model(settings, model.arrays()), personal, reputation, position)

    @classmethod
    def from_file(cls, contents: Contents, settings: Settings, aliases: Aliases) -> Self:
        about, arrays, _ = contents
        personal = PersonalModels(aliases, about["reporters"], Directory(arrays, "personal"))
        reputation = Reputation(aliases, filed=Directory(arrays, "reputation"))
        return cls(Model(settings, arrays), personal, reputation, contents.position, contents)

    def to_file(self, db: Connection) -> Contents:
        reporters = sorted(lessons.personal_users(db))  # Ours still has those whose lessons are gone.
        arrays = {
            **self.model.arrays(),
            **Directory.arrays(self.personal.to_file(reporters), "personal"),
            **Directory.arrays(self.reputation.to_file(), "reputation"),
        }
        return Contents({"position": self.position, "reporters": reporters}, arrays)

    def follow(self, steps: Sequence[Step], position: Position, size: int, lock: threading.RLock) -> None:
        """Those who hold `lock` see all of the steps in the tables, or none."""
        sums = columns.of_steps(steps)
        features = sum(len(column[0]) for column in sums.values())
        if features <= IN_PLACE and self.model.has_room(features):
            with lock:
                _add(self.model, sums)
        else:
            self.model = _add(self.model.copy(), sums)
        with lock:
            for step in steps:
                self.reputation.apply(step)
        self.personal.apply(steps)
        self.position = position
        self.followed_bytes += size


def _add(model: Model, sums: columns.Columns) -> Model:
    for label, column in sums.items():
        model.add(label, *column)
    return model
