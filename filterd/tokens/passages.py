"""Choose what to read of a message, and how much."""

import re
from collections.abc import Iterable
from itertools import islice

from filterd.mail import headers, html, mime
from filterd.tokens.scripts import Segmenter, fold

MAX_TEXT = 10_000  # Bytes of plain text, and as many of the text of HTML.
MAX_TEXT_PARTS = 3  # Of each type.
MAX_HIDDEN = 1000
MAX_HEADER = 300
MAX_REPEATS = 8  # Of one header.
MAX_LINKS = 200

Passage = tuple[str, bytes]  # Where it came from, and its text in UTF-8.

# Only the headers named here are read. No list of other filters' verdicts, or of what delivery and
# mail programs add, could be complete; and signatures and tracking IDs are noise.
_WRITTEN = {  # By people, in any script.
    name.encode(): name for name in ("subject", "from", "reply-to", "to", "cc", "organization")
}
_GENERATED = {  # By programs. The digits are times and serial numbers, so only their pattern is kept.
    name.encode(): name
    for name in (
        *("received", "message-id", "in-reply-to", "references", "list-id"),
        *("x-mailer", "user-agent", "x-mimeole", "x-priority", "x-msmail-priority", "importance"),
        *("auto-submitted", "x-originating-ip", "x-php-originating-script"),
    )
}
_SENDER = {"from", "reply-to", "signer"}
_READ = {*_WRITTEN, *_GENERATED, b"dkim-signature"}
_EIGHT_BIT = bytes(range(128, 256))
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_SIGNER = re.compile(rb"(?:^|;)\s*d\s*=\s*([\w.-]{1,100})")
_LINK_HOST = re.compile(r"://(?:[^\s/@<>\"']{0,100}+@)?([\w.-]{1,100})")
_WORD = re.compile(rb"[0-9A-Za-z\x80-\xff]+|[!-/:-@\[-`{-~]+")


class Reader:
    def __init__(self, words: Iterable[str], stop_words: Iterable[str]) -> None:
        self.segmenter = Segmenter(words)
        self._stop_words = {
            word
            for entry in stop_words
            for word in _WORD.findall(fold(entry).encode().lower())
            if not word.isascii() or word.isalnum()
        }

    def read(self, raw: bytes) -> list[list[Passage]]:
        """The passages of the fields HEADER, SENDER, STRUCTURE and LATIN."""
        message = mime.parse(raw)
        heading = self._headers(message)
        # A word means in the subject much what it means in the body, so the subject is read as both.
        text = [("text", words) for place, words in heading if place == "subject"][:1]
        return [
            [passage for passage in heading if passage[0] not in _SENDER],
            [passage for passage in heading if passage[0] in _SENDER],
            self._structure(message),
            text + self._bodies(message),
        ]

    def _headers(self, message: mime.Message) -> list[Passage]:
        found: list[Passage] = []
        seen: dict[bytes, int] = {}
        charset = None
        for name, value in message.headers:
            if name not in _READ:
                continue
            seen[name] = repeats = seen.get(name, 0) + 1
            if repeats > MAX_REPEATS:
                continue
            if name in _GENERATED:
                if len(value) > MAX_HEADER:  # Cut at the same word however it is folded.
                    value = b" ".join(value[: 2 * MAX_HEADER].split())[:MAX_HEADER]
                found.append((_GENERATED[name], value.translate(_ZEROS, _EIGHT_BIT)))
            elif name in _WRITTEN:
                if charset is None:
                    charset = next((part.charset for part in message.parts if part.charset), b"")
                found.append((_WRITTEN[name], self._words(headers.decode(value[:4096], charset), MAX_HEADER)))
            elif signer := _SIGNER.search(value, 0, 2048):
                found.append(("signer", signer[1]))
        return found

    def _structure(self, message: mime.Message) -> list[Passage]:
        # Charsets and transfer encodings are left out: they tell the language, not the intent.
        found = [("part", " ".join(part.media_type for part in message.parts[:12]).encode())]
        found += [("defect", defect.encode()) for defect in sorted(message.defects)]
        names = [part.filename[-60:] for part in message.parts if part.filename]
        found += [("file", self._words(name, MAX_HEADER)) for name in names[:MAX_REPEATS]]
        # Read from the source, a link counts whether it is written out, behind a button or an image.
        links = (link[1] for part in message.parts for link in _LINK_HOST.finditer(part.text))
        hosts = list(dict.fromkeys(islice(links, MAX_LINKS)))
        return found + [("link", host.encode()) for host in hosts[:20]]

    def _bodies(self, message: mime.Message) -> list[Passage]:
        found = []
        for media_type in mime.MAX_TEXT:
            texts = [part.text for part in message.parts if part.media_type == media_type and part.text]
            if len(texts) > MAX_TEXT_PARTS:  # Joined, so that decoy parts cannot take every place.
                texts[MAX_TEXT_PARTS - 1 :] = [" ".join(texts[MAX_TEXT_PARTS - 1 :])]
            # The room is split among the parts, and the longer get what the shorter leave.
            texts.sort(key=len)
            room = MAX_TEXT
            for number, text in enumerate(texts):
                limit = room // (len(texts) - number)
                room -= min(limit, len(text))
                if media_type == "text/html":
                    text, hidden = html.render(text, limit)
                    if hidden.strip():
                        found.append(("hidden", self._words(hidden, MAX_HIDDEN)))
                found.append(("text", self._words(text, limit)))
        return found

    def _words(self, text: str, limit: int) -> bytes:
        words = self.segmenter.spaced(_folded_start(text, limit))
        if self._stop_words:
            return b" ".join(word for word in _WORD.findall(words) if word.lower() not in self._stop_words)
        return words


def _folded_start(text: str, limit: int) -> bytes:
    """The first `limit` bytes that count: padding with spaces or invisible characters uses up none."""
    kept = b""
    for at in range(0, len(text), step := limit + 1000):
        kept += fold(text[at : at + step]).encode()
        if len(kept) > limit:
            kept = b" ".join(kept.split()) + b" " * kept[-1:].isspace()
            if len(kept) > limit:
                return kept[:limit].decode("utf-8", "ignore").encode()
    return kept
