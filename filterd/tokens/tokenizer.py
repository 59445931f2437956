"""Turn a message into features."""

from collections.abc import Iterable

import numpy as np
import xxhash

from filterd.mail import headers, html, mime
from filterd.tokens.fields import FIELD_SHIFT, Features, Field
from filterd.tokens.scripts import Segmenter

_IGNORED = (
    b"x-spam",
    b"x-filterd",
    b"return-path",
    b"delivered-to",
    b"x-original-to",
    b"status",
    b"content-",
)


class Tokenizer:
    def __init__(self, words: Iterable[str] = (), stop_words: Iterable[str] = ()) -> None:
        self._segmenter = Segmenter(words)
        self._stop = set(stop_words)

    def preload(self) -> None:
        self._segmenter.load()

    def features(self, raw: bytes) -> Features:
        return np.array([0, *sorted(self.names(raw))], np.uint32)

    def names(self, raw: bytes) -> dict[int, str]:
        message = mime.parse(raw)
        texts = [
            (Field.HEADER, name.decode(), headers.decode(value[:500]))
            for name, value in message.headers
            if not name.startswith(_IGNORED)
        ]
        for part in message.parts[:8]:
            text = html.render(part.text).visible if part.media_type == "text/html" else part.text
            texts.append((Field.LATIN, "text", text[:8000]))
        return {
            field << FIELD_SHIFT
            | (xxhash.xxh32_intdigest(f"{place}:{word}".encode()) >> 3 or 1): f"{place}:{word}"
            for field, place, text in texts
            for word in set(self._segmenter.spaced(text).decode().lower().split()) - self._stop
        }
