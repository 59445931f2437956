"""Look for a rule's keywords in what a reader would see."""

import re
import unicodedata
from functools import cache, cached_property

from filterd.mail import body, direction, headers, mime
from filterd.tokens import lookalikes

_INVISIBLE = re.compile(
    "[\0-\b\x0e-\x1b\x7f\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\u20d0-\u20ff\ufe00-\ufe0f\ufeff]"
)
_LETTER = "[0-9a-z\u00c0-\u052f]"  # Scripts that put spaces between words.


class Wording:
    """Reads the message only if a rule asks, and then once."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw

    def has_any(self, keywords: tuple[str, ...]) -> bool:
        return _pattern(keywords).search(self._text) is not None

    @cached_property
    def _text(self) -> str:
        message = mime.parse(self._raw)
        subjects = [
            direction.as_shown(headers.decode(value[: mime.MAX_VALUE]))
            for name, value in message.headers
            if name == b"subject"
        ]
        content = body.read(message)
        return _folded(" \ufffc ".join(subjects + content.shown + content.offered))


def _folded(text: str) -> str:
    """Accents stay, as they tell words apart."""
    if not (text := _INVISIBLE.sub("", text)).isascii():
        text = lookalikes.unmixed(unicodedata.normalize("NFKC", text).translate(lookalikes.STYLED_LETTERS))
    return " ".join(text.casefold().split())


@cache
def _pattern(keywords: tuple[str, ...]) -> re.Pattern[str]:
    """Whole words only, so that "cialis" is not found in "specialist"."""
    patterns = []
    for word in filter(None, map(_folded, keywords)):
        before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
        after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
        patterns.append(before + re.escape(word) + after)
    return re.compile("|".join(patterns) or "(?!)")
