"""The syntax of CSS: the declarations that bear on what can be seen, and the rules that hold them.

turbohtml's own reader skips `@media`, and keeps only the last value of a property even if a mail
program would drop it as invalid. Either would be a place to hide.
"""

import re
from collections.abc import Iterator

from filterd.mail.html.values import WINDOW, length

MAX_VALUE = 300
MAX_NESTING = 8

Declaration = str  # "property:value", in lower case.
Declarations = tuple[Declaration, ...]
Block = tuple[Declarations, Declarations]  # The usual ones, and the important ones.
NOTHING: Block = (), ()


_COMMENT_OR_QUOTED = re.compile(
    r"""/\*.*?(?:\*/|\Z)|\\.|"(?>[^"\\\n]++|\\.)*"?|'(?>[^'\\\n]++|\\.)*'?|\((?<=(?i:url)\()(?!\s*+["'])[^)]*+""",
    re.S,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|(.))", re.I | re.S)
_NO_SYNTAX = str.maketrans(";{}", "___")
_AS_NUMBERS = {ord(mark): f"\\{ord(mark):x} " for mark in ";{}"}
# Each choice starts with a plain character, which lets the search pass over the others at a glance.
_DECLARATION = re.compile(
    r""";\s*+(color|font(?:-size|)|background(?:-color|-image|)|display|margin(?:-left|-top|)|line-height
      |width|height|max-(?:width|height)|min-(?:width|height)|letter-spacing|overflow(?:-[xy]|)
      |visibility|content-visibility|opacity|filter|zoom|transform|scale|translate|-webkit-text-fill-color
      |position|left|right|top|bottom|inset|text-indent|mso-hide|clip(?:-path|)|direction|unicode-bidi
      |--[\w-]++)\s*+:\s*+([^;]++)""",
    re.X,
)
_IMPORTANT = re.compile(r"!\s*+important\s*+\Z")
_SELECTOR = re.compile(r"(?>[^,(\[]++|\([^)]*+\)?|\[[^\]]*+\]?)+")
_GENERATED = re.compile(r"""content\s*+:\s*+(?:"([^"]*+)|'([^']*+))""")
_WIDTH = re.compile(r"(min|max)-(?:device-)?(?:width|height)\s*+:([^)]*+)")
_OTHER_MEDIA = re.compile(r"print|speech|aural|braille|handheld|projection|tty|tv|dark|portrait|-ms-|forced")


def block(text: str) -> Block:
    """The declarations of a `style` attribute."""
    return _block(_plain(text))


def rules(sheet: str) -> Iterator[tuple[list[str], Block]]:
    """Each rule's selectors and declarations, in order. Those meant for another medium are left out."""
    # For each open brace: its selectors, none at the top, or None if what is inside does not apply.
    inside: list[list[str] | None] = [[]]
    plain = _plain(sheet.replace("<!--", " ").replace("-->", " "))
    for text in plain.replace("{", "{}").split("}"):  # Up to each brace, with it if it opens.
        selectors, opens = inside[-1], text.endswith("{")
        declarations, _, prelude = text[:-1].rpartition(";") if opens else (text, "", "")
        if selectors and ":" in declarations and (found := _block(declarations)) != NOTHING:
            yield selectors, found
        if opens:
            applies = selectors is not None and len(inside) <= MAX_NESTING
            inside.append(_opened(prelude.strip(), selectors or []) if applies else None)
        elif len(inside) > 1:
            inside.pop()


def generated_text(sheet: str) -> str:
    """What `content` puts before or after elements."""
    return " ".join(_unescaped(double or single) for double, single in _GENERATED.findall(sheet))


def suits_a_screen(media: str) -> bool:
    """Whether a list of media queries holds in a desktop window, with a light theme."""
    return any(map(_holds, media.lower().split(",")))


def _holds(query: str) -> bool:
    holds = not _OTHER_MEDIA.search(query)
    for bound, value in _WIDTH.findall(query):
        pixels = length(value.strip()[:MAX_VALUE]) or 0.0
        holds &= pixels <= WINDOW if bound == "min" else pixels >= WINDOW
    return holds != query.lstrip().startswith("not")


def _opened(prelude: str, outer: list[str]) -> list[str] | None:
    """The selectors that hold after this prelude's brace."""
    if prelude.startswith("@"):
        rule = _unescaped(prelude).lower()
        if rule.startswith("@media"):
            return outer if suits_a_screen(rule.removeprefix("@media")) else None
        return outer if rule.startswith(("@supports", "@layer")) and " not" not in rule else None
    selectors = [*map(str.strip, _SELECTOR.findall(prelude))]
    if outer:
        parent = f":is({','.join(one[:MAX_VALUE] for one in outer[:MAX_NESTING])})"[:MAX_VALUE]
        return [one.replace("&", parent, 1) if "&" in one else f"{parent} {one}" for one in selectors]
    return selectors or None


def _block(text: str) -> Block:
    usual, important = [], []
    for name, value in _DECLARATION.findall(f";{_unescaped(text).lower()}"):
        name = name[:MAX_VALUE]  # No value has room to name a variable as long as that.
        if "!" in value and (mark := _IMPORTANT.search(value)):
            important.append(f"{name}:{_tidy(value[: mark.start()])}")
        else:
            usual.append(f"{name}:{_tidy(value)}")
    return tuple(usual), tuple(important)


def _tidy(value: str) -> str:
    return value.strip() if len(value) <= MAX_VALUE else " ".join(value.split())[:MAX_VALUE]


def _plain(text: str) -> str:
    """Without comments, and with a number for any semicolon or brace that is quoted or escaped."""
    return _COMMENT_OR_QUOTED.sub(_harmless, text) if _has_comments_or_quotes(text) else text


def _harmless(found: re.Match[str]) -> str:
    text = found[0]
    if text[0] == "/":
        return " "
    if ";" not in text and "{" not in text and "}" not in text:
        return text
    return text.removeprefix("\\").translate(_AS_NUMBERS)


def _has_comments_or_quotes(text: str) -> bool:
    return "/*" in text or "'" in text or '"' in text or "\\" in text or "l(" in text or "L(" in text


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    return (escape[2] or chr(min(int(escape[1], 16), 0xD7FF))).translate(_NO_SYNTAX)
