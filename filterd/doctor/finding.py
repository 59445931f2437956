"""What a check found."""

from typing import Literal, NamedTuple

PATIENCE_SECONDS = 10.0  # Someone is watching, so checks wait less than the daemon would.


class Finding(NamedTuple):
    level: Literal["ok", "warning", "FAULT"]
    text: str
    remedy: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, remedy: str) -> Finding:
    """It works, at a risk that a site may have chosen."""
    return Finding("warning", text, remedy)


def fault(text: object, remedy: str) -> Finding:
    """Mail is not filtered, or mail or lessons are in danger."""
    return Finding("FAULT", str(text), remedy)
