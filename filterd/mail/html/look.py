"""How an element's text looks, from its own style and what it inherits."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from filterd.mail.html.css import MAX_VALUE, Declaration
from filterd.mail.html.style import Style, font_size
from filterd.mail.html.values import BLACK, USUAL_FONT, WHITE, Color, length

SMALLEST_FONT = 5.5  # Pixels.
TIGHTEST = -0.35  # Space between letters, in parts of the font size. With less they pile up.
LEAST_CONTRAST = 1.4  # #ddd on white has less, and the #ccc of honest small print has more.
MAX_VARIABLES = 100

_VARIABLE = re.compile(r"var\(\s*+(--[\w-]++)\s*+(?:,((?>[^()]++|\([^()]*+\))*))?\)")


@dataclass(slots=True, eq=False)
class Look:
    """Never changed once made. It is compared by identity, which makes it a cheap key."""

    is_invisible: bool = False
    font: float = USUAL_FONT
    spacing: float = 0.0
    has_piled_lines: bool = False
    scale: float = 1.0
    opacity: float = 1.0
    ink: Color = BLACK
    fill: Color | None = None
    ground: Color = WHITE  # A background picture is left out, as mail programs do not load it unasked.
    is_right_to_left: bool = False
    is_reversed: bool = False
    variables: tuple[Declaration, ...] = ()
    takes_room: bool = field(init=False)  # Unseen text that does leaves a gap in a word.
    is_seen: bool = field(init=False)

    def __post_init__(self) -> None:
        self.takes_room = self.font * self.scale >= SMALLEST_FONT and self.spacing > TIGHTEST * self.font
        contrast = (self.fill or self.ink).over(self.ground, self.opacity).contrast(self.ground)
        self.is_seen = (
            self.takes_room and not (self.is_invisible or self.has_piled_lines) and contrast >= LEAST_CONTRAST
        )

    def under(self, own: Style, variables: tuple[Declaration, ...]) -> "Look":
        """The look of a child that has this style."""
        font = self.font if own.font is None else font_size(own.font, self.font) or 0.0
        opacity, ink = self.opacity * own.opacity, own.ink or self.ink
        ground = ink if own.has_ink_for_ground else own.ground
        is_right_to_left = self.is_right_to_left if own.is_right_to_left is None else own.is_right_to_left
        return (Look if variables else _same_look)(
            self.is_invisible if own.is_invisible is None else own.is_invisible,
            font,
            self.spacing if own.spacing is None else length(own.spacing, font) or 0.0,
            self.has_piled_lines if own.has_piled_lines is None else own.has_piled_lines,
            self.scale * own.scale,
            opacity,
            ink,
            own.fill or self.fill,
            ground.over(self.ground, opacity) if ground else self.ground,
            is_right_to_left,
            is_right_to_left if own.overrides_direction else self.is_reversed and not own.is_apart,
            variables,
        )


_same_look = lru_cache(maxsize=4096)(Look)
PAGE = Look()


def with_variables(
    declarations: tuple[Declaration, ...], inherited: tuple[Declaration, ...]
) -> tuple[tuple[Declaration, ...], tuple[Declaration, ...]]:
    """The declarations with each `var()` spelt out, and the variables to hand down."""
    variables = dict(inherited)

    def spelt_out(value: str) -> str:
        return _VARIABLE.sub(lambda use: variables.get(use[1], use[2] or "unset"), value).strip()[:MAX_VALUE]

    for name, value in declarations:
        if name.startswith("--"):
            variables[name] = spelt_out(value)
    plain = tuple((name, spelt_out(value)) for name, value in declarations if not name.startswith("--"))
    return plain, tuple(variables.items())[-MAX_VARIABLES:]
