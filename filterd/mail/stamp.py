"""filterd's marks on a message: removing forged ones, tagging the subject, and undoing both for learning.

Everything here works on raw bytes, so that what is not edited stays exactly as it came.
"""

import io
import re
from base64 import b64encode

from filterd.mail.headers import LOOKUP_LIMIT, VALUE, section_end

# A search holds the interpreter, and with it all other mail, so a huge header is gone through in slices.
_SLICE = 256 * 1024
_OVERLAP = 1000  # Longer than anything that is searched for across slices.

QUEUE_ID = "X-Filterd-Queue-Id"
# Haraka takes only X-Spam-* headers from us, so under it ours start with this.
HARAKA_PREFIX = "X-Spam-Filterd-"

_FIELD_END = re.compile(rb"\n(?![ \t])")
_WHOLE_FIELDS = re.compile(rb"(?s:.*)\n(?=[^ \t])")
_BARE_CR = re.compile(rb"\r(?!\n)")
# Ours, and all that given_verdicts.other_verdict or a Sieve script in deploy/ believes. Exim's ACL has them too.
_VERDICT_NAME = re.compile(rb"x-(?:(?:spam|filterd)-[^\s:]*+|spam|spamd-result|rspamd-action)", re.IGNORECASE)
VERDICT_STARTS = b"x-s", b"x-f", b"x-r"  # of each of those names
_VERDICT_START = re.compile(_VERDICT_NAME.pattern + rb"[ \t]*+(?::|\Z)", re.IGNORECASE)
# Each pattern starts at the line feed before its field, which lets the search skip from line to line.
_VERDICT = re.compile(rb"\n%s(?s:.*?)(?=\n(?![ \t])|\Z)" % _VERDICT_START.pattern, re.IGNORECASE)
_QUEUE_ID = re.compile(rb"\n%s:[ \t]*(\w+)" % QUEUE_ID.encode(), re.IGNORECASE)
_RECEIVED = re.compile(rb"\nReceived:" + VALUE)
_HARAKA_ID = re.compile(rb"\n%sId:[ \t]*([0-9a-f]{32})\b" % HARAKA_PREFIX.encode(), re.IGNORECASE)
_OUR_ID = re.compile(rb"\nX-Filterd-Id:[ \t]*([0-9a-f]{32})\b[^\n]*\n", re.IGNORECASE)
_AUTHOR = re.compile(rb"\n(?:from|subject):", re.IGNORECASE)
_SUBJECT = re.compile(rb"\nsubject[ \t]*:[ \t]*", re.IGNORECASE)
_KEY_FIELDS = re.compile(rb"\n(from|to|subject|date|message-id)[ \t]*:(" + VALUE + rb")", re.IGNORECASE)


def _search(pattern: re.Pattern[bytes], data: bytes, start: int = 0) -> re.Match[bytes] | None:
    for at in range(start, len(data), _SLICE):
        if (found := pattern.search(data, at, at + _SLICE + _OVERLAP)) and found.start() < at + _SLICE:
            return found
    return None


def top(raw: bytes) -> bytes:
    """The headers in which fields are looked up, each after a line feed."""
    return b"\n" + raw[: section_end(raw, LOOKUP_LIMIT)]


def field(raw: bytes, name: str) -> bytes:
    """The first header of that name, unfolded. Empty if there is none."""
    found = re.search(rb"\n%s[ \t]*:(%s)" % (re.escape(name.encode()), VALUE), top(raw), re.IGNORECASE)
    return b" ".join(found[1].split()) if found else b""


def key_fields(raw: bytes) -> dict[bytes, bytes]:
    """The first From, To, Subject, Date and Message-ID, as written, by lower-case name."""
    return {name.lower(): value for name, value in reversed(_KEY_FIELDS.findall(top(raw)))}


def is_verdict_header(name: bytes) -> bool:
    return bool(_VERDICT_NAME.fullmatch(name))


def without_verdicts(head: bytes) -> bytes:
    """A header section without the fields that state a verdict, which anyone can forge."""
    if len(head) <= _SLICE:
        return _VERDICT.sub(b"", b"\n" + head)[1:]
    kept, start = io.BytesIO(), 0
    while len(head) - start > _SLICE:
        if fields := _WHOLE_FIELDS.match(head, start, start + _SLICE):
            end = fields.end()
            kept.write(without_verdicts(head[start:end]))
        else:  # One field fills the slice.
            found = _search(_FIELD_END, head, start)
            end = found.end() if found else len(head)
            if not _VERDICT_START.match(head, start, start + _SLICE):
                kept.write(memoryview(head)[start:end])
        start = end
    kept.write(without_verdicts(head[start:]))
    return kept.getvalue()


def without_bare_cr(head: bytes, newline: bytes) -> bytes:
    """Some readers take a lone CR for a line end, and would find a header that we had not seen."""
    mended, start = io.BytesIO(), 0
    while start < len(head):
        end = start + _SLICE + head.startswith(b"\r\n", start + _SLICE - 1)
        mended.write(_BARE_CR.sub(newline, head[start:end]))
        start = end
    return mended.getvalue()


def with_subject_tag(head: bytes, tag: str, newline: bytes) -> bytes:
    found = _search(_SUBJECT, b"".join([b"\n", head]))  # Unlike +, a large join lets other threads run.
    if not found:
        return b"Subject: " + tagged(b"", tag) + newline + head
    at = found.end() - 1
    return b"".join([head[: found.start()], found[0][1:].rstrip(b" \t"), b" ", tagged(head[at:], tag)])


def tagged(subject: bytes, tag: str) -> bytes:
    """The tag, then the subject untouched. The space keeps an encoded-word valid (RFC 2047, 5)."""
    # Readers drop the space between two encoded-words, so an encoded tag holds its own.
    word = tag.encode() if tag.isascii() else b"=?utf-8?B?%s?=" % b64encode(f"{tag} ".encode())
    return word + b" " + subject if subject else word


def _our_stamp(raw: bytes) -> re.Match[bytes] | None:
    head = top(raw)
    found = _OUR_ID.search(head)
    # We stamp above the author's headers. One further down is forged, to hide what stands above it.
    return found if found and not _AUTHOR.search(head, 0, found.start()) else None


def stamp_id(raw: bytes) -> str | None:
    """The X-Filterd-Id of a delivered copy."""
    found = _our_stamp(raw) or _HARAKA_ID.search(top(raw))
    return found[1].decode().lower() if found else None


def without_own_received(raw: bytes, queue_id: bytes) -> bytes:
    """Without the Received header that the mail server wrote for this queue ID.

    It hides that one from a milter, and does not say how many of the others stand above it.
    """
    head = top(raw)
    for received in _RECEIVED.finditer(head) if queue_id in head else ():
        if queue_id in received[0].replace(b";", b" ").split():
            return raw[: received.start()] + raw[received.end() :]
    return raw


def as_received(raw: bytes, subject_tag: str | None = None) -> bytes:
    """A delivered copy as filterd first saw it: without our stamp, what was added above it, or our tag."""
    if b"\n" not in raw:
        raw = raw.replace(b"\r", b"\r\n")  # As the proxy would have it.
    if found := _our_stamp(raw):
        raw = raw[found.end() - 1 :]
        if queue_id := _QUEUE_ID.search(found.string, 0, found.start()):
            raw = without_own_received(raw, queue_id[1])
    if subject_tag and (subject := _SUBJECT.search(top(raw))):
        at, word = subject.end() - 1, tagged(b"", subject_tag)
        if raw.startswith(word, at):
            raw = raw[:at] + raw[at + len(word) :].removeprefix(b" ")
    return raw
