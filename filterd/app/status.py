"""The state of the store and the model."""

from collections import Counter
from dataclasses import dataclass

from filterd.app.access.actors import Actor
from filterd.app.parts import Parts
from filterd.learning import alarms
from filterd.learning.budget import Share
from filterd.learning.store_opening import describe
from filterd.store import held, history, history_migration, mailbox_notes, redis_admin
from filterd.store.head import read_head


@dataclass(frozen=True)
class Status:
    store: str
    trained: bool
    paused: bool
    alarms: list[str]
    differences: list[str]  # between this config and the store; they are among the alarms
    lessons: Counter[str]  # by class
    spam_classes: frozenset[str]
    features: int
    changes: int
    budget_bytes: int
    shares: list[Share]
    history: history.Size
    held: held.Size
    last_sync: mailbox_notes.LastPass
    ledger_bytes: int
    redis_bytes: int
    redis_limit: int  # 0 if it has none


class Overview:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def alarms(self, actor: Actor) -> list[str]:
        """What an administrator must see to, though the store works."""
        self._parts.rights.require_administrator(actor)
        return alarms.standing(self._parts.db, self._parts.config, read_head(self._parts.db))

    def status(self, actor: Actor) -> Status:
        parts = self._parts
        parts.rights.require_administrator(actor)
        parts.local.catch_up()
        history_migration.migrate(parts.db)
        head, model = parts.local.head, parts.local.model
        shares = parts.writer.shares(head)
        lessons = Counter(dict.fromkeys(parts.config.labels, 0))
        for share in shares:
            lessons[share.label] += share.lessons
        redis_bytes, redis_limit = redis_admin.memory(parts.db)
        return Status(
            store=describe(parts.config),
            trained=model.trained,
            paused=head.paused,
            alarms=alarms.standing(parts.db, parts.config, head),
            differences=parts.writer.terms.differences(head),
            lessons=lessons,
            spam_classes=model.settings.spam_classes,
            features=model.size,
            changes=head.position.change,
            budget_bytes=parts.writer.limit(head),
            shares=shares,
            history=history.size(parts.db),
            held=held.size(parts.db),
            last_sync=mailbox_notes.last_pass(parts.db),
            ledger_bytes=mailbox_notes.size(parts.db),
            redis_bytes=redis_bytes,
            redis_limit=redis_limit,
        )
