"""Look for a rule's keywords in what a reader would see."""

import re
import unicodedata
from functools import cache, cached_property

from filterd.mail import headers, html, mime

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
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
        texts = [
            headers.decode(value[: mime.MAX_VALUE]) for name, value in message.headers if name == b"subject"
        ]
        for part in message.parts:
            texts.append(html.render(part.text).visible if part.media_type == "text/html" else part.text)
        return _folded(" \0 ".join(texts))


def _folded(text: str) -> str:
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().split())


@cache
def _pattern(keywords: tuple[str, ...]) -> re.Pattern[str]:
    """Whole words only, so that "cialis" is not found in "specialist"."""
    patterns = []
    for word in filter(None, map(_folded, keywords)):
        before = f"(?<!{_LETTER})" if re.match(_LETTER, word[0]) else ""
        after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
        patterns.append(before + re.escape(word) + after)
    return re.compile("|".join(patterns) or "(?!)")
