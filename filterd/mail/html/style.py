"""What an element's own declarations come to, whatever it stands in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from filterd.mail.html import boxes
from filterd.mail.html.css import Declaration, Declarations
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


_Fields = dict[str, Any]  # Of Style.
_Box = dict[str, str | None]  # The properties that act only together. None takes a value away.
Variables = tuple[tuple[str, str], ...]  # Each one's name and value.


@dataclass(slots=True, eq=False)
class Style:
    """None stands for what is inherited. It is compared by identity, and never changed once in use."""

    is_gone: bool = False  # With all that is inside.
    is_gone_in_outlook: bool = False
    is_apart: bool = False  # From the words around it.
    is_invisible: bool | None = None
    font: float | str | None = None  # Pixels, or a size that may depend on the font around it.
    spacing: str | None = None  # Between letters.
    has_piled_lines: bool | None = None
    scale: float = 1.0
    opacity: float = 1.0
    ink: Color | None = None
    fill: Color | None = None  # It overrules the ink.
    ground: Color | None = None
    gradient: Color | None = None  # Its mean. It overrules the ground.
    has_ink_for_ground: bool = False
    is_right_to_left: bool | None = None
    overrides_direction: bool = False
    has_odd_box: bool = False  # Whether it may be moved, shrunk or clipped out of sight.
    # If they set or use variables, the declarations wait here until it is known what they inherit.
    unfinished: Declarations = ()
    variables: Variables | None = None  # Once it is finished, all that it hands down.
    is_neutral: bool = False  # Whether it leaves the look of text as it is.
    has_effects: bool = False  # Whether it sets more than colours, the font and the lines.


def font_size(value: str, inherited: float = 1.0) -> float | None:
    size = length(_FONT_SIZES.get(value, value), inherited, inherited)
    return size if size is not None and size >= 0 else None


def _size(value: str) -> object:
    return value if value in ("auto", "none") or value.endswith("-content") else length(value)


def _font(size: str) -> float | str | None:
    is_fixed = _FONT_SIZES.get(size, size).endswith(("px", "pt")) and "(" not in size
    return font_size(size) if is_fixed else size


def _is_piled(line_height: str) -> bool:
    """Whether lines lie on top of each other. A bare number is a factor."""
    pixels = length(line_height + "em" * line_height[-1:].isdigit(), whole=USUAL_FONT)
    return pixels is not None and 0 <= pixels <= PILED


def _mean_color(gradient: str) -> Color:
    stops = [*filter(None, map(color, WORDS.findall(gradient.partition("gradient(")[2])))]
    channels = zip(*[(stop.red, stop.green, stop.blue, stop.alpha) for stop in stops], strict=True)
    return Color(*[sum(channel) / len(stops) for channel in channels]) if stops else CLEAR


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


# The field of Style that a property sets, and to what. An inherited value leaves it as in `_UNSTYLED`.
_FIELDS: dict[str, tuple[str, Callable[[str], object]]] = {
    "display": ("is_apart", lambda value: value not in _IN_THE_LINE),
    "mso-hide": ("is_gone_in_outlook", lambda value: value == "all"),
    "visibility": ("is_invisible", lambda value: value != "visible"),
    "font-size": ("font", _font),
    "letter-spacing": ("spacing", str),
    "line-height": ("has_piled_lines", _is_piled),
    "opacity": ("opacity", lambda value: min(1.0, max(0.0, fraction(value) or 0.0))),
    "color": ("ink", color),
    "-webkit-text-fill-color": ("fill", color),
    "background-color": ("ground", color),
    "background-image": ("gradient", lambda value: _mean_color(value) if "gradient(" in value else None),
    "direction": ("is_right_to_left", lambda value: value == "rtl"),
    "unicode-bidi": ("overrides_direction", lambda value: "override" in value),
}
_OF_DISPLAY = {"is_apart", "is_gone"}
_USUAL = {*_OF_DISPLAY, "font", "has_piled_lines", "ink", "ground", "gradient", "has_ink_for_ground"}
_UNSTYLED = Style()


def of(declarations: Declarations) -> Style:
    """Later declarations win."""
    fields: _Fields = {}
    box: _Box = {}
    for more_fields, more_box in map(_meaning, declarations):
        fields |= more_fields
        box |= more_box
    own = Style(**fields)
    own.is_gone |= own.is_gone_in_outlook
    own.is_neutral = not own.is_gone and _OF_DISPLAY.issuperset(fields)
    own.has_effects = not _USUAL.issuperset(fields)
    if own.has_odd_box and not own.is_gone:
        _weigh_box(own, {name: value for name, value in box.items() if value is not None})
    return own


def _weigh_box(own: Style, values: dict[str, str]) -> None:
    """What several properties do together."""
    display = values.get("display", "inline")
    has_size = display not in _INLINE and not display.startswith("table-")
    own.is_gone = boxes.is_out_of_sight(values, has_size or values.get("position") in ("absolute", "fixed"))
    if "filter" in values:
        own.opacity = min(own.opacity, max(0.0, boxes.filter_opacity(values["filter"])))
    if "transform" in values or "scale" in values or "zoom" in values:
        own.scale = boxes.scale(values)


@lru_cache(maxsize=4096)
def _meaning(declaration: Declaration) -> tuple[_Fields, _Box]:
    """What it sets. Styles that are new are still made of declarations that are not."""
    written, _, whole = declaration.partition(":")
    fields: _Fields = {}
    box: _Box = {}
    for name, value in _longhands(written, whole) if written in _SHORTHANDS else ((written, whole),):
        if value == "initial":
            value = _INITIAL.get(name, "unset")
        is_ink = value == "currentcolor" and name == "background-color"
        is_inherited = value in _INHERITING and not is_ink
        if not (is_ink or is_inherited) and name in _READERS and _READERS[name](value) is None:
            continue
        if name not in _FIELDS:
            box[name] = None if is_inherited else value
            if boxes.may_hide(name, value):
                fields["has_odd_box"] = True
            continue
        field, read = _FIELDS[name]
        fields[field] = getattr(_UNSTYLED, field) if is_inherited else read(value)
        if name == "display":
            fields["is_gone"], box[name] = value == "none", None if is_inherited else value
        elif name == "background-color":
            fields["has_ink_for_ground"] = is_ink
    return fields, box


def _longhands(name: str, value: str) -> list[tuple[str, str]]:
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
