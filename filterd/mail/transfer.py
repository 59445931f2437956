"""Transfer encodings, as they are really sent."""

import binascii
import re

import pybase64
import stringzilla

_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_ALPHABET = bytes(byte for byte in range(256) if byte not in _ALPHABET)
_PADDING = re.compile(rb"=+")
_PADDED_BREAK = re.compile(rb"=[ \t]++(?=[\r\n])")
_UUENCODE = b"x-uuencode", b"uuencode", b"x-uue"
_UU_LINE = re.compile(rb"^[!-M][ -`]{2,62}+(?=\r?$)", re.M)
_CONTROLS = bytes({*range(32), 127} - {*b"\t\n\r\x1b"})


def changes(encoding: bytes) -> bool:
    return encoding in (b"base64", b"quoted-printable", *_UUENCODE)


def decoded(data: bytes, encoding: bytes) -> tuple[bytes, bool]:
    """The content, and whether it was what the label said."""
    if encoding == b"quoted-printable":
        if stringzilla.contains(data, b"= ") or stringzilla.contains(data, b"=\t"):
            data = _PADDED_BREAK.sub(b"=", data)
        return binascii.a2b_qp(data), True
    if encoding == b"base64":
        if _is_clean_base64(data):
            return from_base64(data), True
        # Mail programs skip stray marks, so text may be hidden behind them.
        content = from_base64(data)
        return content if _is_text(content[:300]) else data, False
    if encoding in _UUENCODE and (lines := _UU_LINE.findall(data)):
        return b"".join(map(_from_uuencode, lines)), True
    return data, True


def from_base64(data: bytes) -> bytes:
    """Never fails. Padding may be missing, or may come in the middle where encoded pieces were joined."""
    data = data.rstrip(b"=\r\n")
    if b"=" in data:
        return b"".join(map(_from_unpadded, _PADDING.split(data, 256)))
    return _from_unpadded(data)


def _from_unpadded(piece: bytes) -> bytes:
    letters = piece.translate(None, _NOT_ALPHABET)
    over = len(letters) % 4
    # One letter left over is less than a byte.
    return pybase64.b64decode(letters[:-1] if over == 1 else letters + b"=" * (-over % 4))


def _from_uuencode(line: bytes) -> bytes:
    """The first character says how many bytes the line holds."""
    return binascii.a2b_uu(b"M" + line[1:61])[: line[0] - ord(" ")]


def _is_clean_base64(data: bytes) -> bool:
    """Prose has spaces and punctuation. Only the start counts, as mailing lists append a footer."""
    start = b"".join(map(bytes.strip, data[:200].partition(b"=")[0].splitlines()))
    return len(start.translate(None, _ALPHABET)) * 25 <= len(start)


def _is_text(data: bytes) -> bool:
    """Prose that is decoded as base64 gives random bytes, of which one in nine is a control."""
    controls = len(data) - len(data.translate(None, _CONTROLS))
    return controls * 100 < len(data) and (len(data) > 100 or data.isascii())
