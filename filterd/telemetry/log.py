"""One line per event on standard error: a word, then key=value fields."""

import json
import os
import re
import time
import traceback
from contextlib import suppress

LONGEST_VALUE = 400
REPEAT_SECONDS = 10

_needs_quotes = re.compile(r"[^!#-~]|^$").search
_last_said: dict[str, float] = {}


def quoted(value: object) -> str:
    """Text from mail can neither end the line, nor pose as a field, nor move the cursor."""
    text = str(value)[:LONGEST_VALUE]
    if not _needs_quotes(text):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())


def line(text: str) -> None:
    # One write, so that workers' lines do not mix. A full disk must not stop the mail.
    with suppress(OSError):
        os.write(2, text.encode() + b"\n")


def event(name: str, /, **fields: object) -> None:
    line(" ".join([name, *[f"{key}={quoted(value)}" for key, value in fields.items() if value is not None]]))


def warning(text: str, **fields: object) -> None:
    """A fault that lasts would fill the log, so the same text is said once in a while."""
    if time.monotonic() - _last_said.get(text, -REPEAT_SECONDS) >= REPEAT_SECONDS:
        _last_said[text] = time.monotonic()
        event(f"warning: {text}", **fields)


def bug(where: str, error: BaseException) -> None:
    """The type and the place, not the error's text, which may quote mail."""
    frames = reversed(traceback.extract_tb(error.__traceback__)[-4:])
    at = " < ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    event("error: unexpected failure", stage=where, type=type(error).__name__, at=at)
