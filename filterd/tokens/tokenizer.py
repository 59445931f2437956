"""Turn a message into features, and features back into readable tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from filterd.mail import domains
from filterd.mail.headers import Head
from filterd.tokens import hashing, lookalikes, portions
from filterd.tokens.fields import Features, Field
from filterd.tokens.passages import Passages, Reader
from filterd.tokens.portions import LEAD_WORDS, Portions
from filterd.tokens.words import EDGE, MOST_MESSAGES, Sheet

# One sort puts the tokens in order: a key is the message's number, the feature, and the token's place.
_PLACE_BITS = 24
_PLACE_SHIFT, _PLACE = np.array(_PLACE_BITS), np.array((1 << _PLACE_BITS) - 1)
_MARKERS = np.arange(MOST_MESSAGES + 1, dtype=np.int64) << (32 + _PLACE_BITS)
_WORTH_A_LEAD = 1.3  # Times its length.
_EDGE_SHOWN = " ¶ ".encode()
_TEXT = int(Field.LATIN)

Places = NDArray[np.int64]  # Among the tokens of a sheet.


class _Found:
    """The features of the messages on one sheet: for each its marker, then its own in order."""

    def __init__(self, sheet: Sheet, messages: int) -> None:
        self.sheet = sheet
        keys = sheet.features()
        keys <<= _PLACE_SHIFT
        keys |= np.arange(len(keys))
        keys = np.concatenate((keys, _MARKERS[:messages]))
        keys.sort()

        # No message ends on a feature of 0, so every marker is new.
        features, is_new = (keys >> _PLACE_SHIFT).astype(np.uint32), np.empty(len(keys), np.bool_)
        is_new[0] = True
        np.not_equal(features[1:], features[:-1], out=is_new[1:])
        new = is_new.nonzero()[0]
        self.features: Features = features.take(new)
        keys = keys.take(new)
        self.edges: list[int] = keys.searchsorted(_MARKERS[: messages + 1]).tolist()  # Of the messages.
        keys &= _PLACE
        self.places: Places = keys  # Of each feature's first token. A marker's is 0, in the headers.
        self._openings = [0, *accumulate([len(tokens.hashes) for tokens in sheet.tokens])]
        self._met_at: NDArray[np.int32] | None = None

    def portions(self, own: slice, first: int, passages: Passages, unseen: "_Unseen | None") -> Portions:
        """Of the message that has these features, and whose text starts with the passage `first`."""
        sheet, shown_end = self.sheet, first + passages.shown
        words = sheet.words_in(first, shown_end)
        leads = []
        for lead in LEAD_WORDS:
            if words > _WORTH_A_LEAD * lead:
                leads.append(sheet.offset_of(first, lead))
        has_offered = passages.shown < len(passages.fields[_TEXT])
        if not leads and not has_offered:
            return Portions(leads, None, None, passages.has_text, unseen)
        if self._met_at is None:
            ends = np.concatenate([tokens.ends for tokens in sheet.tokens], dtype=np.int32)
            self._met_at = ends.take(self.places)
        shown = sheet.offsets[shown_end] + len(EDGE) + 1 if has_offered else None
        return Portions(leads, shown, self._met_at[own], passages.has_text, unseen)

    def names(self, places: Places) -> list[str]:
        sheet, openings, names = self.sheet, self._openings, []
        for place in places.tolist():
            number = bisect_right(openings, place) - 1
            rule, _, _, source, starts, ends = sheet.tokens[number]
            place -= openings[number]
            start = starts.item(place)
            text = source[start : ends.item(place)].replace(EDGE, _EDGE_SHOWN).decode("utf-8", "ignore")
            origin = rule or sheet.places[bisect_right(sheet.offsets, start) - 1]
            names.append(f"{origin}:{' '.join(text.split())[:100]}")
        return names


class _Unseen:
    """A message's unseen texts. Each word has the feature that it would have if it were shown."""

    def __init__(self, reader: Reader, passages: Passages) -> None:
        self._reader, self._texts = reader, passages.unseen
        self._has_text = passages.has_text
        self._features: list[Features] | None = None

    def __call__(self) -> list[Features]:
        if self._features is None:
            self._features = [found.features[1:] for _, found in self._read()]
        return self._features

    def names(self, indices: list[int]) -> dict[int, str]:
        """By index into the features of all the texts."""
        names, first = dict[int, str](), 0
        for origin, found in self._read():
            places = found.places[1:]
            own = [at for at in indices if 0 <= at - first < len(places)]
            for at, name in zip(own, found.names(places[[at - first for at in own]]), strict=True):
                names[at] = f"{origin}:{name.removeprefix('text:')}"
            first += len(places)
        return names

    def _read(self) -> Iterator[tuple[str, _Found]]:
        for origin, text in self._texts.items():
            if words := self._reader.unseen(origin, text, self._has_text):
                yield origin, _Found(Sheet([[[], [], [], [("text", words)]]]), 1)


class Reading:
    """A message's sorted features, with EVERY_MESSAGE first, and where each came from."""

    __slots__ = "_found", "_own", "_unseen", "features"

    def __init__(self, found: _Found, own: slice, features: Features, unseen: _Unseen | None) -> None:
        self._found, self._own, self.features, self._unseen = found, own, features, unseen

    def names(self, indices: NDArray[np.intp]) -> list[str]:
        """Readable tokens, such as "subject:free", for the features at these indices. The marker has none.

        The indices go on past the features, into those of the unseen texts.
        """
        places = self._found.places[self._own]
        names = self._found.names(places.take(indices, mode="clip"))
        if self._unseen:
            beyond = (indices - len(places)).tolist()
            if max(beyond, default=-1) >= 0:
                unseen = self._unseen.names(beyond)
                return [name if at < 0 else unseen[at] for at, name in zip(beyond, names, strict=True)]
        return names


class Tokenizer:
    """Thread-safe. `words` are added to jieba's dictionary, and `stop_words` are left out of the text."""

    def __init__(self, words: Iterable[str] = (), stop_words: Iterable[str] = ()) -> None:
        self._reader = Reader(words, stop_words)

    def preload(self) -> None:
        """Load the Chinese dictionary and the other lists now, so that forked workers share them."""
        hashing.preload()
        lookalikes.preload()
        domains.preload()
        self._reader.segmenter.load()

    def read(self, raws: Sequence[bytes | Head]) -> list[Reading]:
        """Any bytes will do. What else is read along with a message makes no difference to it."""
        readings = []
        for at in range(0, len(raws), MOST_MESSAGES):
            messages = [*map(self._reader.read, raws[at : at + MOST_MESSAGES])]
            found = _Found(Sheet([passages.fields for passages in messages]), len(messages))
            first = found.sheet.first_text
            for number, passages in enumerate(messages):
                own = slice(found.edges[number], found.edges[number + 1])
                unseen = _Unseen(self._reader, passages) if passages.unseen else None
                features = portions.attach(found.features[own], found.portions(own, first, passages, unseen))
                readings.append(Reading(found, own, features, unseen))
                first += len(passages.fields[_TEXT])
        return readings

    def features(self, raw: bytes | Head) -> Features:
        return self.read([raw])[0].features
