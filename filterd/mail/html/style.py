"""What an element's own declarations come to, whatever it stands in."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from filterd.mail.html import boxes
from filterd.mail.html.css import Declaration
from filterd.mail.html.values import CLEAR, USUAL_FONT, WORDS, Color, color, fraction, length

PILED = 2.0  # Pixels from one line to the next.

_FONT_SIZES = {"xx-small": "9px", "x-small": "10px", "small": "13px", "medium": "16px", "large": "18px"}
_FONT_SIZES |= {
    "x-large": "24px",
    "xx-large": "32px",
    "xxx-large": "48px",
    "smaller": "83%",
    "larger": "120%",
}
_INLINE = {"inline", "contents", "ruby"}
_IN_THE_LINE = {*_INLINE, "inline-block", "inline-flex", "inline-grid", "inline-table"}
_DISPLAY = re.compile(
    r"none|contents|ruby|list-item|flow-root|inline|(?:inline[- ])?(?:block|flex|grid|table)"
    r"|table-(?:cell|caption|(?:row|column|header|footer)(?:-group)?)"
)
_INHERITING = {"inherit", "unset", "revert", "currentcolor"}
_INITIAL = {"color": "black", "font-size": "medium", "visibility": "visible", "display": "inline"}
_SHORTHANDS = {"font", "background", "margin", "inset"}


class Style(NamedTuple):
    """None stands for what is inherited."""

    is_gone: bool = False  # With all that is inside.
    is_apart: bool = False  # From the words around it.
    is_invisible: bool | None = None
    font: str | None = None
    spacing: str | None = None  # Between letters.
    has_piled_lines: bool | None = None
    scale: float = 1.0
    opacity: float = 1.0
    ink: Color | None = None
    fill: Color | None = None  # It overrules the ink.
    ground: Color | None = None
    has_ink_for_ground: bool = False
    is_right_to_left: bool | None = None
    overrides_direction: bool = False


def font_size(value: str, inherited: float = 1.0) -> float | None:
    size = length(_FONT_SIZES.get(value, value), inherited, inherited)
    return size if size is not None and size >= 0 else None


def _size(value: str) -> object:
    return value if value in ("auto", "none") or value.endswith("-content") else length(value)


# An invalid value is dropped, and the one before it stands. These give None for one.
_READERS: dict[str, Callable[[str], object]] = {
    "display": _DISPLAY.fullmatch,
    "visibility": re.compile("visible|hidden|collapse").fullmatch,
    "position": re.compile("static|relative|absolute|fixed|sticky").fullmatch,
    "overflow": re.compile(r"(?:(?:visible|hidden|clip|auto|scroll)\s*){1,2}").fullmatch,
    "opacity": fraction,
    "font-size": font_size,
    **dict.fromkeys(("color", "-webkit-text-fill-color", "background-color"), color),
    **dict.fromkeys(("left", "top", "right", "bottom", "height", "width", "max-height", "max-width"), _size),
}


def of(declarations: tuple[Declaration, ...]) -> Style:
    """Later declarations win."""
    values = _winning(declarations)
    get = values.get
    display = get("display", "inline")
    if display == "none" or get("mso-hide") == "all":  # The latter only in Outlook.
        return Style(is_gone=True)
    if not boxes.PROPERTIES.isdisjoint(values):
        has_size = display not in _INLINE and not display.startswith("table-")
        if boxes.is_out_of_sight(values, has_size or get("position") in ("absolute", "fixed")):
            return Style(is_gone=True)

    opacity = fraction(values["opacity"]) or 0.0 if "opacity" in values else 1.0
    if "filter" in values:
        opacity = min(opacity, boxes.filter_opacity(values["filter"]))
    ink, fill, ground = get("color"), get("-webkit-text-fill-color"), get("background-color")
    is_gradient = "gradient(" in get("background-image", "")
    return Style(
        False,
        display not in _IN_THE_LINE,
        values["visibility"] != "visible" if "visibility" in values else None,
        get("font-size"),
        get("letter-spacing"),
        _is_piled(values["line-height"]) if "line-height" in values else None,
        boxes.scale(values) if "transform" in values or "scale" in values or "zoom" in values else 1.0,
        min(1.0, max(0.0, opacity)),
        color(ink) if ink else None,
        color(fill) if fill else None,
        _mean_color(values["background-image"]) if is_gradient else color(ground) if ground else None,
        ground == "currentcolor",
        values["direction"] == "rtl" if "direction" in values else None,
        "override" in get("unicode-bidi", ""),
    )


def _is_piled(line_height: str) -> bool:
    """Whether lines lie on top of each other. A bare number is a factor."""
    pixels = length(line_height + "em" * line_height[-1:].isdigit(), whole=USUAL_FONT)
    return pixels is not None and 0 <= pixels <= PILED


def _winning(declarations: tuple[Declaration, ...]) -> dict[str, str]:
    """Each property's value, with the shorthands spelt out."""
    values: dict[str, str] = {}
    for declaration in declarations:
        for name, value in _longhands(*declaration) if declaration[0] in _SHORTHANDS else (declaration,):
            if value == "initial":
                value = _INITIAL.get(name, "unset")
            if value == "currentcolor" and name == "background-color":
                values[name] = value
            elif value in _INHERITING:
                values.pop(name, None)
            elif name not in _READERS or _READERS[name](value) is not None:
                values[name] = value
    return values


@lru_cache(maxsize=2048)
def _longhands(name: str, value: str) -> list[Declaration]:
    words = WORDS.findall(value)
    if name == "font":
        # A bare number is the weight, but for 0.
        sizes = (word for word in words if not (word.isdigit() and word.strip("0")))
        size = next((word for word in sizes if word in _INHERITING or font_size(word) is not None), None)
        return [("font-size", size), ("line-height", "normal")] if size else []
    if name == "background":
        colors = (word for word in words if word == "currentcolor" or color(word))
        return [("background-color", next(colors, "transparent")), ("background-image", value)]
    top, right, bottom, left = boxes.sides(words or ["0"])
    if name == "inset":
        return [("top", top), ("right", right), ("bottom", bottom), ("left", left)]
    return [("margin-top", top), ("margin-left", left)]


@lru_cache(maxsize=256)
def _mean_color(gradient: str) -> Color:
    stops = [*filter(None, map(color, WORDS.findall(gradient.partition("gradient(")[2])))]
    return Color(*(sum(channel) / len(stops) for channel in zip(*stops, strict=True))) if stops else CLEAR
