"""Passwords as they are kept: `scrypt:SALT:HASH`."""

import hashlib
import hmac
import os


def make(password: bytes, salt: bytes | None = None) -> str:
    salt = salt or os.urandom(16)
    return f"scrypt:{salt.hex()}:{hashlib.scrypt(password, salt=salt, n=2**14, r=8, p=1, dklen=32).hex()}"


def matches(kept: str | None, password: bytes) -> bool:
    """An unknown login, which has None, takes as long as a known one."""
    salt = bytes.fromhex(kept.split(":")[1]) if kept else None
    return hmac.compare_digest(make(password, salt), kept or "")
