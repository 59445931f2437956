"""The application, put together. Its calls block, and are safe from any thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from filterd.app.access.audit import Audit
from filterd.app.access.logins import Logins
from filterd.app.access.sessions import Sessions
from filterd.app.correspondence import Correspondence
from filterd.app.erasure import Erasure
from filterd.app.filtering import Filtering
from filterd.app.held.digests import Digests
from filterd.app.held.held_mail import HeldMail
from filterd.app.held.holding import Holding
from filterd.app.held.links import Links
from filterd.app.held.releasing import Releasing
from filterd.app.held.upkeep import HeldUpkeep
from filterd.app.history import History
from filterd.app.imports import Imports
from filterd.app.lesson_review import LessonReview
from filterd.app.lessons import Lessons
from filterd.app.lists import Lists
from filterd.app.maintenance import Maintenance
from filterd.app.outcomes import Outcomes
from filterd.app.parts import Parts
from filterd.app.status import Overview
from filterd.app.sync.sweeping import Sweeping
from filterd.app.sync.syncing import Sync
from filterd.app.teaching import Teaching
from filterd.config import Config
from filterd.learning.store_opening import describe, open_store
from filterd.policy.decision import Policy


class App:
    """Each attribute is one job. A call checks its actor's right, does the work, and returns typed results."""

    describe_store = staticmethod(describe)

    def __init__(self, parts: Parts) -> None:
        self._parts, self.config = parts, parts.config
        self.filtering = Filtering(parts)
        self.outcomes = Outcomes(parts)
        self.history = History(parts)
        self.teaching = Teaching(parts, self.history)
        self.imports = Imports(parts)
        self.lessons = Lessons(parts)
        self.correspondence = Correspondence(parts)
        self.lists = Lists(parts)
        releasing = Releasing(parts, self.teaching)
        self.holding = Holding(parts)
        self.held = HeldMail(parts, releasing)
        self.held_upkeep = HeldUpkeep(parts, releasing)
        self.links = Links(parts)
        self.digests = Digests(parts, self.links)
        self.lesson_review = LessonReview(parts, self.history)
        self.sessions = Sessions(parts)
        self.logins = Logins(parts, self.sessions)
        self.audit = Audit(parts)
        self.erasure = Erasure(parts, self.lessons, self.history, self.lists, self.correspondence)
        self.sync = Sync(parts, self.history, Sweeping(parts, self.filtering), self.correspondence)
        self.maintenance = Maintenance(parts)
        self.overview = Overview(parts)
        self.publisher = parts.publisher

    @classmethod
    @contextmanager
    def open(cls, config: Config) -> Iterator[Self]:
        """The model is not read until `load_model`, or until something is taught."""
        with open_store(config) as db:
            app = cls(parts := Parts(config, db))
            try:
                yield app
                if parts.writer.head.fields:
                    parts.writer.fold_if_due(parts.writer.head)
                parts.publisher.leave_file()
            finally:
                app.stop_upkeep()

    def load_model(self) -> None:
        self._parts.local.catch_up()

    def rely_on_publisher(self) -> None:
        """Leave reading and folding the tables to the daemon's process for that, so long as it can write."""
        self._parts.local.has_publisher = True

    def start_upkeep(self) -> None:
        """From now on, follow the store and write the history on threads of our own."""
        self._parts.upkeep.start()
        if self._parts.upkeep.fault and (file := self._parts.local.copy.source):
            self._parts.senders.make_do_with(file)
        self.held_upkeep.start()
        self._parts.senders.follow()

    def stop_upkeep(self) -> None:
        self._parts.senders.stop()
        self.held_upkeep.stop()
        self._parts.upkeep.stop()

    def apply(self, policy: Policy) -> None:
        """After a reload."""
        self._parts.policy = policy

    @property
    def has_model(self) -> bool:
        """Whether the store has been read, even if it held no lesson."""
        return self._parts.local.loaded

    @property
    def is_trained(self) -> bool:
        return self._parts.local.model.trained

    @property
    def is_paused(self) -> bool:
        return self._parts.local.paused

    @property
    def is_observing(self) -> bool:
        return self._parts.policy.observe

    @property
    def passes_everything(self) -> bool:
        return self._parts.policy.passes_everything
