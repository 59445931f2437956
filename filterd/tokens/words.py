"""The rules that make tokens of passages.

A NumPy call costs about as much for one message as for ten, so all the passages at hand are joined,
and each rule runs once over them.
"""

import string
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import stringzilla
from numpy.typing import NDArray

from filterd.tokens import hashing
from filterd.tokens.fields import FIELD_SHIFT, Field
from filterd.tokens.hashing import Hashes, Offsets, Slices
from filterd.tokens.passages import Passage
from filterd.tokens.scripts import FIELD_BY_PREFIX

MOST_MESSAGES = 16  # On one sheet.
FIELDS = len(Field)

# A group is one field of one message: the message's number times FIELDS, plus the field.
Groups = NDArray[np.int64]
_OWNER, _GROUP_SHIFT = np.array(-FIELDS), np.array(FIELD_SHIFT)
_OF_PASSAGES = range(Field.LATIN + 1)
_LATIN_TO_HAN = np.array(Field.HAN - Field.LATIN)

# Bytes in a stem, by field: four letters of most alphabets, or one Han or kana character.
_STEMS = np.tile([4, 4, 4, 4, 8, 8, 3, 3], MOST_MESSAGES)
_SHAPE, _STEM, _CHARACTER = (
    np.array(hashing.salt(rule), np.uint32) for rule in ("shape", "stem", "character")
)

# It stands before every passage and after the last, as a word: so pairs tell how a passage starts
# and ends, and none joins two passages.
EDGE = b"\1"  # Not a zero byte, whose hash of 0 would make the pair equal to the word.
_JOINT = b" " + EDGE
_JOINT_SIZE = len(_JOINT)


def _kinds(punctuation: int) -> bytes:
    """A word is a run of bytes of one kind. Each kind is a bit, and 0 is no word."""
    kinds = dict.fromkeys([*(string.ascii_letters + string.digits).encode(), *range(128, 256)], 1)
    kinds |= dict.fromkeys(string.punctuation.encode(), punctuation) | {EDGE[0]: 4}
    return bytes(kinds.get(byte, 0) for byte in range(256))


_HEADER_KINDS = _kinds(punctuation=0)  # There it is only syntax.
_TEXT_KINDS = _kinds(punctuation=2)  # "!!!", "$" and ">" say as much as any word.
_LOWER = bytes(range(256)).lower()
_SHAPES = bytes.maketrans(
    (string.ascii_uppercase + string.ascii_lowercase + string.digits).encode() + bytes(range(128, 256)),
    b"A" * 26 + b"a" * 26 + b"0" * 10 + b"x" * 128,
)
_HAN_STARTS = bytes(range(0xE4, 0xEA))  # In UTF-8, where each has three bytes.
_IS_HAN_START = bytes(byte in _HAN_STARTS for byte in range(256))
_HAN_SIZE = np.array(3)
_PREFIX = np.dtype(">u2")


class Tokens(NamedTuple):
    """What one rule found. Token i reads source[starts[i]:ends[i]]."""

    rule: str
    hashes: Hashes
    groups: Groups
    source: bytes
    starts: Offsets
    ends: Offsets


