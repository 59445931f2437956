"""CSS lengths and colours as numbers. Each reader gives None for a value that a mail program would drop."""

import re
from functools import lru_cache

from tinycss2 import color4

WINDOW = 800.0  # Pixels, wide and high.
USUAL_FONT = 16.0

_PIXELS = {"": 1.0, "px": 1.0, "pt": 4 / 3, "pc": 16.0, "in": 96.0, "cm": 37.8, "mm": 3.78, "q": 0.945}
_PIXELS |= {"rem": USUAL_FONT} | dict.fromkeys(("vw", "vh", "vmin", "vmax"), WINDOW / 100)
_OF_THE_FONT = {"em": 1.0, "lh": 1.2, "ex": 0.5, "ch": 0.5}
_LENGTH = re.compile(r"([+-]?(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d{1,2})?)([a-z]*+|%)", re.A)
_INNERMOST_CALL = re.compile(r"(?<![a-z])(calc|min|max|clamp|)\(([^()]*+)\)")
_HEX = re.compile(r"#(?:[0-9a-f]{3}){1,2}")
_RGB = re.compile(r"rgba?\( ?(\d{1,3}), ?(\d{1,3}), ?(\d{1,3})(?:, ?(\d?\.?\d{1,9}))? ?\)", re.A)
_OTHER_COLOR = re.compile(r"#\w++|[a-z]++|[a-z]++\([^()]*+\)")
_SYSTEM_COLORS = dict.fromkeys(("window", "canvas", "field", "buttonface", "highlighttext"), "white")
_SYSTEM_COLORS |= dict.fromkeys(("windowtext", "canvastext", "fieldtext", "buttontext"), "black")
WORDS = re.compile(r"[\w-]++\((?>[^()]++|\([^()]*+\))*\)|[^\s,/()]++")  # Of a value. A call is one word.


class Color:
    """Each channel is from 0 to 1."""

    __slots__ = ("alpha", "blue", "brightness", "green", "red")

    def __init__(self, red: float, green: float, blue: float, alpha: float = 1.0) -> None:
        self.red, self.green, self.blue, self.alpha = red, green, blue, alpha
        # WCAG's contrast is the ratio of two of these: from 1 for none to 21 for black on white.
        self.brightness: float = 0.2126 * red**2.2 + 0.7152 * green**2.2 + 0.0722 * blue**2.2 + 0.05

    def over(self, ground: "Color", opacity: float) -> "Color":
        """What shows where this is painted on a solid ground."""
        own = self.alpha * opacity
        if own == 1:
            return self
        if own == 0:
            return ground
        under = 1 - own
        return Color(
            self.red * own + ground.red * under,
            self.green * own + ground.green * under,
            self.blue * own + ground.blue * under,
        )


BLACK, WHITE, CLEAR = Color(0, 0, 0), Color(1, 1, 1), Color(0, 0, 0, 0)


@lru_cache(maxsize=4096)
def color(value: str) -> Color | None:
    # The library takes ten times as long over the two usual forms.
    if _HEX.fullmatch(value):
        red, green, blue = bytes.fromhex(value[1:] if len(value) == 7 else "".join(2 * c for c in value[1:]))
        return Color(red / 255, green / 255, blue / 255)
    if rgb := _RGB.fullmatch(value):
        return _clamped(int(rgb[1]) / 255, int(rgb[2]) / 255, int(rgb[3]) / 255, float(rgb[4] or 1))
    if not _OTHER_COLOR.fullmatch(value):
        return None
    found = color4.parse_color(_SYSTEM_COLORS.get(value, value))
    if not isinstance(found, color4.Color):
        return None
    channels = [channel or 0.0 for channel in found.coordinates]
    if found.space in ("hsl", "hwb"):
        channels = found.to("srgb").coordinates
    elif found.space.endswith(("lab", "lch")):  # Only the lightness matters here.
        channels = [channels[0] / (1 if found.space.startswith("ok") else 100)] * 3
    return _clamped(*channels, found.alpha)


def _clamped(*channels: float) -> Color:
    return Color(*[min(1.0, max(0.0, channel)) for channel in channels])


@lru_cache(maxsize=4096)
def length(value: str, font: float = USUAL_FONT, whole: float = WINDOW) -> float | None:
    """In pixels. `whole` is what 100% comes to."""
    while "(" in value and (call := _INNERMOST_CALL.search(value)):
        sums = [_sum(argument, font, whole) for argument in call[2].split(",")]
        known = sorted(one for one in sums if one is not None)
        if len(known) < len(sums):
            return None
        result = known[{"min": 0, "max": -1}.get(call[1], len(known) // 2)]
        value = f"{value[: call.start()]}{result:.6g}{value[call.end() :]}"
    if not (found := _LENGTH.fullmatch(value)):
        return None
    number, unit = float(found[1]), found[2]
    if unit in _OF_THE_FONT:
        return number * _OF_THE_FONT[unit] * font
    if unit == "%":
        return number * whole / 100
    return number * _PIXELS[unit] if unit in _PIXELS else None


def fraction(value: str) -> float | None:
    """A number, or a percentage of 1."""
    return length(value, whole=1.0)


def _sum(expression: str, font: float, whole: float) -> float | None:
    terms, operator = list[float](), "+"
    for word in expression.replace("*", " * ").replace("/", " / ").split():
        if word in ("+", "-", "*", "/"):
            operator = word
        elif (number := length(word, font, whole)) is None:
            return None
        elif operator in "+-":
            terms.append(number if operator == "+" else -number)
        elif terms and (number or operator == "*"):
            terms[-1] *= number if operator == "*" else 1 / number
    return sum(terms) if terms else None
