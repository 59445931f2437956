"""The settings that all who share a store must agree on. The store records them, and its record holds."""

import hashlib
import json
from functools import lru_cache
from typing import Any

from filterd.config import Config, values
from filterd.errors import TemporaryError
from filterd.learning import budget
from filterd.store import maintenance
from filterd.store.connection import Connection
from filterd.store.head import Head, StoreLost, read_head
from filterd.store.lesson import Step

ADOPT = "mend the config, or run `filterd adopt` to make its settings the store's"
WORD_LISTS = ("words", "stop_words")


class Disagreement(TemporaryError):
    """The lesson does not fit the store. It can be taught once an administrator has chosen."""


class Terms:
    """What one config asks of a store."""

    def __init__(self, config: Config) -> None:
        self._budget = config.budget
        self._model: dict[str, Any] = {
            "training": config.training,
            "events": config.events,
            "alpha": config.alpha,
            "words": _digest(config.words),
            "stop_words": _digest(config.stop_words),
            "sides": config.classes,
        }
        self._merged = lru_cache(maxsize=2)(self._merge)

    def to_record(self, head: Head) -> dict[str, str]:
        """The fields of the head that the next lesson sets. None of them can cause an eviction."""
        fields = {"model": self._merged(head.fields.get("model", "{}") if head.by_share("count") else "{}")}
        fields |= budget.to_record(head, self._budget)
        return {name: value for name, value in fields.items() if head.fields.get(name) != value}

    def settled(self, head: Head) -> Head:
        return Head(head.fields | fields) if (fields := self.to_record(head)) else head

    def admit(self, head: Head, steps: list[Step]) -> None:
        """Refuse lessons that would mean something else to the others."""
        if not any(sign > 0 for sign, _ in steps):
            return
        head = self.settled(head)
        if grave := self._grave(_recorded(head)):
            raise Disagreement(f"{grave[0]}; {ADOPT}")

    def model_differences(self, head: Head) -> list[str]:
        recorded = _recorded(self.settled(head))
        found = self._grave(recorded) + self._unlike(recorded, "events") + self._unlike(recorded, "alpha")
        return found + [
            f"{name} is not the list that the store was taught with"
            for name in WORD_LISTS
            if recorded[name] != self._model[name]
        ]

    def differences(self, head: Head) -> list[str]:
        """Each way in which the config and the store disagree, with its remedy."""
        found = [f"{difference}; {ADOPT}" for difference in self.model_differences(head)]
        head = self.settled(head)
        if self._budget and self._budget != budget.total(head):
            ours, theirs = values.size_as_text(self._budget), values.size_as_text(budget.total(head))
            found.append(
                f"budget is {ours} here, but the store keeps its {theirs}; "
                f"mend the config, or run `filterd budget {ours}`"
            )
        return found

    def adopt(self, db: Connection) -> None:
        """Make these model settings the store's. Its lessons keep the weights that they were given."""
        if (head := read_head(db)).lost:
            raise StoreLost
        sides = _recorded(head).get("sides", {}) | self._model["sides"]
        maintenance.set_fields(db, {"model": json.dumps(self._model | {"sides": sides}, sort_keys=True)})

    def _merge(self, recorded: str) -> str:
        theirs = json.loads(recorded)
        model = self._model | theirs | {"sides": self._model["sides"] | theirs.get("sides", {})}
        return json.dumps(model, sort_keys=True)

    def _grave(self, recorded: dict[str, Any]) -> list[str]:
        return self._unlike(recorded, "training") + [
            f"the class {label} counts as {side} here, but as {recorded['sides'][label]} in the store"
            for label, side in self._model["sides"].items()
            if recorded["sides"][label] != side
        ]

    def _unlike(self, recorded: dict[str, Any], name: str) -> list[str]:
        ours, theirs = self._model[name] or "unset", recorded[name] or "unset"
        return [f"{name} is {ours} here, but {theirs} in the store"] if ours != theirs else []


def _recorded(head: Head) -> dict[str, Any]:
    return dict(json.loads(head.fields.get("model", "{}")))


def _digest(words: tuple[str, ...]) -> str:
    return hashlib.sha256(json.dumps(sorted(set(words))).encode()).hexdigest()[:16]
