"""What a person would say about a message: its script, and what it is about."""

import unicodedata
from collections import Counter
from functools import lru_cache

from filterd.corpus import printable
from filterd.mail import body, headers, mime

_SAMPLE = 1000
_TITLE = 100
_NAMES = {"Cjk": "Han", "Ideographic": "Han", "Hiragana": "Kana", "Katakana": "Kana", "Modifier": "Latin"}
_LETTERS_WORTH = {"Han": 3, "Kana": 3, "Hangul": 2}  # One of these says as much as several letters.


def script(raw: bytes) -> str:
    """The script that most of the subject and the start of the text are written in."""
    text = " ".join(_subject_and_text(raw))
    if text.isascii():
        return "Latin" if text.lower() != text.upper() else "No letters"
    counts: Counter[str] = Counter()
    for character, times in Counter(unicodedata.normalize("NFKC", text)).items():
        if character.isalpha():
            name = _script_of(character)
            counts[name] += times * _LETTERS_WORTH.get(name, 1)
    if 5 * counts["Kana"] > counts["Han"]:
        counts["Japanese"] = counts.pop("Kana") + counts.pop("Han", 0)
    return counts.most_common(1)[0][0] if counts else "No letters"


def title(raw: bytes) -> str:
    """The subject, or failing that the first words."""
    subject, text = _subject_and_text(raw)
    line = subject or " ".join(text.split())
    return printable(line if len(line) <= _TITLE else line[: _TITLE - 1] + "…")


def _subject_and_text(raw: bytes) -> tuple[str, str]:
    message = mime.parse(raw)
    subject = next((value for name, value in message.headers if name == b"subject"), b"")
    content = body.read(message)
    texts = content.shown + content.passed_over + content.offered
    return headers.decode(subject[:_SAMPLE]), next(filter(None, map(str.strip, texts)), "")[:_SAMPLE]


@lru_cache(maxsize=1 << 14)
def _script_of(letter: str) -> str:
    """Python has no Script property, but Unicode starts a letter's name with its script."""
    name = unicodedata.name(letter, "Other").replace("-", " ").split()[0].title()
    return _NAMES.get(name, name)
