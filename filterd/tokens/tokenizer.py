"""Turn a message into features, and features back into readable tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import NDArray

from filterd.mail import domains
from filterd.mail.headers import Head
from filterd.tokens import lookalikes, portions
from filterd.tokens.fields import FIELD_SHIFT, Features, Field
from filterd.tokens.hashing import to_features
from filterd.tokens.passages import Passages, Reader
from filterd.tokens.portions import LEAD_WORDS, Portions
from filterd.tokens.words import EDGE, MOST_MESSAGES, Sheet

# One sort puts the tokens in order: a key is the message's number, the feature, and the token's place.
_PLACE_BITS = 24
_PLACE = np.uint64((1 << _PLACE_BITS) - 1)
_MARKERS = np.arange(MOST_MESSAGES, dtype=np.uint64) << (32 + _PLACE_BITS)
_WORTH_A_LEAD = 1.3  # Times its length.
_EDGE_SHOWN = " ¶ ".encode()


class _Found:
    """The tokens of one sheet."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self._rules = sheet, list(sheet.tokens())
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

    def portions(
        self, keys: NDArray[np.uint64], first: int, passages: Passages, unseen: "_Unseen | None"
    ) -> Portions:
        """Of the message that has these keys, and whose text starts with the passage `first`."""
        sheet, shown_end = self.sheet, first + passages.shown
        words = sheet.words_in(first, shown_end)
        cuts = [sheet.offset_of(first, lead) for lead in LEAD_WORDS if words > _WORTH_A_LEAD * lead]
        leads, has_offered = len(cuts), passages.shown < len(passages.fields[Field.LATIN])
        if not leads and not has_offered:
            return Portions(None, 0, False, passages.has_text, unseen)
        cuts += [sheet.offsets[shown_end] + len(EDGE) + 1] * (portions.Reach.OFFERED - leads)
        # A key has its feature's first place. The marker's is 0, the first place of the headers.
        reach = np.array(cuts).searchsorted(self._ends.take((keys & _PLACE).view(np.intp)))
        return Portions(reach.astype(np.uint8), leads, has_offered, passages.has_text, unseen)

    @cached_property
    def _ends(self) -> NDArray[np.intp]:
        return np.concatenate([tokens.ends for tokens in self._rules])

    def name(self, key: int) -> str:
        at = key & ((1 << _PLACE_BITS) - 1)
        tokens = self._rules[rule := bisect_right(self._openings, at) - 1]
        start, end = (
            tokens.starts.item(at - self._openings[rule]),
            tokens.ends.item(at - self._openings[rule]),
        )
        place = tokens.rule or self.sheet.places[bisect_right(self.sheet.offsets, start) - 1]
        text = tokens.source[start:end].replace(EDGE, _EDGE_SHOWN).decode("utf-8", "ignore")
        return f"{place}:{' '.join(text.split())[:100]}"


class _Unseen:
    """A message's unseen texts. Each word has the feature that it would have if it were shown."""

    def __init__(self, reader: Reader, passages: Passages) -> None:
        self._reader, self._texts = reader, passages.unseen
        self._has_text = passages.has_text
        self._features: list[Features] | None = None

    def __call__(self) -> list[Features]:
        if self._features is None:
            self._features = [(keys >> _PLACE_BITS).astype(np.uint32) for _, _, keys in self._read()]
        return self._features

    def names(self) -> list[str]:
        return [
            f"{place}:{found.name(key).removeprefix('text:')}"
            for place, found, keys in self._read()
            for key in keys.tolist()
        ]

    def _read(self) -> Iterator[tuple[str, _Found, NDArray[np.uint64]]]:
        for place, text in self._texts.items():
            if words := self._reader.unseen(place, text, self._has_text):
                found = _Found(Sheet([[[], [], [], [("text", words)]]]))
                yield place, found, found.keys(1)[1:]


class Reading:
    """A message's sorted features, with EVERY_MESSAGE first, and where each came from."""

    def __init__(
        self, found: _Found, keys: NDArray[np.uint64], features: Features, unseen: _Unseen | None
    ) -> None:
        self._found, self._keys, self.features, self._unseen = found, keys, features, unseen

    def names(self, indices: NDArray[np.intp]) -> list[str]:
        """Readable tokens, such as "subject:free", for the features at these indices. The marker has none.

        The indices go on past the features, into those of the unseen texts.
        """
        own, wanted = len(self._keys), indices.tolist()
        unseen = self._unseen.names() if self._unseen and max(wanted, default=0) >= own else []
        return [self._found.name(self._keys.item(at)) if at < own else unseen[at - own] for at in wanted]


class Tokenizer:
    """Thread-safe. `words` are added to jieba's dictionary, and `stop_words` are left out of the text."""

    def __init__(self, words: Iterable[str] = (), stop_words: Iterable[str] = ()) -> None:
        self._reader = Reader(words, stop_words)

    def preload(self) -> None:
        """Load the Chinese dictionary and the other lists now, so that forked workers share them."""
        lookalikes.preload()
        domains.preload()
        self._reader.segmenter.load()

    def read(self, raws: Sequence[bytes | Head]) -> list[Reading]:
        """Any bytes will do. What else is read along with a message makes no difference to it."""
        readings = []
        for at in range(0, len(raws), MOST_MESSAGES):
            messages = [*map(self._reader.read, raws[at : at + MOST_MESSAGES])]
            found = _Found(Sheet([passages.fields for passages in messages]))
            keys = found.keys(len(messages))
            features = (keys >> _PLACE_BITS).astype(np.uint32)
            edges = [*keys.searchsorted(_MARKERS[: len(messages)]).tolist(), len(keys)]
            first = found.sheet.first_text
            for passages, (start, end) in zip(messages, pairwise(edges), strict=True):
                unseen = _Unseen(self._reader, passages) if passages.unseen else None
                own = found.portions(keys[start:end], first, passages, unseen)
                readings.append(
                    Reading(found, keys[start:end], portions.attach(features[start:end], own), unseen)
                )
                first += len(passages.fields[Field.LATIN])
        return readings

    def features(self, raw: bytes | Head) -> Features:
        return self.read([raw])[0].features
