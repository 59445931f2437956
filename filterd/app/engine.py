"""The engine, put together. Its calls block, and are safe from any thread."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from filterd.app import matching
from filterd.app.checker import Arrival, Checked, Checker
from filterd.config import FORGET, Config, load
from filterd.errors import InputError, TemporaryError
from filterd.learning.local_model import LocalModel
from filterd.learning.opening import open_store
from filterd.learning.recorder import Recorder
from filterd.learning.samples import Sample, samples
from filterd.learning.teacher import ADMINISTRATOR, Reporter, Result, Teacher
from filterd.learning.upkeep import Upkeep
from filterd.learning.writer import Writer
from filterd.mail import addresses, reports, stamp
from filterd.policy.rules import Envelope
from filterd.store.connection import Connection
from filterd.store.lesson import Source
from filterd.telemetry import log, metrics
from filterd.tokens import Tokenizer


class Engine:
    def __init__(self, config: Config, db: Connection, tokenizer: Tokenizer | None = None) -> None:
        self.config, self.db = config, db
        self.tokenizer = tokenizer or config.tokenizer()
        self.local = LocalModel(db, config)
        self.checker = Checker(self.local, self.tokenizer, config)
        self.writer = Writer(db, self.local, config)
        self.teacher = Teacher(db, self.local, self.writer, config)
        self.recorder = Recorder(db, config)
        self.upkeep = Upkeep(db, self.local, self.writer, self.recorder)

    @classmethod
    @contextmanager
    def open(cls, config: Config | None = None, *, follow: bool = True, **settings: Any) -> Iterator[Self]:
        """Load the model. With `follow`, keep up with what others learn for as long as it is open."""
        config = config or load(**settings)
        with open_store(config) as db:
            engine = cls(config, db)
            engine.local.catch_up()
            if follow:
                engine.upkeep.start()
            try:
                yield engine
                if engine.writer.head.fields:
                    engine.writer.fold_if_due(engine.writer.head)
            finally:
                engine.upkeep.stop()

    def check(self, raw: bytes, user: str | None = None, sender: str = "", client: str = "") -> Checked:
        """Score a message, or a delivered copy of one, as it would be for that recipient."""
        envelope = Envelope(sender, [user] if user else [], client)
        users = self.checker.users(envelope)
        if self.lacks_personal(users):
            self.load_personal(users[0])
        return self.checker.check([Arrival(self.as_received(raw), envelope, users)])[0]

    def learn(self, raw: bytes, label: str, user: str | None = None) -> Result:
        """Teach as that user, or as the administrator. The lesson is stored when this returns."""
        return self.teach([self.sample(raw)], label, self.reporter(user))[0]

    def forget(self, raw: bytes, user: str | None = None) -> Result:
        return self.learn(raw, FORGET, user)

    def report(self, raw: bytes, label: str, reporter: Reporter) -> list[Result]:
        """Act on a feedback message. What reaches a trap is itself the spam."""
        if reporter.source is Source.TRAP:
            # A refusal would bounce to a forged sender, and give the trap away.
            if reports.is_automatic(raw) or not raw.strip():
                return [Result.UNCHANGED]
            return self.teach([self.sample(raw)], label, reporter)
        found, stated = matching.reported(self.db, raw, reporter.name, self.sample)
        return self.teach(found, stated if stated and label != FORGET else label, reporter)

    def teach(self, samples: Sequence[Sample], label: str, reporter: Reporter) -> list[Result]:
        if label == FORGET:
            return self.teacher.forget([sample.identity for sample in samples], reporter)
        wrong = [reporter.source is Source.USER and self._contradicts(sample, label) for sample in samples]
        results = self.teacher.learn([(label, sample) for sample in samples], reporter)
        if mistakes := sum(
            w and result is not Result.UNCHANGED for w, result in zip(wrong, results, strict=True)
        ):
            metrics.corrections.inc(
                "false_negative" if self._is_spam(label) else "false_positive", by=mistakes
            )
        return results

    def sample(self, raw: bytes) -> Sample:
        if not raw or raw.isspace():
            raise InputError("the message is empty")
        return samples(self.tokenizer, self.checker.policy.subject_tag, [raw])[0]

    def as_received(self, raw: bytes) -> bytes:
        return stamp.as_received(raw, self.checker.policy.subject_tag)

    def reporter(self, user: str | None, source: Source = Source.USER) -> Reporter:
        return (
            ADMINISTRATOR if user is None else Reporter(source, addresses.user_of(user, self.config.aliases))
        )

    def lacks_personal(self, users: list[str]) -> bool:
        """Whether scoring for these recipients should first read a personal model from Redis."""
        return len(users) == 1 and self.local.personal.lacks(users[0]) and not self.upkeep.fault

    def load_personal(self, user: str) -> None:
        """If Redis fails, the shared model does."""
        try:
            self.local.load_personal(user)
        except TemporaryError as error:
            log.warning("cannot read a personal model", cause=error)

    def looks_like_ham(self, sample: Sample) -> bool:
        with self.local.lock:
            return self.local.model.trained and self.local.model.score(sample.features) <= 0

    def _is_spam(self, label: str) -> bool:
        return label in self.local.model.settings.spam_classes

    def _contradicts(self, sample: Sample, label: str) -> bool:
        with self.local.lock:
            tagged = self.local.model.score(sample.features) >= self.checker.policy.thresholds.tag_at
        return tagged != self._is_spam(label)
