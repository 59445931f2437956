"""A model in memory that takes lessons by the daemon's rules."""

from typing import NamedTuple

from filterd.bayes import Model, Weights
from filterd.config import Config
from filterd.corpus import Item
from filterd.learning.samples import as_taught
from filterd.mail.identity import identity
from filterd.tokens.fields import Features


class Message(NamedTuple):
    item: Item
    raw: bytes
    identity: str
    features: Features


class _Lesson(NamedTuple):
    label: str
    weights: Weights
    item: Item  # Read again if it is ever relabelled, which is rare; features would fill the memory.


class Learner:
    def __init__(self, config: Config) -> None:
        self.model = Model(config.bayes())
        self._tokenizer = config.tokenizer()
        self._subject_tag = config.subject_tag
        self._lessons: dict[str, _Lesson] = {}

    def read(self, item: Item) -> Message:
        raw = as_taught(item.read(), self._subject_tag)
        return Message(item, raw, identity(raw), self._tokenizer.features(raw))

    def knows(self, message: Message) -> bool:
        return message.identity in self._lessons

    def learn(self, label: str, message: Message) -> None:
        """A repeat changes nothing, and a new label replaces the old lesson."""
        if old := self._lessons.get(message.identity):
            if old.label == label:
                return
            self.model.add(old.label, self.read(old.item).features, [-weight for weight in old.weights])
        weights = self.model.weigh(label, message.features)
        self.model.add(label, message.features, weights)
        self._lessons[message.identity] = _Lesson(label, weights, message.item)
