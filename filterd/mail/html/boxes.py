"""Whether an element's box is put where nothing in it can be seen: off the page, shrunk or clipped away."""

import re
from typing import TypeVar

from filterd.mail.html.values import WINDOW, WORDS, fraction, length

FAR_BEFORE = -300.0  # Pixels left of its place, or above it. Honest layouts overlap by less.
FAR_AFTER = 2 * WINDOW
SLIT = 5.0  # Pixels through which nothing can be read.
BLURRED = 4.0

_SUSPECT = {"position", "transform", "translate", "scale", "zoom", "filter", "content-visibility"}
_SUSPECT |= {"clip", "clip-path", "overflow", "overflow-x", "overflow-y"}

_Value = TypeVar("_Value")
_CALL = re.compile(r"([a-z3]++)\(((?>[^()]++|\([^()]*+\))*)\)")
_CLIPS = re.compile("hidden|clip|auto|scroll")
_MOVING = "margin-left", "text-indent"
_PLACING = *_MOVING, "left", "top", "right", "bottom"


def may_hide(name: str, value: str) -> bool:
    """Whether the box is worth a closer look. With no such declaration it is in sight, and at its own size."""
    if name in _MOVING or name == "margin-top":
        return not FAR_BEFORE < (length(value) or 0.0) < FAR_AFTER
    return name in _SUSPECT


def is_out_of_sight(style: dict[str, str], has_size: bool) -> bool:
    """`has_size` is false for inline elements and table cells, which grow to hold their content."""
    if style.get("content-visibility") == "hidden" or (has_size and _is_shut(style)):
        return True
    if (offsets := _offsets(style)) and (min(offsets) <= FAR_BEFORE or max(offsets) >= FAR_AFTER):
        return True
    if (shape := style.get("clip-path") or style.get("clip")) and _is_clipped(shape):
        return True
    return "filter" in style and any(
        name == "blur" and max(sizes) >= BLURRED for name, sizes in _calls(style["filter"])
    )


def scale(style: dict[str, str]) -> float:
    """How much the box is magnified, in the direction where that is least."""
    factor = 1.0
    for name, sizes in _calls(f"{style.get('transform', '')} scale({style.get('scale', 1)})", whole=1):
        if name.startswith("scale"):
            factor *= min(map(abs, sizes[:2]))
        elif name == "matrix" and len(sizes) == 6:
            factor *= abs(sizes[0] * sizes[3] - sizes[1] * sizes[2]) ** 0.5
    if re.search(r"rotate[xy]\(\s*-?(?:90|270)deg", style.get("transform", "")):
        return 0.0  # Seen edge on.
    return factor * (fraction(style.get("zoom", "1")) or 1.0)


def filter_opacity(value: str) -> float:
    return min((sizes[0] for name, sizes in _calls(value, whole=1) if name == "opacity"), default=1.0)


def _offsets(style: dict[str, str]) -> list[float]:
    """Each way in which the box is moved right or down."""
    is_placed = style.get("position") in ("absolute", "fixed", "relative")
    offsets = [length(style[name]) or 0.0 for name in (_PLACING if is_placed else _MOVING) if name in style]
    if "margin-top" in style:  # A wide one only makes the reader scroll.
        offsets.append(min(0.0, length(style["margin-top"]) or 0.0))
    if "transform" in style or "translate" in style:
        # Percentages are of the box itself, and -50% centres it.
        moves = _calls(f"{style.get('transform', '')} translate({style.get('translate', 0)})", whole=400)
        offsets += [size for name, sizes in moves if name.startswith("translate") for size in sizes]
    return offsets


def _is_shut(style: dict[str, str]) -> bool:
    if not _CLIPS.search(
        style.get("overflow", "") + style.get("overflow-x", "") + style.get("overflow-y", "")
    ):
        return False
    for side in "height", "width":
        least, *most = (length(style.get(bound + side, "")) for bound in ("min-", "", "max-"))
        if any(size is not None and max(size, least or 0.0) <= SLIT for size in most):
            return True
    return False


def _is_clipped(shape: str) -> bool:
    for name, sizes in _calls(shape):
        if name == "rect" and len(sizes) == 4:
            top, right, bottom, left = sizes
            return min(bottom - top, right - left) <= SLIT
        if name == "inset":
            top, right, bottom, left = sides(sizes)
            return max(top + bottom, left + right) >= WINDOW - SLIT
        if name == "polygon":
            return len(set(sizes[::2])) < 2 or len(set(sizes[1::2])) < 2
        if name in ("circle", "ellipse"):
            return sizes[0] <= SLIT
    return False


def sides(values: list[_Value]) -> list[_Value]:
    """Top, right, bottom and left, from a shorthand of one to four values."""
    return [*values, values[1]] if len(values) == 3 else (values * 4)[:4]


def _calls(value: str, whole: float = WINDOW) -> list[tuple[str, list[float]]]:
    """The functions in a value that have lengths for arguments."""
    calls = []
    for name, arguments in _CALL.findall(value):
        sizes = (length(word, whole=whole) for word in WORDS.findall(arguments))
        if known := [size for size in sizes if size is not None]:
            calls.append((name, known))
    return calls
