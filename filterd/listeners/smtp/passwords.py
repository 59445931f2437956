"""The file of logins for the feedback listener: a line of `LOGIN:scrypt:SALT:HASH` each."""

import re
from pathlib import Path

from filterd.config import password_hashes
from filterd.errors import InputError

_LINE = re.compile(r"(\S+):(scrypt:[0-9a-f]{32}:[0-9a-f]{64})")


def entry(login: str, password: bytes) -> str:
    return f"{login.lower()}:{password_hashes.make(password)}"


def read(file: Path) -> dict[str, str]:
    try:
        lines = [line.strip() for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines()]
    except OSError as error:
        raise InputError(f"cannot read feedback_passwords {file}: {error.strerror}") from None
    logins = {}
    for number, line in enumerate(lines, 1):
        if found := _LINE.fullmatch(line.lower()):
            logins[found[1]] = found[2]
        elif line and not line.startswith("#"):
            raise InputError(f"{file}, line {number}: expected a line that `filterd password` wrote")
    return logins


def verify(file: Path, login: str, password: bytes) -> bool:
    """Reads the file each time, so that a change counts at once. An unknown login takes as long as a known one."""
    return password_hashes.matches(read(file).get(login.lower()), password)
