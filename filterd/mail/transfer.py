"""Base64, as it is really sent."""

import binascii
import re

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_ALPHABET = bytes(byte for byte in range(256) if byte not in _ALPHABET)
_PADDING = re.compile(rb"=+")


def from_base64(data: bytes) -> bytes:
    """Never fails. Padding may be missing, or may come in the middle where encoded pieces were joined."""
    pieces = (piece.translate(None, _NOT_ALPHABET) for piece in _PADDING.split(data, 256))
    # One letter left over is less than a byte, and surplus padding is ignored.
    return b"".join(
        binascii.a2b_base64(piece[: -1 if len(piece) % 4 == 1 else None] + b"==") for piece in pieces
    )


def is_base64(data: bytes) -> bool:
    """Prose has spaces and punctuation. Only the start counts, as mailing lists append a footer."""
    start = b"".join(line.strip() for line in data[:200].partition(b"=")[0].splitlines())
    return len(start.translate(None, _ALPHABET)) * 25 <= len(start)