class Sheet:
    """The passages of some messages as one string of bytes, cut into words, and the tokens of each rule."""

    def __init__(self, messages: Sequence[Sequence[list[Passage]]]) -> None:
        """Each message has the passages of each field up to LATIN, which is the text."""
        owners: list[int] = []
        passages: list[Passage] = []
        for field in _OF_PASSAGES:
            self.first_text = len(passages)  # In the end, where the text starts: it all comes last.
            for number, message in enumerate(messages):
                owners += [number * FIELDS + field] * len(message[field])
                passages += message[field]
        self.places, pieces = zip(*passages, strict=True)
        self.offsets = [0, *accumulate([len(piece) + _JOINT_SIZE for piece in pieces])]
        self._text_at = text_at = self.offsets[self.first_text]

        cased = _JOINT.join([b"", *pieces, b" "])
        self._lower = lower = stringzilla.translate(cased, _LOWER)
        self._shapes = stringzilla.translate(cased, _SHAPES)
        self._slices = Slices(lower, self._shapes[text_at:])
        self._starts, self._ends = starts, ends = _words(lower, text_at)

        self._offsets = np.fromiter(self.offsets, np.intp, len(self.offsets))
        firsts = starts.searchsorted(self._offsets)
        self._firsts: list[int] = firsts.tolist()
        sizes = firsts[1:] - firsts[:-1]
        self._owners = np.fromiter(owners, np.int64, len(owners))
        # These have an item for each word but the last edge.
        salts = np.fromiter(map(hashing.salt, self.places), np.uint32, len(pieces)).repeat(sizes)
        groups = pair_groups = self._owners.repeat(sizes)
        if not lower.isascii():
            groups, pair_groups = self._by_script(groups)

        hashes = self._slices.hash(starts, ends)
        pairs = hashing.pairs(hashes)  # They catch phrases, and the labels of a host name.
        pairs += salts
        first = self._firsts[self.first_text]
        text = starts[first:-1], ends[first:-1], groups[first:]
        self.tokens = [
            Tokens("", hashes[:-1] + salts, groups, lower, starts, ends[:-1]),
            Tokens("", pairs, pair_groups, lower, starts, ends[1:]),
            self._word_shapes(*text),
            self._stems(*text),
            *self._han_characters(),
        ]

    def features(self) -> NDArray[np.int64]:
        """Each token's feature in the low 32 bits, under the number of its message."""
        _, hashes, groups, *_ = zip(*self.tokens, strict=True)
        features: NDArray[np.int64] = np.concatenate(groups)
        features <<= _GROUP_SHIFT
        features |= hashing.mixed(np.concatenate(hashes))
        return features

    def words_in(self, first: int, end: int) -> int:
        """How many words these passages have."""
        return self._firsts[end] - self._firsts[first]

    def offset_of(self, passage: int, word: int) -> int:
        """Where a word starts, counted from the start of a passage."""
        return self._starts.item(self._firsts[passage] + word)

    def _by_script(self, groups: Groups) -> tuple[Groups, Groups]:
        """Those of the words, and of their pairs.

        Wherever it stands, a word is weighed against its own script, so a language is not evidence.
        """
        prefixes = np.ndarray(len(self._lower) - 1, _PREFIX, self._lower, 0, (1,))
        scripts = FIELD_BY_PREFIX.take(prefixes[self._starts])
        owners = groups & _OWNER
        groups = np.maximum(groups, owners | scripts[:-1])
        return groups, np.maximum(groups, owners | scripts[1:])

    def _word_shapes(self, starts: Offsets, ends: Offsets, groups: Groups) -> Tokens:
        """A shape tells shouting, prices and phone numbers, whatever their letters and digits."""
        hashes = self._slices.hash(starts, ends, len(self._lower) - self._text_at)
        hashes += _SHAPE
        return Tokens("shape", hashes, groups, self._shapes, starts, ends)

    def _stems(self, starts: Offsets, ends: Offsets, groups: Groups) -> Tokens:
        """A stem joins a word's inflections and misspellings."""
        cuts = starts + _STEMS.take(groups)
        long = (cuts < ends).nonzero()[0]
        starts, ends = starts.take(long), cuts.take(long)
        hashes = self._slices.hash(starts, ends)
        hashes += _STEM
        return Tokens("stem", hashes, groups.take(long), self._lower, starts, ends)

    def _han_characters(self) -> list[Tokens]:
        """Characters and their pairs carry meaning where the dictionary fails: slang, names, Traditional."""
        lower, text = self._lower, self.first_text
        if stringzilla.find_first_of(lower, _HAN_STARTS, self._text_at) < 0:
            return []
        starts = np.frombuffer(stringzilla.translate(lower, _IS_HAN_START), np.bool_).nonzero()[0]
        firsts = starts.searchsorted(self._offsets[text:])
        starts = starts[firsts.item(0) :]
        ends = starts + _HAN_SIZE
        hashes = self._slices.hash(starts, ends)
        hashes += _CHARACTER
        groups = (self._owners[text:] + _LATIN_TO_HAN).repeat(firsts[1:] - firsts[:-1])
        # No pair joins two messages.
        own = slice(None) if groups.item(0) == groups.item(-1) else (groups[1:] == groups[:-1]).nonzero()[0]
        pairs = hashing.pairs(hashes)[own]
        return [
            Tokens("character", hashes, groups, lower, starts, ends),
            Tokens("characters", pairs, groups[1:][own], lower, starts[own], ends[1:][own]),
        ]


def _words(sheet: bytes, text_at: int) -> tuple[Offsets, Offsets]:
    """Where each word starts and ends. The sheet starts and ends with a space."""
    heading = stringzilla.translate(sheet[:text_at], _HEADER_KINDS)
    text = stringzilla.translate(sheet[text_at:], _TEXT_KINDS)
    kinds = np.frombuffer(b"".join((b"\0", heading, text)), np.uint8)
    before, here = kinds[:-1], kinds[1:]
    shared = before & here
    return (here != shared).nonzero()[0], (before != shared).nonzero()[0]
