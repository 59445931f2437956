"""Turn a message into features, and features back into readable tokens."""

from bisect import bisect_right
from collections.abc import Iterable

import numpy as np

from filterd.tokens.fields import EVERY_MESSAGE, Features
from filterd.tokens.hashing import to_features
from filterd.tokens.passages import Reader
from filterd.tokens.rules import EDGE, Sheet

_MARKER = np.array([EVERY_MESSAGE], np.uint32)


class Tokenizer:
    """Thread-safe. `words` are added to jieba's dictionary, and `stop_words` are left out of the text."""

    def __init__(self, words: Iterable[str] = (), stop_words: Iterable[str] = ()) -> None:
        self._reader = Reader(words, stop_words)

    def preload(self) -> None:
        """Load the Chinese dictionary now, so that forked workers share it."""
        self._reader.segmenter.load()

    def features(self, raw: bytes) -> Features:
        """The message's features, with EVERY_MESSAGE first. Any bytes will do."""
        found = list(Sheet(self._reader.read(raw)).tokens())
        hashes = np.concatenate([tokens.hashes for tokens in found])
        fields = np.concatenate([tokens.fields for tokens in found])
        features = np.concatenate((_MARKER, _MARKER, to_features(hashes, fields)))
        features.sort()
        first = features[1:] != features[:-1]
        first[0] = True
        return features[1:].compress(first)

    def names(self, raw: bytes) -> dict[int, str]:
        """A readable token, such as "subject:free", for each feature but the marker."""
        sheet = Sheet(self._reader.read(raw))
        names: dict[int, str] = {}
        for tokens in sheet.tokens():
            features = to_features(tokens.hashes, tokens.fields).tolist()
            for feature, start, end in zip(
                features, tokens.starts.tolist(), tokens.ends.tolist(), strict=True
            ):
                place = tokens.rule or sheet.places[bisect_right(sheet.offsets, start) - 1]
                text = tokens.source[start:end].replace(EDGE, " ¶ ".encode()).decode("utf-8", "ignore")
                names.setdefault(feature, f"{place}:{' '.join(text.split())[:100]}")
        names.pop(EVERY_MESSAGE, None)
        return names
