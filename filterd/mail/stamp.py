"""filterd's marks on a message: removing forged ones, tagging the subject, and undoing both for learning.

Everything here works on raw bytes, so that what is not edited stays exactly as it came.
"""

import io
import re
from base64 import b64encode

from filterd.mail.headers import VALUE

# A header section is far smaller; past this, looking up a field would cost more than it is worth.
LOOKUP_LIMIT = 256 * 1024

_HEADER_END = re.compile(rb"\n\r?\n")
_FIELD_END = re.compile(rb"\n(?![ \t])")
_VERDICT_NAME = rb"x-(?:spam|filterd)-[^\s:]*+[ \t]*+:"
# Each pattern starts at the line feed before its field, which lets the search skip from line to line.
_VERDICT = re.compile(rb"\n" + _VERDICT_NAME + rb"(?s:.*?)(?=\n(?![ \t])|\Z)", re.IGNORECASE)
_OUR_ID = re.compile(rb"\nX-Filterd-Id:[ \t]*([0-9a-f]{32})\b[^\n]*\n", re.IGNORECASE)
_AUTHOR = re.compile(rb"\n(?:from|subject):", re.IGNORECASE)
_SUBJECT = re.compile(rb"\nsubject[ \t]*:[ \t]*", re.IGNORECASE)
_KEY_FIELDS = re.compile(rb"\n(from|to|subject|date|message-id)[ \t]*:(" + VALUE + rb")", re.IGNORECASE)


def header_end(raw: bytes) -> int:
    """Where the empty line after the headers starts."""
    if raw.startswith((b"\r\n", b"\n")):
        return 0
    found = _HEADER_END.search(raw)
    return found.start() + 1 if found else len(raw)


def _head(raw: bytes) -> bytes:
    return b"\n" + raw[: min(header_end(raw), LOOKUP_LIMIT)]


def field(raw: bytes, name: str) -> bytes:
    """The first header of that name, unfolded. Empty if there is none."""
    found = re.search(rb"\n%s[ \t]*:(%s)" % (re.escape(name.encode()), VALUE), _head(raw), re.IGNORECASE)
    return b" ".join(found[1].split()) if found else b""


def key_fields(raw: bytes) -> dict[bytes, bytes]:
    """The first From, To, Subject, Date and Message-ID, as written, by lower-case name."""
    return {name.lower(): value for name, value in reversed(_KEY_FIELDS.findall(_head(raw)))}


def is_verdict_header(name: bytes) -> bool:
    return name.lower().startswith((b"x-spam-", b"x-filterd-"))


def without_verdicts(head: bytes) -> bytes:
    """A header section without the X-Spam-* and X-Filterd-* fields, which anyone can forge."""
    kept, start = io.BytesIO(), 0
    # In slices of whole fields: a header of many megabytes would hold the interpreter, and much memory.
    while start < len(head):
        found = _FIELD_END.search(head, start + LOOKUP_LIMIT)
        end = found.end() if found else len(head)
        kept.write(_VERDICT.sub(b"", b"\n" + head[start:end])[1:])
        start = end
    return kept.getvalue()


def with_subject_tag(head: bytes, tag: str, newline: bytes) -> bytes:
    found = _SUBJECT.search(b"\n" + head)
    if not found:
        return b"Subject: " + tagged(b"", tag) + newline + head
    at = found.end() - 1
    return head[:at].rstrip(b" \t") + b" " + tagged(head[at:], tag)


def tagged(subject: bytes, tag: str) -> bytes:
    """The tag, then the subject untouched. The space keeps an encoded-word valid (RFC 2047, 5)."""
    # Readers drop the space between two encoded-words, so an encoded tag holds its own.
    word = tag.encode() if tag.isascii() else b"=?utf-8?B?%s?=" % b64encode(f"{tag} ".encode())
    return word + b" " + subject if subject else word


def _our_stamp(raw: bytes) -> re.Match[bytes] | None:
    head = _head(raw)
    found = _OUR_ID.search(head)
    # We stamp above the author's headers. One further down is forged, to hide what stands above it.
    return found if found and not _AUTHOR.search(head, 0, found.start()) else None


def stamp_id(raw: bytes) -> str | None:
    """The X-Filterd-Id of a delivered copy."""
    found = _our_stamp(raw)
    return found[1].decode().lower() if found else None


def as_received(raw: bytes, subject_tag: str | None = None) -> bytes:
    """A delivered copy as filterd first saw it: without our stamp, what was added above it, or our tag."""
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\r\n")  # As the proxy would have it.
    if found := _our_stamp(raw):
        raw = raw[found.end() - 1 :]
    if subject_tag and (subject := _SUBJECT.search(_head(raw))):
        at, word = subject.end() - 1, tagged(b"", subject_tag)
        if raw.startswith(word, at):
            raw = raw[:at] + raw[at + len(word) :].removeprefix(b" ")
    return raw
