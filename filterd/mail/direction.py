"""Undo text that is written backwards and shown forwards, under a right-to-left override."""

import re

OVERRIDE = "\u202e"
_END = "\u202c"
# An override lasts until it is ended, or to the end of its paragraph.
_OVERRIDDEN = re.compile(f"{OVERRIDE}([^{_END}\r\n]*+){_END}?")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")


def overridden(text: str) -> str:
    """Mark text that a style puts under an override."""
    return f"{OVERRIDE}{text}{_END}"


def as_shown(text: str) -> str:
    """The letters in the order in which they are read. Hebrew and Arabic are in that order already."""
    if OVERRIDE not in text:
        return text
    joined = text.replace(_END + OVERRIDE, "")
    return _OVERRIDDEN.sub(lambda run: run[1] if _RIGHT_TO_LEFT.search(run[1]) else run[1][::-1], joined)
