"""What makes two copies the same message. Stored lessons are found by this, so it must never change."""

import xxhash

from filterd.mail.stamp import header_end, key_fields

_STEP = 1 << 20


def identity(raw: bytes, fields: dict[bytes, bytes] | None = None) -> str:
    """A hash of the author's main headers and the body.

    White space and ">" do not count: servers refold headers and change line ends, and mbox files
    quote "From " lines. Message-ID alone would not do, since spammers reuse it.
    """
    fields = fields or key_fields(raw)
    names = (b"from", b"to", b"subject", b"date", b"message-id")
    digest = xxhash.xxh3_128(_squeezed(b"".join([fields.get(name, b"") + b"\0" for name in names])))
    # Text with no empty line is all header to a parser, but it is the content all the same.
    end = header_end(raw)
    for start in range(end if fields or end < len(raw) else 0, len(raw), _STEP):
        digest.update(_squeezed(raw[start : start + _STEP]))
    return digest.hexdigest()


def _squeezed(text: bytes) -> bytes:
    return text.translate(None, b" \t\r\n>")
