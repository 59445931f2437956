"""The file of logins for the feedback listener: a line of `LOGIN:scrypt:SALT:HASH` each."""

import hashlib
import hmac
import os
import re
from pathlib import Path

from filterd.errors import InputError

_LINE = re.compile(r"(\S+):scrypt:([0-9a-f]{32}):([0-9a-f]{64})")


def _hash(password: bytes, salt: bytes) -> bytes:
    return hashlib.scrypt(password, salt=salt, n=2**14, r=8, p=1, dklen=32)


def entry(login: str, password: bytes) -> str:
    salt = os.urandom(16)
    return f"{login.lower()}:scrypt:{salt.hex()}:{_hash(password, salt).hex()}"


def read(file: Path) -> dict[str, tuple[bytes, bytes]]:
    try:
        lines = [line.strip() for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines()]
    except OSError as error:
        raise InputError(f"cannot read feedback_passwords {file}: {error.strerror}") from None
    logins = {}
    for number, line in enumerate(lines, 1):
        if found := _LINE.fullmatch(line.lower()):
            logins[found[1]] = bytes.fromhex(found[2]), bytes.fromhex(found[3])
        elif line and not line.startswith("#"):
            raise InputError(f"{file}, line {number}: expected a line that `filterd password` wrote")
    return logins


def verify(file: Path, login: str, password: bytes) -> bool:
    """Reads the file each time, so that a change counts at once. An unknown login takes as long as a known one."""
    salt, expected = read(file).get(login.lower(), (bytes(16), b""))
    return hmac.compare_digest(_hash(password, salt), expected)
