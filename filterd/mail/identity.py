"""What makes two copies the same message. Stored lessons are found by this, so it must never change."""

import xxhash

from filterd.mail import octets
from filterd.mail.headers import Head, section_end

_NAMES = b"from", b"to", b"subject", b"date", b"message-id"
_IGNORED = b" \t\r\n>"
_STEP = 1 << 17  # Small enough to stay in the processor's cache.
_LINE = 1000  # A step goes this much further, to end on a whole line.


def identity(mail: bytes | Head) -> str:
    """A hash of the author's main headers and the body.

    White space and ">" do not count: servers refold headers and change line ends, and mbox files
    quote "From " lines. Message-ID alone would not do, since spammers reuse it.
    """
    head = Head.of(mail)
    raw, fields = head.raw, head.first
    digest = xxhash.xxh3_128(
        b"".join([fields.get(name, b"") + b"\0" for name in _NAMES]).translate(None, _IGNORED)
    )
    # Text with no empty line is all header to a parser, but it is the content all the same.
    start = section_end(raw)
    if start == len(raw) and not any(name in fields for name in _NAMES):
        start = 0
    while start < len(raw):
        end = raw.rfind(b"\n", start + _STEP, start + _STEP + _LINE) + 1 or start + _STEP
        digest.update(octets.without(octets.without_even_breaks(raw[start:end]), _IGNORED))
        start = end
    return digest.hexdigest()
