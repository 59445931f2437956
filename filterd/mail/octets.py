"""Take bytes out of a text, at little cost where it has few or none."""

import numpy as np
import stringzilla

_MANY_LINES = 50
_AS_SPACE = bytes.maketrans(b"\t\n\v\f\r", b"     ")


def without(data: bytes, unwanted: bytes) -> bytes:
    """Searching is some twenty times as fast as deleting."""
    return data.translate(None, unwanted) if stringzilla.find_first_of(data, unwanted) >= 0 else data


def without_even_breaks(lines: bytes) -> bytes:
    """Without the line ends, if there are many lines of one length, as in an attachment. Otherwise unchanged."""
    width = lines.find(b"\n") + 1
    if not width or len(lines) % width or len(lines) < _MANY_LINES * width:
        return lines
    ending = b"\r\n" if lines.endswith(b"\r\n", 0, width) else b"\n"
    count, kept = len(lines) // width, width - len(ending)
    endings = np.ndarray(count, f"V{len(ending)}", lines, kept, (width,))
    if endings.tobytes() != ending * count:
        return lines
    return np.ndarray(count, f"V{kept}", lines, 0, (width,)).tobytes() if kept else b""


def single_spaced(data: bytes) -> bytes:
    """With one space for each run of white space, and none at the start."""
    codes = np.frombuffer(stringzilla.translate(b" " + data, _AS_SPACE), np.uint8)
    is_text = codes != ord(" ")
    return bytes(codes[1:][is_text[1:] | is_text[:-1]])
