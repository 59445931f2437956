"""One line per event on standard error: a word, then key=value fields."""

import os
import re
import select
import time
import traceback
from collections.abc import Iterable
from contextlib import suppress
from json.encoder import encode_basestring, encode_basestring_ascii

LONGEST_VALUE = 400
REPEAT_SECONDS = 10

_is_bare = re.compile(r"[!#-~]+").fullmatch
_last_said: dict[str, float] = {}


def quoted(value: object) -> str:
    """Text from mail can neither end the line, nor pose as a field, nor move the cursor."""
    text = str(value)[:LONGEST_VALUE]
    if _is_bare(text):
        return text
    return encode_basestring(text) if text.isprintable() else encode_basestring_ascii(text)


def line(text: str) -> None:
    # One write, so that workers' lines do not mix. A full disk must not stop the mail.
    with suppress(OSError):
        os.write(2, text.encode() + b"\n")


def lines(texts: Iterable[str]) -> None:
    """In few writes, each short enough for a pipe to keep it whole."""
    together: list[str] = []
    size = 0
    for text in texts:
        size += (own := len(text.encode()) + 1)
        if together and size > select.PIPE_BUF:
            line("\n".join(together))
            together, size = [], own
        together.append(text)
    if together:
        line("\n".join(together))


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
