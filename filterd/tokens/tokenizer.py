"""Turn a message into features, and features back into readable tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import FIELD_SHIFT, Features
from filterd.tokens.hashing import to_features
from filterd.tokens.passages import Reader
from filterd.tokens.words import EDGE, MOST_MESSAGES, Sheet

# One sort puts the tokens in order: a key is the message's number, the feature, and the token's place.
_PLACE_BITS = 24
_MARKERS = np.arange(MOST_MESSAGES, dtype=np.uint64) << (32 + _PLACE_BITS)
_EDGE_SHOWN = " ¶ ".encode()


class _Found:
    """The tokens of one sheet."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._rules = sheet, list(sheet.tokens())
        self._openings = [0, *accumulate([len(tokens.hashes) for tokens in self._rules])]

    def keys(self, messages: int) -> NDArray[np.uint64]:
        """Sorted, with one for each feature of each message, and one for its marker."""
        hashes = np.concatenate([tokens.hashes for tokens in self._rules])
        groups = np.concatenate([tokens.groups for tokens in self._rules])
        keys = np.arange(len(hashes) + messages, dtype=np.uint64)
        keys[-messages:] = _MARKERS[:messages]
        keys[:-messages] |= (
            groups.astype(np.uint64) << FIELD_SHIFT | to_features(hashes, groups)
        ) << _PLACE_BITS
        keys.sort()
        features, first = keys >> _PLACE_BITS, np.ones(len(keys), np.bool_)
        np.not_equal(features[1:], features[:-1], out=first[1:])
        return keys.compress(first)

    def name(self, key: int) -> str:
        at = key & ((1 << _PLACE_BITS) - 1)
        tokens = self._rules[rule := bisect_right(self._openings, at) - 1]
        start, end = (
            tokens.starts.item(at - self._openings[rule]),
            tokens.ends.item(at - self._openings[rule]),
        )
        place = tokens.rule or self._sheet.places[bisect_right(self._sheet.offsets, start) - 1]
        text = tokens.source[start:end].replace(EDGE, _EDGE_SHOWN).decode("utf-8", "ignore")
        return f"{place}:{' '.join(text.split())[:100]}"


class Reading:
    """A message's sorted features, with EVERY_MESSAGE first, and where each came from."""

    def __init__(self, found: _Found, keys: NDArray[np.uint64], features: Features) -> None:
        self._found, self._keys, self.features = found, keys, features

    def names(self, indices: NDArray[np.intp]) -> list[str]:
        """Readable tokens, such as "subject:free", for the features at these indices. The marker has none."""
        return [*map(self._found.name, self._keys[indices].tolist())]


class Tokenizer:
    """Thread-safe. `words` are added to jieba's dictionary, and `stop_words` are left out of the text."""

    def __init__(self, words: Iterable[str] = (), stop_words: Iterable[str] = ()) -> None:
        self._reader = Reader(words, stop_words)

    def preload(self) -> None:
        """Load the Chinese dictionary now, so that forked workers share it."""
        self._reader.segmenter.load()

    def read(self, raws: Sequence[bytes]) -> list[Reading]:
        """Any bytes will do. What else is read along with a message makes no difference to it."""
        readings = []
        for at in range(0, len(raws), MOST_MESSAGES):
            messages = [*map(self._reader.read, raws[at : at + MOST_MESSAGES])]
            found = _Found(Sheet(messages))
            keys = found.keys(len(messages))
            features = (keys >> _PLACE_BITS).astype(np.uint32)
            edges = [*keys.searchsorted(_MARKERS[: len(messages)]).tolist(), len(keys)]
            readings += [
                Reading(found, keys[start:end], features[start:end]) for start, end in pairwise(edges)
            ]
        return readings

    def features(self, raw: bytes) -> Features:
        return self.read([raw])[0].features
