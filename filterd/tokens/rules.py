"""The rules that make tokens of passages. All passages are joined, so each rule runs once a message."""

import string
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from filterd.tokens import hashing
from filterd.tokens.fields import Field
from filterd.tokens.hashing import Hashes, Offsets, Slices
from filterd.tokens.passages import Passage
from filterd.tokens.scripts import FIELD_BY_PREFIX

# Bytes in a stem, by field: four letters, two Hangul syllables, or one Han or kana character.
_STEMS = np.array([4, 4, 4, 8, 8, 6, 3, 3])

# It stands before every passage and after the last, as a word: so pairs tell how a passage starts
# and ends, and none joins two passages.
EDGE = b"\0"


def _kinds(punctuation: int) -> bytes:
    """A word is a run of bytes of one kind. Kind 0 is no word."""
    kinds = dict.fromkeys([*(string.ascii_letters + string.digits).encode(), *range(128, 256)], 1)
    kinds |= dict.fromkeys(string.punctuation.encode(), punctuation) | {EDGE[0]: 3}
    return bytes(kinds.get(byte, 0) for byte in range(256))


_HEADER_KINDS = _kinds(punctuation=0)  # There it is only syntax.
_TEXT_KINDS = _kinds(punctuation=2)  # "!!!", "$" and ">" say as much as any word.
_SHAPES = bytes.maketrans(
    (string.ascii_uppercase + string.ascii_lowercase + string.digits).encode() + bytes(range(128, 256)),
    b"A" * 26 + b"a" * 26 + b"0" * 10 + b"x" * 128,
)


class Tokens(NamedTuple):
    """What one rule found. Token i reads source[starts[i]:ends[i]]."""

    rule: str
    hashes: Hashes
    fields: Hashes
    source: bytes
    starts: Offsets
    ends: Offsets


class Sheet:
    """A message's passages as one string of bytes, cut into words."""

    def __init__(self, heading: list[Passage], structure: list[Passage], text: list[Passage]) -> None:
        passages = heading + structure + text
        self.places = [place for place, _ in passages]
        self.offsets = [0, *accumulate(len(words) + 2 for _, words in passages)]
        self._cased = b" \0".join([b"", *(words for _, words in passages), b" "])
        self._lower = self._cased.lower()
        self._slices = Slices(self._lower)
        self._text_at = self.offsets[len(heading) + len(structure)]

        kinds = np.frombuffer(
            self._lower[: self._text_at].translate(_HEADER_KINDS)
            + self._lower[self._text_at :].translate(_TEXT_KINDS),
            np.uint8,
        )
        changes = (kinds[1:] != kinds[:-1]).nonzero()[0]
        changes += 1
        words = (kinds.take(changes) != 0).nonzero()[0]
        self._starts, self._ends = changes.take(words), changes[1:].take(words)

        firsts = self._starts.searchsorted(self.offsets)
        self._first_of_text = firsts[len(heading) + len(structure)]
        sizes = firsts[1:] - firsts[:-1]
        fields = (
            [Field.HEADER] * len(heading) + [Field.STRUCTURE] * len(structure) + [Field.LATIN] * len(text)
        )
        self._salts = np.array([hashing.salt(place) for place in self.places], np.uint32).repeat(sizes)
        self._fields = self._pair_fields = np.array(fields, np.uint32).repeat(sizes)
        self._ascii = self._lower.isascii()
        if not self._ascii:
            # Wherever it stands, a word is weighed against its own script, so a language is not evidence.
            prefixes = np.ndarray(len(self._lower) - 1, ">u2", self._lower, strides=(1,))
            scripts = FIELD_BY_PREFIX.take(prefixes[self._starts])
            self._fields = np.maximum(self._fields, scripts[:-1])
            self._pair_fields = np.maximum(self._fields, scripts[1:])

    def tokens(self) -> Iterator[Tokens]:
        starts, ends, lower = self._starts, self._ends, self._lower
        hashes = self._slices.hash(starts, ends)
        yield Tokens("", hashes[:-1] + self._salts, self._fields, lower, starts[:-1], ends[:-1])
        # Pairs catch phrases, and the labels of a host name.
        yield Tokens("", hashing.pairs(hashes) + self._salts, self._pair_fields, lower, starts[:-1], ends[1:])

        text = slice(self._first_of_text, -1)
        starts, ends = starts[text], ends[text]
        fields = self._fields[self._first_of_text :]
        # A shape tells shouting, prices and phone numbers, whatever their letters and digits.
        shapes = self._cased.translate(_SHAPES)
        yield Tokens(
            "shape",
            Slices(shapes).hash(starts, ends) + np.uint32(hashing.salt("shape")),
            fields,
            shapes,
            starts,
            ends,
        )
        # A stem joins inflections and misspellings.
        cuts = starts + _STEMS.take(fields)
        long = (cuts < ends).nonzero()[0]
        starts, ends = starts.take(long), cuts.take(long)
        yield Tokens(
            "stem",
            self._slices.hash(starts, ends) + np.uint32(hashing.salt("stem")),
            fields.take(long),
            lower,
            starts,
            ends,
        )
        if not self._ascii:
            yield from self._han()

    def _han(self) -> Iterator[Tokens]:
        """Characters and their pairs carry meaning where the dictionary fails: slang, names, Traditional."""
        codes = np.frombuffer(self._lower, np.uint8, offset=self._text_at)
        starts = ((codes >= 0xE4) & (codes <= 0xE9)).nonzero()[0] + self._text_at
        if len(starts):
            ends = starts + 3
            hashes = self._slices.hash(starts, ends) + np.uint32(hashing.salt("character"))
            fields = np.full(len(starts), Field.HAN, np.uint32)
            yield Tokens("character", hashes, fields, self._lower, starts, ends)
            yield Tokens("characters", hashing.pairs(hashes), fields[1:], self._lower, starts[:-1], ends[1:])
