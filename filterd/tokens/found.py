"""From a sheet's tokens to each message's features, and from features back to readable tokens."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import Features
from filterd.tokens.words import EDGE, MOST_MESSAGES, Sheet

# One sort puts the tokens in order: a key is the message's number, the feature, and the token's place.
_PLACE_BITS = 24
_PLACE_SHIFT, _PLACE = np.array(_PLACE_BITS), np.array((1 << _PLACE_BITS) - 1)
_MARKERS = np.arange(MOST_MESSAGES + 1, dtype=np.int64) << (32 + _PLACE_BITS)
_EDGE_SHOWN = " ¶ ".encode()

Places = NDArray[np.int64]  # Among the tokens of a sheet.


class Found:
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

    def met_at(self, own: slice) -> NDArray[np.int32]:
        """Where on the sheet each of these features' first token ends."""
        if self._met_at is None:
            ends = np.concatenate([tokens.ends for tokens in self.sheet.tokens], dtype=np.int32)
            self._met_at = ends.take(self.places)
        return self._met_at[own]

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
