"""SMTP's transparency rules (RFC 5321, 4.5.2), with no I/O.

Only CRLF.CRLF ends a message. A bare CR or LF becomes CRLF, and is then stuffed like any other line
end, so no later server can find a second message in the first.
"""

from collections.abc import Callable, Iterator

import numpy as np
import stringzilla

END = b"\r\n.\r\n"
PIECE = 256 * 1024

_CR, _LF = np.array(13, np.uint8), np.array(10, np.uint8)


class Unstuffer:
    """Reads one message as it arrives. A piece that needs no change is passed on without a copy."""

    def __init__(self, keep: Callable[[bytes], None]) -> None:
        self._keep = keep
        self._undecided = b""
        self._is_line_start = True

    def feed(self, data: bytes) -> bytes | None:
        """None until the message has ended, and then what came after it."""
        data, rest = self._undecided + data, None
        if self._is_line_start and data.startswith(END[2:]):
            return data[3:]
        if (end := stringzilla.find(data, END)) >= 0:
            data, rest = data[: end + 2], data[end + len(END) :]
        else:
            # A final CR may be half a line end, and a final dot half the end of the message.
            tail = (b"\r\n" + data)[-4:] if self._is_line_start and len(data) < 4 else data[-4:]
            held = 2 if tail.endswith(END[:4]) else 1 if tail.endswith((END[:3], b"\r")) else 0
            data, self._undecided = data[: len(data) - held], data[len(data) - held :]
            if not data:
                return None
        content = _replaced(data, b"\r\n.", b"\r\n") if stringzilla.contains(data, b"\r\n.") else data
        self._keep(with_crlf(content.removeprefix(b".") if self._is_line_start else content))
        self._is_line_start = data.endswith(b"\r\n")
        return rest


def _replaced(data: bytes | memoryview, old: bytes, new: bytes) -> bytes:
    """As bytes.replace, which takes twenty times as long to search."""
    return new.join(stringzilla.split(data, old))


def with_crlf(data: bytes) -> bytes:
    codes = np.frombuffer(data, np.uint8)
    if (
        stringzilla.equal((codes[:-1] == _CR).data, (codes[1:] == _LF).data)
        and data[:1] != b"\n"
        and data[-1:] != b"\r"
    ):
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")


def stuffed(head: bytes, raw: bytes, body_at: int) -> Iterator[bytes | memoryview]:
    """The wire form of head + raw[body_at:], which has CRLF line ends, in pieces and with its final dot."""
    is_line_start = True
    for data, start in (head, 0), (raw, body_at):
        for at in range(start, len(data), PIECE):
            piece = memoryview(data)[at : at + PIECE]
            if is_line_start and data.startswith(b".", at):
                yield b"."
            is_line_start = piece[-1] == 10
            yield _replaced(piece, b"\n.", b"\n..") if stringzilla.contains(piece, b"\n.") else piece
    yield END[2:]
