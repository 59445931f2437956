"""The classes in a corpus, and the side that each counts for."""

from collections.abc import Sequence
from dataclasses import dataclass

from filterd.config import Config
from filterd.corpus import Item, printable
from filterd.errors import InputError


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    spam: frozenset[str]
    sided: bool  # There is both spam and ham. If not, scores mean nothing and only categories do.

    @property
    def by_category(self) -> bool:
        return len(self.names) > 2 or not self.sided

    def other_than(self, label: str) -> str:
        """What a wrong report says: the next class, which among two is the opposite."""
        return self.names[(self.names.index(label) + 1) % len(self.names)]


def classes_of(items: Sequence[Item], config: Config) -> Classes:
    examples = {str(item.label): item for item in reversed(items)}
    names = tuple(sorted(examples))
    if len(names) < 2:
        found = f"every message is {printable(names[0])}" if names else "no message could be read"
        raise InputError(f"{found}; an evaluation needs both spam and ham")
    spam = config.bayes().spam_classes
    sided = len({name in spam for name in names if name in config.labels}) == 2
    # The model would take an unknown label for ham, and the figures would be quietly wrong.
    if sided and (unknown := [name for name in names if name not in config.labels]):
        raise InputError(
            printable(
                f"{examples[unknown[0]].name}: the label {unknown[0][:60]!r} is not one of "
                f"{', '.join(config.labels)}; correct it, or add it to `classes` in the config"
            )
        )
    return Classes(names, spam, sided)
