"""What an administrator does to the store as a whole."""

from typing import BinaryIO, NamedTuple

from filterd.app.access.actors import Actor
from filterd.app.parts import Parts
from filterd.learning import alarms, resizing
from filterd.learning.resizing import Resize
from filterd.store import maintenance
from filterd.store.connection import Connection
from filterd.store.head import read_head


class Restored(NamedTuple):
    lessons: int
    raised_budget: int | None  # if the one there was could not hold them


class Verified(NamedTuple):
    lessons: int
    faults: list[str]  # each way in which the rest of the store disagrees with the lessons


class Maintenance:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def set_paused(self, actor: Actor, paused: bool) -> None:
        maintenance.set_paused(self._store(actor), paused)

    def backup(self, actor: Actor, file: BinaryIO) -> None:
        maintenance.backup(self._store(actor), file)

    def restore(self, actor: Actor, file: BinaryIO, name: str, replace: bool) -> Restored:
        restored = Restored(*resizing.restore(self._store(actor), self._parts.config, file, name, replace))
        self._parts.local.file.remove()
        return restored

    def count_lessons(self, actor: Actor) -> int:
        """Also in a store whose model cannot be read."""
        return sum(read_head(self._store(actor)).by_share("count").values())

    def reset(self, actor: Actor) -> None:
        maintenance.reset(self._store(actor))
        self._parts.local.file.remove()

    def rebuild(self, actor: Actor) -> int:
        return maintenance.rebuild(self._store(actor))

    def verify(self, actor: Actor) -> Verified:
        return Verified(*maintenance.verify(self._store(actor)))

    def damage(self, actor: Actor) -> list[str]:
        return alarms.damage(self._store(actor))

    def accept_loss(self, actor: Actor) -> None:
        maintenance.accept_loss(self._store(actor))

    def plan_budget(self, actor: Actor, size: int | None) -> Resize:
        self._parts.rights.require_administrator(actor)
        self._parts.local.catch_up()
        return resizing.plan(self._parts.local.head, self._parts.config, size)

    def set_budget(self, actor: Actor, resize: Resize) -> int:
        """Returns how many lessons were evicted."""
        return resizing.carry_out(self._store(actor), self._parts.writer, resize)

    def model_differences(self, actor: Actor) -> list[str]:
        return self._parts.writer.terms.model_differences(read_head(self._store(actor)))

    def adopt_model_settings(self, actor: Actor) -> None:
        self._parts.writer.terms.adopt(self._store(actor))

    def _store(self, actor: Actor) -> Connection:
        self._parts.rights.require_administrator(actor)
        return self._parts.db
