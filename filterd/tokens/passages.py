"""Choose what to read of a message, and how much."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from filterd.mail import body, direction, headers, mime, octets
from filterd.tokens import structure
from filterd.tokens.scripts import Segmenter, fold

MAX_TEXT = 10_000  # Bytes of the text that is shown, and as many of attachments.
MAX_TEXT_PARTS = 3  # Of each.
MAX_UNSEEN = 4000  # Bytes of hidden text, and as many of the alternatives that are passed over.
FEW_WORDS = 3
PREHEADER = 200  # Bytes that honest mail hides, for the list of messages to show.
COMPARED = 1500  # Characters at the start of an alternative,
MOST_NEW = 1 / 3  # and how many of their words may be new before it differs from what is shown.
MAX_HEADER = 300
MAX_REPEATS = 8  # Of one header.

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
_SENDER = {"from", "reply-to"}
_ROOM = dict.fromkeys([*_WRITTEN, *_GENERATED, b"dkim-signature"], MAX_REPEATS)
_EIGHT_BIT = bytes(range(128, 256))
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_SIGNER = re.compile(rb"(?:^|;)\s*d\s*=\s*([\w.-]{1,100})")
_CONTROLS = bytes({*range(32), 127} - {*b"\t\n\v\f\r"})  # They are not shown, and so split no word.
_WORD = re.compile(rb"[0-9A-Za-z\x80-\xff]+|[!-/:-@\[-`{-~]+")


class Passages(NamedTuple):
    fields: list[list[Passage]]  # Of HEADER, SENDER, STRUCTURE and LATIN. This much is learned.
    shown: int  # How many of the text's passages are seen without opening an attachment.
    has_text: bool  # Whether more than a few words are shown.
    unseen: dict[str, str]  # Text that the reader is not shown, by where it came from. It is not yet cut.


class Reader:
    def __init__(self, words: Iterable[str], stop_words: Iterable[str]) -> None:
        self.segmenter = Segmenter(words)
        self._stop_words = {
            word
            for entry in stop_words
            for word in _WORD.findall(fold(entry).encode().lower())
            if not word.isascii() or word.isalnum()
        }

    def read(self, mail: bytes | headers.Head) -> Passages:
        message = mime.parse(headers.Head.of(mail))
        content, parts = body.read(message), message.parts
        heading, sender, subject = self._headers(message)
        shown = self._texts(content.shown)
        unseen = {}
        if content.hidden and (hidden := " ".join(content.hidden).strip()):
            unseen["hidden"] = hidden[: 3 * MAX_UNSEEN]
        if len(parts) > 1 and mime.Role.PASSED_OVER in [part.role for part in parts] and _differs(content):
            # The message is read as if it had no alternatives, so that they cannot speak for it.
            unseen["alternative"] = " ".join(content.passed_over)[: 3 * MAX_UNSEEN]
            parts = [part for part in parts if _is_no_alternative(part)]
        build = structure.passages(parts, message.defects, content)
        if names := [part.filename[-60:] for part in parts if part.filename]:
            build += [("file", self._words(name, MAX_HEADER)) for name in names[:MAX_REPEATS]]
        has_text = False
        for _, words in shown:
            has_text |= len(words.split(None, FEW_WORDS)) > FEW_WORDS
        # A word means in the subject much what it means in the body, so the subject is read as both.
        if subject is not None:
            shown.insert(0, ("text", subject))
        text = shown + self._texts(content.offered) if content.offered else shown
        return Passages([heading, sender, build, text], len(shown), has_text, unseen)

    def unseen(self, place: str, text: str, has_text: bool) -> bytes:
        """The words of unseen text. A preheader beside text that is shown has none."""
        words = b" ".join(self._words(text, MAX_UNSEEN).split())
        return b"" if place == "hidden" and has_text and len(words) <= PREHEADER else words

    def _headers(self, message: mime.Message) -> tuple[list[Passage], list[Passage], bytes | None]:
        """The passages of HEADER and of SENDER, and the words of the subject."""
        heading: list[Passage] = []
        sender: list[Passage] = []
        subject, charset, room = None, b"", _ROOM.copy()
        for part in message.parts:
            if charset := part.charset:
                break
        for name, value in message.headers:
            if not room.get(name):
                continue
            room[name] -= 1
            if place := _GENERATED.get(name):
                if len(value) > MAX_HEADER:  # Cut at the same word however it is folded.
                    value = b" ".join(value[: 2 * MAX_HEADER].split())[:MAX_HEADER]
                heading.append((place, value.translate(_ZEROS, _EIGHT_BIT)))
            elif place := _WRITTEN.get(name):
                words = self._words(direction.as_shown(headers.decode(value[:4096], charset)), MAX_HEADER)
                (sender if place in _SENDER else heading).append((place, words))
                if place == "subject" and subject is None:
                    subject = words
            elif signer := _SIGNER.search(value, 0, 2048):
                sender.append(("signer", signer[1]))
        return heading, sender, subject

    def _texts(self, texts: list[str]) -> list[Passage]:
        if len(texts) == 1:
            return [("text", self._words(texts[0], MAX_TEXT))]
        if len(texts) > MAX_TEXT_PARTS:  # Joined, so that decoy parts cannot take every place.
            texts = [*texts[: MAX_TEXT_PARTS - 1], " ".join(texts[MAX_TEXT_PARTS - 1 :])]
        # The room is split among the parts, and the longer get what the shorter leave.
        found, room = dict[int, bytes](), MAX_TEXT
        for at in sorted(range(len(texts)), key=lambda at: len(texts[at])):
            words = self._words(texts[at], limit := room // (len(texts) - len(found)))
            found[at] = words
            room -= min(limit, len(words))
        return [("text", found[at]) for at in range(len(texts))]

    def _words(self, text: str, limit: int) -> bytes:
        words = self.segmenter.spaced(_folded_start(text, limit))
        if self._stop_words:
            return b" ".join(word for word in _WORD.findall(words) if word.lower() not in self._stop_words)
        return words


def _differs(content: body.Body) -> bool:
    """Whether the alternatives say something else than what is shown, or nothing. Addresses are left out."""
    words = {*filter(str.isalpha, " ".join(content.passed_over)[:COMPARED].lower().split())}
    shown, too_many = " ".join(content.shown), MOST_NEW * len(words)
    # Honest alternatives start alike, so the start of what is shown mostly settles it.
    words.difference_update(shown[: 2 * COMPARED].lower().split()[:-1])
    if len(words) >= too_many:
        words.difference_update(shown.lower().split(None, COMPARED))
    return len(words) >= too_many


def _is_no_alternative(part: mime.Part) -> bool:
    return part.role is not mime.Role.PASSED_OVER and part.media_type != "multipart/alternative"


def _folded_start(text: str, limit: int) -> bytes:
    """The first `limit` bytes that count: padding with spaces or invisible characters uses up none."""
    kept, at, step = b"", 0, limit + 1000
    while at < len(text):
        kept += octets.without(fold(text[at : at + step]).encode(), _CONTROLS)
        at += step
        if len(kept) > limit:
            kept = octets.single_spaced(kept)
            if len(kept) > limit:
                return kept[:limit].decode("utf-8", "ignore").encode()
    return kept
