"""Put text of any script into one form: folded, with a space wherever a word ends."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

_HAN = "\u3400-\u4dbf\u4e00-\u9fff"
# Kana, Thai, Lao, Myanmar and Khmer are written without spaces, and we have no dictionary for them.
_UNSPACED = "\u3041-\u30ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_RUN = re.compile(f"([{_HAN}]+)|([{_UNSPACED}]+)")


class _Folds(dict[int, str]):
    """A table for str.translate, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf" or code == 0x34F or 0xFE00 <= code <= 0xFE0F:
            folded = ""  # Invisible, so it is used to split a word.
        elif code < 128 or category[0] in "LMN":
            folded = character
        elif character in "‘’":
            folded = "'"
        elif category[0] == "S" and code != 0xFFFD:
            folded = f" {character} "  # An emoji or a currency sign is a word of its own.
        else:
            folded = " "
        if len(self) < 50_000:
            self[code] = folded
        return folded


_FOLDS = _Folds()


class Segmenter:
    def __init__(self, words: Iterable[str] = ()) -> None:
        self._words = tuple(words)
        self._cut: Callable[[str], list[str]] | None = None
        self._loading = threading.Lock()

    def load(self) -> Callable[[str], list[str]]:
        """Load jieba's dictionary, which is slow enough to wait until Chinese is met."""
        with self._loading:
            if self._cut is None:
                self._cut = _jieba(self._words)
            return self._cut

    def spaced(self, text: str) -> bytes:
        if text.isascii():
            return text.encode()
        # NFKC turns full-width and mathematical letters into plain ones.
        text = unicodedata.normalize("NFKC", text).translate(_FOLDS).lower()
        return _RUN.sub(self._split_run, text).encode()

    def _split_run(self, run: re.Match[str]) -> str:
        text = run[0]
        words = self.load()(text) if run[1] else [text[at : at + 2] for at in range(max(1, len(text) - 1))]
        return f" {' '.join(words)} "


@cache
def _jieba(words: tuple[str, ...]) -> Callable[[str], list[str]]:
    import rjieba

    if not words:
        return rjieba.cut
    own = rjieba.Jieba()
    for word in words:
        own.add_word(word, None, None)
    return own.cut
