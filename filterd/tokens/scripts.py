"""Put text of any script into one form: plain letters, and a space wherever a word ends."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import stringzilla
from numpy.typing import NDArray

from filterd.tokens import lookalikes
from filterd.tokens.fields import Field

_HAN = "\u3400-\u4dbf\u4e00-\u9fff"
# Kana, Thai, Lao, Myanmar and Khmer are written without spaces, and we have no dictionary for them.
_UNSPACED = "\u3041-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_RUN = re.compile(f"([{_HAN}]+|[{_UNSPACED}]+)")
_RUN_STARTS = bytes(
    [0xE0, 0xE1, *range(0xE3, 0xEA)]
)  # In UTF-8, each such character starts with one of these.
# ASCII and the common Han characters need no folding, and are most of most mail.
_TO_FOLD = re.compile(r"([^\x00-\x7f\u4e00-\u9fff][^0-9A-Za-z]*)")
_INVISIBLE = re.compile(  # Accents, other marks that sit on any letter, and fillers.
    "[\u0300-\u036f\u0483-\u0489\u115f\u1160\u17b4\u17b5\u180b-\u180f\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff"
    "\u3164\ufe00-\ufe0f\ufe20-\ufe2f\uffa0\U000e0100-\U000e01ef]"
)
_MAX_FOLDS = 50_000


def _fields_by_prefix() -> NDArray[np.int64]:
    starts = {
        "\u0370": Field.OTHER_SCRIPT,
        "\u0400": Field.CYRILLIC,
        "\u0530": Field.OTHER_SCRIPT,
        "\u1d00": Field.HEADER,  # Small capitals, punctuation and symbols belong to no language.
        "\u2c00": Field.OTHER_SCRIPT,
        "\u3000": Field.HAN,
        "\u3040": Field.KANA,
        "\u3100": Field.HAN,
        "\ua000": Field.OTHER_SCRIPT,
        "\U0001f000": Field.HEADER,
        "\U00020000": Field.HAN,
    }
    fields = np.zeros(1 << 16, np.int64)
    for start, field in starts.items():
        fields[int.from_bytes(start.encode()[:2]) :] = field
    return fields


# A word's script, by its first two bytes of UTF-8. Latin gives the lowest field, which overrules nothing.
FIELD_BY_PREFIX = _fields_by_prefix()


class _Folds(dict[int, str]):
    """A table for str.translate, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        # NFKD turns full-width and mathematical letters into plain ones, and takes accents apart.
        plain = unicodedata.normalize("NFC", _INVISIBLE.sub("", unicodedata.normalize("NFKD", chr(code))))
        folded = "".join(map(_fold_one, plain[:4]))
        if len(self) < _MAX_FOLDS:
            self[code] = folded
        return folded


def _fold_one(character: str) -> str:
    category = unicodedata.category(character)
    if character.isascii():
        return character
    if category == "Cf":
        return ""  # Zero-width, and used to split a word unseen.
    if ord(character) in lookalikes.STYLED_LETTERS:
        return lookalikes.STYLED_LETTERS[ord(character)]
    if category[0] in "LMN":
        # Look-alikes depend on their case, so those are lowered later.
        return character if lookalikes.FOREIGN.match(character) else character.lower()
    if character in "‘’“”":
        return "'" if character in "‘’" else '"'  # The mail program chose these, not the writer.
    return f" {character} " if category[0] in "PS" else " "  # An emoji or a sign is a word of its own.


_FOLDS = _Folds()


@cache
def _lower() -> dict[int, str]:
    return {code: chr(code).lower() for code in range(0x250, 0x2D00) if lookalikes.FOREIGN.match(chr(code))}


def fold(text: str) -> str:
    if text.isascii() or len(pieces := _TO_FOLD.split(text)) == 1:
        return text
    pieces[1::2] = folded = [run.translate(_FOLDS) for run in pieces[1::2]]
    text = "".join(pieces)
    if not lookalikes.FOREIGN.search("".join(folded)):
        return text
    return _TO_FOLD.sub(lambda run: run[0].translate(_lower()), lookalikes.unmixed(text))


class Segmenter:
    """Splits the scripts that are written without spaces: Chinese by jieba, the rest in overlapping pairs."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        self._words = tuple(fold(word).strip() for word in words)
        self._cut: Callable[[str], list[str]] | None = None
        self._loading = threading.Lock()

    def load(self) -> Callable[[str], list[str]]:
        """Load jieba's dictionary, which is slow enough to wait until Chinese is met."""
        with self._loading:
            self._cut = _jieba(self._words)
        return self._cut

    def spaced(self, text: bytes) -> bytes:
        if stringzilla.find_first_of(text, _RUN_STARTS) < 0:
            return text
        pieces = _RUN.split(text.decode())
        pieces[1::2] = map(self._split, pieces[1::2])
        return " ".join(pieces).encode()

    def _split(self, run: str) -> str:
        if run >= "\u3400":
            return " ".join((self._cut or self.load())(run))
        return " ".join([run[at : at + 2] for at in range(max(1, len(run) - 1))])


@cache
def _jieba(words: tuple[str, ...]) -> Callable[[str], list[str]]:
    import rjieba

    if not words:
        return rjieba.cut
    own = rjieba.Jieba()
    for word in filter(None, words):
        own.add_word(word, None, None)
    return own.cut
