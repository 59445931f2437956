"""Put a word that mixes alphabets back into one."""

import json
import re
import string
import unicodedata
from functools import cache
from importlib import resources
from typing import NamedTuple

# Greek, Cyrillic, Armenian, Cherokee, Coptic and Lisu, which have letters that pass for Latin ones;
# and the phonetic letters, which are Latin but belong to no language's spelling.
_FOREIGN = "\u0251\u0261\u0269\u0370-\u058f\u13a0-\u13fd\u2c80-\u2cff\ua4d0-\ua4f7\uab70-\uabbf"
FOREIGN = re.compile(f"[{_FOREIGN}]")
_MIXED = re.compile(f"[{_FOREIGN}](?:(?<=[A-Za-z].)|[A-Za-z])")
_WORD = re.compile(f"[A-Za-z{_FOREIGN}]+")
_SMALL_CAPITAL = re.compile(r"LATIN LETTER SMALL CAPITAL (\w)")
_BOXED = re.compile(r"NEGATIVE \w+ LATIN CAPITAL LETTER (\w)")
# Small capitals and letters in black boxes, which Unicode's own folding leaves as they are.
STYLED_LETTERS = {
    code: letter[1].lower()
    for block in (range(0x250, 0x2A0), range(0x1D00, 0x1D30), range(0xA730, 0xA7B0), range(0x1F150, 0x1F18A))
    for code in block
    if (letter := _SMALL_CAPITAL.fullmatch(name := unicodedata.name(chr(code), "")) or _BOXED.fullmatch(name))
}
# Unicode has "м", "к", "ε", "η" and "п" pass for these, which in turn pass for plain letters.
_NEARLY_LATIN = str.maketrans("ʍĸꞓπ", "mken", "\u0329")


class _Tables(NamedTuple):
    to_latin: dict[int, str]
    to_cyrillic: dict[int, str]
    to_greek: dict[int, str]


def unmixed(text: str) -> str:
    """Before it is put in lower case, as "Н" passes for "H". Text with no mixed word is left alone."""
    if not _MIXED.search(text):
        return text
    to_latin, *to_others = _tables()
    # Some words could be either, such as "сор". They go with the words that can be only one.
    words = {word: word.translate(to_latin) for word in set(_WORD.findall(text))}
    latin = sum(one.isascii() and not _in_one_other(word, to_others) for word, one in words.items())
    is_latin_text = latin > sum(not one.isascii() for one in words.values())

    def folded(word: str, as_latin: str) -> str:
        if word.isascii():
            return word
        as_other = _in_one_other(word, to_others)
        return as_latin if as_latin.isascii() and (is_latin_text or not as_other) else as_other or word

    words = {word: folded(word, as_latin) for word, as_latin in words.items()}
    return _WORD.sub(lambda word: words[word[0]], text)


def preload() -> None:
    _tables()


def _in_one_other(word: str, tables: list[dict[int, str]]) -> str | None:
    """The word in the alphabet of its first foreign letter, if all its Latin letters pass for that one's."""
    if not (first := FOREIGN.search(word)):
        return None
    to_cyrillic, to_greek = tables
    other = word.translate(to_greek if first[0] < "\u0400" else to_cyrillic)
    return None if re.search("[A-Za-z]", other) else other


@cache
def _tables() -> _Tables:
    """From Unicode's list of confusables, which is read only when needed. Importing it would keep all 5 MB."""
    confusables = json.loads(
        resources.files("confusable_homoglyphs").joinpath("confusables.json").read_bytes()
    )
    to_latin: dict[int, str] = {}
    for letter in filter(FOREIGN.fullmatch, confusables):
        twin = confusables[letter][0]["c"].translate(STYLED_LETTERS).translate(_NEARLY_LATIN)
        if twin in string.ascii_letters and len(twin) == 1 and letter.isalpha():
            to_latin[ord(letter)] = "I" if twin == "l" and letter.isupper() else twin

    def back_to(first: str, last: str) -> dict[int, str]:
        return {
            ord(to_latin[code]): chr(code)
            for code in range(ord(last), ord(first) - 1, -1)
            if code in to_latin
        }

    return _Tables(to_latin, back_to("А", "ј"), back_to("Α", "ω"))
