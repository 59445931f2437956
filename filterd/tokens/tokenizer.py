"""Turn a message into features, and features back into readable tokens."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from filterd.tokens.fields import EVERY_MESSAGE, Features
from filterd.tokens.hashing import to_features
from filterd.tokens.passages import Reader
from filterd.tokens.rules import EDGE, Sheet

_MARKER = np.array([EVERY_MESSAGE], np.uint32)
_EDGE_SHOWN = " ¶ ".encode()


class Reading:
    """A message's sorted features, with EVERY_MESSAGE first, and where each came from."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._found = sheet, list(sheet.tokens())
        hashes = np.concatenate([tokens.hashes for tokens in self._found])
        self._each = to_features(hashes, np.concatenate([tokens.fields for tokens in self._found]))
        features = np.concatenate((_MARKER, _MARKER, self._each))
        features.sort()
        first = features[1:] != features[:-1]
        first[0] = True
        self.features: Features = features[1:].compress(first)

    def names(self, features: Features) -> dict[int, str]:
        """A readable token, such as "subject:free", for each of these but the marker."""
        wanted, sheet = np.sort(features), self._sheet
        if not len(wanted):
            return {}
        places = (wanted.take(wanted.searchsorted(self._each), mode="clip") == self._each).nonzero()[0]
        firsts = dict(zip(self._each[places[::-1]].tolist(), places[::-1].tolist(), strict=True))
        firsts.pop(EVERY_MESSAGE, None)
        openings = [0, *accumulate([len(tokens.hashes) for tokens in self._found])]
        names = {}
        for feature, at in firsts.items():
            tokens = self._found[number := bisect_right(openings, at) - 1]
            start, end = tokens.starts.item(at - openings[number]), tokens.ends.item(at - openings[number])
            place = tokens.rule or sheet.places[bisect_right(sheet.offsets, start) - 1]
            text = tokens.source[start:end].replace(EDGE, _EDGE_SHOWN).decode("utf-8", "ignore")
            names[feature] = f"{place}:{' '.join(text.split())[:100]}"
        return names


class Tokenizer:
    """Thread-safe. `words` are added to jieba's dictionary, and `stop_words` are left out of the text."""

    def __init__(self, words: Iterable[str] = (), stop_words: Iterable[str] = ()) -> None:
        self._reader = Reader(words, stop_words)

    def preload(self) -> None:
        """Load the Chinese dictionary now, so that forked workers share it."""
        self._reader.segmenter.load()

    def read(self, raw: bytes) -> Reading:
        """Any bytes will do."""
        return Reading(Sheet(self._reader.read(raw)))

    def features(self, raw: bytes) -> Features:
        return self.read(raw).features

    def names(self, raw: bytes) -> dict[int, str]:
        reading = self.read(raw)
        return reading.names(reading.features)
