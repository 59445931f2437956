"""Text that the reader is not shown. Its features are worked out only if they could change a score."""

from collections.abc import Sequence

from filterd.tokens.fields import Features
from filterd.tokens.found import Found
from filterd.tokens.passages import Passages, Reader
from filterd.tokens.words import MOST_MESSAGES, Sheet


class Unseen:
    """One message's. Each word has the feature that it would have if it were shown."""

    def __init__(self, reader: Reader, passages: Passages) -> None:
        self._reader, self._texts, self._has_text = reader, passages.unseen, passages.has_text
        self._features: list[Features] | None = None

    @staticmethod
    def features(messages: Sequence["Unseen"]) -> list[list[Features]]:
        """For each message, those of each of its texts. Several together cost much less than each alone."""
        unread: dict[Unseen, list[Features]] = {one: [] for one in messages if one._features is None}
        texts = [(own, words) for one, own in unread.items() for _, words in one._words()]
        for at in range(0, len(texts), MOST_MESSAGES):
            some = texts[at : at + MOST_MESSAGES]
            found = _found([words for _, words in some])
            for number, (own, _) in enumerate(some):
                own.append(found.features[found.edges[number] + 1 : found.edges[number + 1]])
        for one, own in unread.items():
            one._features = own
        return [one._features or [] for one in messages]

    def names(self, indices: list[int]) -> dict[int, str]:
        """By index into the features of all the texts."""
        names, first = dict[int, str](), 0
        for origin, words in self._words():
            places = (found := _found([words])).places[1:]
            own = [at for at in indices if 0 <= at - first < len(places)]
            for at, name in zip(own, found.names(places[[at - first for at in own]]), strict=True):
                names[at] = f"{origin}:{name.removeprefix('text:')}"
            first += len(places)
        return names

    def _words(self) -> list[tuple[str, bytes]]:
        read = self._reader.unseen
        return [
            (origin, words)
            for origin, text in self._texts.items()
            if (words := read(origin, text, self._has_text))
        ]


def _found(texts: list[bytes]) -> Found:
    return Found(Sheet([[[], [], [], [("text", words)]] for words in texts]), len(texts))
