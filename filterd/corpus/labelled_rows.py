"""What indexes and tables have in common: their text and their labels."""

import sys
from pathlib import Path
from unicodedata import normalize

from filterd.corpus import formats
from filterd.corpus.item import failure
from filterd.errors import InputError

_LABELS = {"spam": "spam", "ham": "ham", "1": "spam", "0": "ham", "1.0": "spam", "0.0": "ham"}


def read_text(path: str) -> str:
    """Bytes that are not UTF-8 survive, to be used in a path or left to the mail reader."""
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(failure(path, error)) from error
    if not data.strip():
        raise InputError(f"{path}: the file is empty")
    if what := formats.other_format(data[: formats.HEAD]):
        raise InputError(f"{path}: {what}")
    head = data[: formats.HEAD]
    if head.count(0) > 1 + len(head) // 300:  # A stray NUL may be part of a message.
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return data.decode("utf-8-sig", "surrogateescape")


def known_label(word: str) -> str | None:
    word = word.strip()
    return _LABELS.get(normalize("NFKC", word).casefold().rstrip(".:")) if len(word) < 8 else None


def labels(words: list[str]) -> list[str]:
    """Spell spam and ham one way. Where classes are numbered 0, 1, 2..., 1 and 0 are just numbers."""
    numbered = any(word.isdigit() and not known_label(word) for word in words)
    return [word if numbered and word.isdigit() else known_label(word) or word for word in words]
