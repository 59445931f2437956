"""What makes two copies the same message. Stored lessons are found by this, so it must never change."""

import xxhash

from filterd.mail.headers import Head, section_end

_NAMES = b"from", b"to", b"subject", b"date", b"message-id"
_STEP = 1 << 20


def identity(mail: bytes | Head) -> str:
    """A hash of the author's main headers and the body.

    White space and ">" do not count: servers refold headers and change line ends, and mbox files
    quote "From " lines. Message-ID alone would not do, since spammers reuse it.
    """
    head = Head.of(mail)
    raw, fields = head.raw, head.first
    digest = xxhash.xxh3_128(_squeezed(b"".join([fields.get(name, b"") + b"\0" for name in _NAMES])))
    # Text with no empty line is all header to a parser, but it is the content all the same.
    end = section_end(raw)
    if end == len(raw) and fields.keys().isdisjoint(_NAMES):
        end = 0
    for start in range(end, len(raw), _STEP):
        digest.update(_squeezed(raw[start : start + _STEP]))
    return digest.hexdigest()


def _squeezed(text: bytes) -> bytes:
    return text.translate(None, b" \t\r\n>")
