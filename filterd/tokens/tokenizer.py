"""Turn a message into features, and features back into readable tokens."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from filterd.mail import domains
from filterd.mail.headers import Head
from filterd.tokens import hashing, lookalikes, portions
from filterd.tokens.fields import Features, Field
from filterd.tokens.found import Found
from filterd.tokens.passages import Passages, Reader
from filterd.tokens.portions import LEAD_WORDS, Portions
from filterd.tokens.unseen import Unseen
from filterd.tokens.words import EDGE, MOST_MESSAGES, Sheet

_WORTH_A_LEAD = 1.3  # Times its length.
_TEXT = int(Field.LATIN)


class Reading:
    """A message's sorted features, with EVERY_MESSAGE first, and where each came from."""

    __slots__ = "_found", "_own", "_unseen", "features"

    def __init__(self, found: Found, own: slice, features: Features, unseen: Unseen | None) -> None:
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
            found = Found(Sheet([passages.fields for passages in messages]), len(messages))
            first = found.sheet.first_text
            for number, passages in enumerate(messages):
                own = slice(found.edges[number], found.edges[number + 1])
                unseen = Unseen(self._reader, passages) if passages.unseen else None
                features = portions.attach(
                    found.features[own], _portions(found, own, first, passages, unseen)
                )
                readings.append(Reading(found, own, features, unseen))
                first += len(passages.fields[_TEXT])
        return readings

    def features(self, raw: bytes | Head) -> Features:
        return self.read([raw])[0].features


def _portions(found: Found, own: slice, first: int, passages: Passages, unseen: Unseen | None) -> Portions:
    """Of the message that has these features, and whose text starts with the passage `first`."""
    sheet, shown_end = found.sheet, first + passages.shown
    words = sheet.words_in(first, shown_end)
    leads = [sheet.offset_of(first, lead) for lead in LEAD_WORDS if words > _WORTH_A_LEAD * lead]
    has_offered = passages.shown < len(passages.fields[_TEXT])
    shown = sheet.offsets[shown_end] + len(EDGE) + 1 if has_offered else None
    return Portions(
        leads, shown, found.met_at(own) if leads or has_offered else None, passages.has_text, unseen
    )
