"""How an element's text looks, from its own style and what it inherits."""

import re
from dataclasses import dataclass
from functools import lru_cache

from filterd.mail.html.css import MAX_VALUE, Declarations
from filterd.mail.html.style import Style, Variables, font_size
from filterd.mail.html.values import BLACK, USUAL_FONT, WHITE, Color, length

SMALLEST_FONT = 5.5  # Pixels.
TIGHTEST = -0.35  # Space between letters, in parts of the font size. With less they pile up.
LEAST_CONTRAST = 1.4  # #ddd on white has less, and the #ccc of honest small print has more.
MAX_VARIABLES = 100

_VARIABLE = re.compile(r"var\(\s*+(--[\w-]++)\s*+(?:,((?>[^()]++|\([^()]*+\))*))?\)")


@dataclass(slots=True, eq=False)
class Effects:
    """What is inherited but seldom set, so that most elements can share it with their parents."""

    is_invisible: bool = False
    spacing: float = 0.0
    scale: float = 1.0
    opacity: float = 1.0
    fill: Color | None = None
    is_right_to_left: bool = False
    is_reversed: bool = False
    variables: Variables = ()

    def under(self, own: Style, font: float) -> "Effects":
        is_right_to_left = self.is_right_to_left if own.is_right_to_left is None else own.is_right_to_left
        return Effects(
            self.is_invisible if own.is_invisible is None else own.is_invisible,
            self.spacing if own.spacing is None else length(own.spacing, font) or 0.0,
            self.scale * own.scale,
            self.opacity * own.opacity,
            own.fill or self.fill,
            is_right_to_left,
            is_right_to_left if own.overrides_direction else self.is_reversed and not own.is_apart,
            self.variables if own.variables is None else own.variables,
        )


class Look:
    """Never changed once made. It is compared by identity, which makes it a cheap key."""

    __slots__ = ("effects", "font", "ground", "has_piled_lines", "ink", "is_plain", "is_seen", "takes_room")

    def __init__(
        self, font: float, has_piled_lines: bool, ink: Color, ground: Color, effects: Effects
    ) -> None:
        self.font = font
        self.has_piled_lines = has_piled_lines
        self.ink = ink
        self.ground = ground  # A background picture is left out, as mail programs do not load it unasked.
        self.effects = effects
        # Unseen text that takes room leaves a gap in a word.
        self.takes_room = font * effects.scale >= SMALLEST_FONT and effects.spacing > TIGHTEST * font
        contrast = (effects.fill or ink).over(ground, effects.opacity).brightness / ground.brightness
        self.is_seen = (
            self.takes_room
            and not (effects.is_invisible or has_piled_lines)
            and (contrast >= LEAST_CONTRAST or 1 / contrast >= LEAST_CONTRAST)
        )
        self.is_plain = self.is_seen and not effects.is_reversed

    def under(self, own: Style) -> "Look":
        """The look of a child that has this style."""
        font, effects, ink = own.font, self.effects, own.ink or self.ink
        if font is None:
            font = self.font
        elif isinstance(font, str):
            font = font_size(font, self.font) or 0.0
        if own.has_effects or effects.is_reversed:
            effects = effects.under(own, font)
        ground = ink if own.has_ink_for_ground else own.gradient or own.ground
        return (Look if effects.variables else _same_look)(
            font,
            self.has_piled_lines if own.has_piled_lines is None else own.has_piled_lines,
            ink,
            ground.over(self.ground, effects.opacity) if ground else self.ground,
            effects,
        )


_same_look = lru_cache(maxsize=4096)(Look)
PAGE = Look(USUAL_FONT, False, BLACK, WHITE, Effects())


def with_variables(declarations: Declarations, inherited: Variables) -> tuple[Declarations, Variables]:
    """The declarations with each `var()` spelt out, and the variables to hand down."""
    variables = dict(inherited)

    def spelt_out(value: str) -> str:
        return _VARIABLE.sub(lambda use: variables.get(use[1], use[2] or "unset"), value).strip()[:MAX_VALUE]

    parted = [declaration.partition(":") for declaration in declarations]
    for name, _, value in parted:
        if name.startswith("--"):
            variables[name] = spelt_out(value)
    plain = tuple(f"{name}:{spelt_out(value)}" for name, _, value in parted if not name.startswith("--"))
    return plain, tuple(variables.items())[-MAX_VARIABLES:]
