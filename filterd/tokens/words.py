"""The rules that make tokens of passages.

A NumPy call costs about as much for one message as for ten, so all the passages at hand are joined,
and each rule runs once over them.
"""

import string
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from filterd.tokens import hashing
from filterd.tokens.fields import Field
from filterd.tokens.hashing import Hashes, Offsets, Slices
from filterd.tokens.passages import Passage
from filterd.tokens.scripts import FIELD_BY_PREFIX

MOST_MESSAGES = 32  # On one sheet.
FIELDS = len(Field)
_OWNER = ~np.uint32(FIELDS - 1)

# Bytes in a stem, by field: four letters of most alphabets, or one Han or kana character.
_STEMS = np.tile([4, 4, 4, 4, 8, 8, 3, 3], MOST_MESSAGES)

# It stands before every passage and after the last, as a word: so pairs tell how a passage starts
# and ends, and none joins two passages.
EDGE = b"\1"  # Not a zero byte, whose hash of 0 would make the pair equal to the word.
_JOINT = b" " + EDGE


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
    groups: Hashes  # A group is one field of one message: the message's number times FIELDS, plus the field.
    source: bytes
    starts: Offsets
    ends: Offsets


class Sheet:
    """The passages of some messages as one string of bytes, cut into words."""

    def __init__(self, messages: Sequence[Sequence[list[Passage]]]) -> None:
        """Each message has the passages of each field up to LATIN, which is the text."""
        groups, passages = list[int](), list[Passage]()
        for field in range(Field.LATIN + 1):
            text = len(groups)  # In the end, where the text starts: it all comes last.
            for number, message in enumerate(messages):
                groups += [number * FIELDS + field] * len(message[field])
                passages += message[field]
        self.places, pieces = zip(*passages, strict=True)
        self.offsets = [0, *accumulate([len(piece) + len(_JOINT) for piece in pieces])]
        self._cased = _JOINT.join([b"", *pieces, b" "])
        self._lower = self._cased.lower()
        self._slices = Slices(self._lower)
        self._text_at = self.offsets[text]
        self._starts, self._ends = _words(self._lower, self._text_at)

        # These have an item for each word but the last edge.
        firsts = self._starts.searchsorted(self.offsets)
        self._firsts: list[int] = firsts.tolist()
        self.first_text, self._first_of_text = text, self._firsts[text]
        by_passage = np.array([[*map(hashing.salt, self.places)], groups], np.uint32)
        self._salts, self._groups = by_passage.repeat(firsts[1:] - firsts[:-1], axis=1)
        self._pair_groups = self._groups

        self._ascii = self._lower.isascii()
        if not self._ascii:
            # Wherever it stands, a word is weighed against its own script, so a language is not evidence.
            prefixes = np.ndarray(len(self._lower) - 1, ">u2", self._lower, strides=(1,))
            scripts = FIELD_BY_PREFIX.take(prefixes[self._starts])
            self._owners = self._groups & _OWNER
            self._groups = np.maximum(self._groups, self._owners | scripts[:-1])
            self._pair_groups = np.maximum(self._groups, self._owners | scripts[1:])

    def tokens(self) -> Iterator[Tokens]:
        starts, ends = self._starts, self._ends
        hashes = self._slices.hash(starts, ends)
        yield Tokens("", hashes[:-1] + self._salts, self._groups, self._lower, starts[:-1], ends[:-1])
        # Pairs catch phrases, and the labels of a host name.
        pairs = hashing.pairs(hashes) + self._salts
        yield Tokens("", pairs, self._pair_groups, self._lower, starts[:-1], ends[1:])

        first = self._first_of_text
        text = starts[first:-1], ends[first:-1], self._groups[first:]
        yield self._shapes(*text)
        yield self._stems(*text)
        if not self._ascii:
            yield from self._han_characters()

    def words_in(self, first: int, end: int) -> int:
        """How many words these passages have."""
        return self._firsts[end] - self._firsts[first]

    def offset_of(self, passage: int, word: int) -> int:
        """Where a word starts, counted from the start of a passage."""
        return self._starts.item(self._firsts[passage] + word)

    def _shapes(self, starts: Offsets, ends: Offsets, groups: Hashes) -> Tokens:
        """A shape tells shouting, prices and phone numbers, whatever their letters and digits."""
        shapes = self._cased.translate(_SHAPES)
        hashes = Slices(shapes).hash(starts, ends) + hashing.salt("shape")
        return Tokens("shape", hashes, groups, shapes, starts, ends)

    def _stems(self, starts: Offsets, ends: Offsets, groups: Hashes) -> Tokens:
        """A stem joins a word's inflections and misspellings."""
        cuts = starts + _STEMS.take(groups)
        long = (cuts < ends).nonzero()[0]
        starts, ends = starts.take(long), cuts.take(long)
        hashes = self._slices.hash(starts, ends) + hashing.salt("stem")
        return Tokens("stem", hashes, groups.take(long), self._lower, starts, ends)

    def _han_characters(self) -> Iterator[Tokens]:
        """Characters and their pairs carry meaning where the dictionary fails: slang, names, Traditional."""
        codes = np.frombuffer(self._lower, np.uint8, offset=self._text_at)
        starts = ((codes >= 0xE4) & (codes <= 0xE9)).nonzero()[0] + self._text_at
        if len(starts):
            ends = starts + 3
            hashes = self._slices.hash(starts, ends) + hashing.salt("character")
            groups = self._owners.take(self._starts.searchsorted(starts, "right") - 1) | np.uint32(Field.HAN)
            yield Tokens("character", hashes, groups, self._lower, starts, ends)
            own = (groups[1:] == groups[:-1]).nonzero()[0]  # No pair joins two messages.
            yield Tokens(
                "characters", hashing.pairs(hashes)[own], groups[own], self._lower, starts[own], ends[own + 1]
            )


def _words(sheet: bytes, text_at: int) -> tuple[Offsets, Offsets]:
    """Where each word starts and ends. The sheet starts and ends with a space."""
    kinds = np.frombuffer(
        sheet[:text_at].translate(_HEADER_KINDS) + sheet[text_at:].translate(_TEXT_KINDS), np.uint8
    )
    changes = (kinds[1:] != kinds[:-1]).nonzero()[0]
    changes += 1
    words = (kinds.take(changes) != 0).nonzero()[0]
    return changes.take(words), changes[1:].take(words)
