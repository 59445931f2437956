"""What an administrator must see to, though the store works."""

from filterd.config import Config
from filterd.learning.shared_settings import Terms
from filterd.store.connection import Connection
from filterd.store.head import Head

AFTER_DAMAGE = "run `filterd restore --replace FILE`, or `filterd verify --accept-loss` to go on without them"


def damage(db: Connection) -> list[str]:
    report = db.embedded.damage.report() if db.embedded else ""
    return [f"{report}; {AFTER_DAMAGE}"] if report else []


def standing(db: Connection, config: Config, head: Head) -> list[str]:
    return damage(db) + Terms(config).differences(head)
