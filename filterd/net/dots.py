"""SMTP's transparency rules (RFC 5321, 4.5.2), with no I/O.

Only CRLF.CRLF ends a message. A bare CR or LF becomes CRLF, and is then stuffed like any other line
end, so no later server can find a second message in the first.
"""

import re
from collections.abc import Iterator

import numpy as np

END = b"\r\n.\r\n"
PIECE = 256 * 1024

# The regex engine skips to a pattern's first byte faster than bytes.find searches for a short string.
_LEADING_DOT = re.compile(rb"\n\.")
_STUFFING = re.compile(rb"\n\.(?<=\r\n\.)")
_END = re.compile(rb"\n\.\r\n(?<=\r\n\.\r\n)")


class Unstuffer:
    """Reads one message off the front of a buffer that is still filling."""

    def __init__(self) -> None:
        self.done = False
        self._before = b"\r\n"  # what the unread bytes follow: a line end, or anything else

    def take(self, buffer: bytearray) -> bytes:
        """Remove what can be decided, and return the content it stands for. What follows the end stays."""
        data = self._before + buffer
        # Most pieces have no line that starts with a dot, and base64 has no dot at all.
        dot = b"." in data and _LEADING_DOT.search(data)
        if dot and (found := _END.search(data, dot.start())):
            self.done, stop, used = True, found.start() + 1, found.end()
        else:
            # A final CR may be half a line end, and a final dot half the end of the message.
            undecided = 2 if data.endswith(END[:4]) else 1 if data.endswith((END[:3], b"\r")) else 0
            stop = used = len(data) - undecided
        del buffer[: used - 2]
        if stop <= 2:
            return b""
        self._before = b"\r\n" if data.startswith(b"\r\n", stop - 2) else b"--"
        return with_crlf(_STUFFING.sub(b"\n", data[:stop])[2:] if dot and dot.end() <= stop else data[2:stop])


def with_crlf(data: bytes) -> bytes:
    codes = np.frombuffer(data, np.uint8)
    if (
        (codes[:-1] == 13).tobytes() == (codes[1:] == 10).tobytes()
        and data[:1] != b"\n"
        and data[-1:] != b"\r"
    ):
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")


def stuffed(head: bytes, raw: bytes, body_at: int) -> Iterator[bytes]:
    """The wire form of head + raw[body_at:], which has CRLF line ends, in pieces and with its final dot."""
    before, size = b"\n", len(head) + len(raw) - body_at
    for at in range(0, max(size, 1), PIECE):
        piece, start = head[at : at + PIECE], body_at + max(0, at - len(head))
        piece += raw[start : start + PIECE - len(piece)]
        lead = b"." if before == b"\n" and piece.startswith(b".") else b""
        before = piece[-1:]
        if b"." in piece:
            piece = _LEADING_DOT.sub(b"\n..", piece)
        yield lead + piece + (END[2:] if at + PIECE >= size else b"")
