"""SMTP's transparency rules (RFC 5321, 4.5.2), with no I/O.

Only CRLF.CRLF ends a message. A bare CR or LF becomes CRLF, and is then stuffed like any other line
end, so no later server can find a second message in the first.
"""

from collections.abc import Iterator

import numpy as np
import stringzilla

END = b"\r\n.\r\n"
PIECE = 256 * 1024


class Unstuffer:
    """Reads one message off the front of a buffer that is still filling."""

    def __init__(self) -> None:
        self.done = False
        self._before = b"\r\n"  # what the unread bytes follow: a line end, or anything else

    def take(self, buffer: bytearray) -> bytes:
        """Remove what can be decided, and return the content it stands for. What follows the end stays."""
        data = self._before + buffer
        if (end := stringzilla.find(data, END)) >= 0:
            self.done, stop, used = True, end + 2, end + len(END)
        else:
            # A final CR may be half a line end, and a final dot half the end of the message.
            undecided = 2 if data.endswith(END[:4]) else 1 if data.endswith((END[:3], b"\r")) else 0
            stop = used = len(data) - undecided
        del buffer[: used - 2]
        if stop <= 2:
            return b""
        self._before = b"\r\n" if data.startswith(b"\r\n", stop - 2) else b"--"
        if stringzilla.find(data, b"\r\n.", 0, stop) < 0:
            return with_crlf(data[2:stop])
        return with_crlf(_replaced(data[:stop], b"\r\n.", b"\r\n")[2:])


def _replaced(data: bytes, old: bytes, new: bytes) -> bytes:
    """As bytes.replace, which takes twenty times as long to search."""
    return new.join(stringzilla.split(data, old))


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
    is_line_start, size = True, len(head) + len(raw) - body_at
    for at in range(0, size or 1, PIECE):
        start = body_at + max(0, at - len(head))
        piece = head[at : at + PIECE]
        piece += raw[start : start + PIECE - len(piece)]
        if stringzilla.find(piece, b"\n.") >= 0:
            piece = _replaced(piece, b"\n.", b"\n..")
        if is_line_start and piece.startswith(b"."):
            piece = b"." + piece
        is_line_start = piece.endswith(b"\n")
        yield piece if at + PIECE < size else piece + END[2:]
