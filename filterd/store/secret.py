"""The secret that all hosts of a store sign with. It is made at first need, and is in no backup."""

import hmac
import os

from filterd.store.connection import Connection


def _key(db: Connection) -> str:
    return db.keys.meta.removesuffix("meta") + "secret"


def _signature(secret: bytes, purpose: str, data: bytes) -> bytes:
    return hmac.digest(secret, purpose.encode() + b"\0" + data, "sha256")[:20]


def sign(db: Connection, purpose: str, data: bytes) -> bytes:
    """A signature for one purpose is worth nothing for another."""
    secret = db.run("secret", os.urandom(32), flags="allow-oom", more_keys=(_key(db),))
    return _signature(secret, purpose, data)


def is_signed(db: Connection, purpose: str, data: bytes, signature: bytes) -> bool:
    with db.client() as client:
        secret = client.get(_key(db))
    return bool(secret) and hmac.compare_digest(_signature(secret, purpose, data), signature)
