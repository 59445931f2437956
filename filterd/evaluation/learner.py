"""A model in memory that takes lessons by the daemon's rules."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from filterd.bayes import Model
from filterd.config import Config
from filterd.corpus import Item
from filterd.learning.samples import Sample, as_taught
from filterd.learning.teaching_rules import ADMINISTRATOR, Clock, Reporter, TeachingRun
from filterd.mail.identity import identity
from filterd.store.lesson import Lesson
from filterd.tokens.fields import Features

_NO_FEATURES = np.zeros(0, np.uint32)


class Message(NamedTuple):
    item: Item
    raw: bytes
    identity: str
    features: Features


class Learner:
    """It is also the book that its own lessons are kept in."""

    def __init__(self, config: Config) -> None:
        self.model = Model(config.bayes())
        self._tokenizer = config.tokenizer()
        self._subject_tag = config.subject_tag
        self._run = TeachingRun(self, Clock(), ADMINISTRATOR)
        # Features would fill the memory. An item is read again if it is taught again, which is rare.
        self._lessons: dict[str, Lesson] = {}
        self._items: dict[str, Item] = {}

    def read(self, item: Item) -> Message:
        raw = as_taught(item.read(), self._subject_tag)
        return Message(item, raw, identity(raw), self._tokenizer.features(raw))

    def knows(self, message: Message) -> bool:
        return message.identity in self._lessons

    def learn(self, label: str, message: Message) -> None:
        self._items.setdefault(message.identity, message.item)
        self._run.teach(label, Sample(message.identity, message.features))

    @property
    def personal(self) -> None:
        return None

    def lesson(self, identity: str, reporter: Reporter) -> Lesson | None:
        found = self._lessons.get(identity + reporter.name)
        return found and replace(found, features=self.read(self._items[identity]).features)

    def guess(self, identity: str) -> None:
        return None

    def evidence(self, identity: str) -> list[Lesson]:
        return []

    def add(self, lesson: Lesson) -> None:
        self.model.add(lesson.now.label, lesson.features, (lesson.now.plain, lesson.now.hard))
        self._lessons[lesson.key] = replace(lesson, features=_NO_FEATURES)

    def remove(self, *old: Lesson) -> None:
        for lesson in old:
            self.model.add(lesson.now.label, lesson.features, (-lesson.now.plain, -lesson.now.hard))
            del self._lessons[lesson.key]
