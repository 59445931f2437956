"""The syntax of CSS: the declarations that bear on what can be seen, and the rules that hold them.

turbohtml's own reader skips `@media`, and keeps only the last value of a property even if a mail
program would drop it as invalid. Either would be a place to hide.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from filterd.mail.html.values import WINDOW, length

MAX_VALUE = 300
MAX_NESTING = 8

Declaration = tuple[str, str]  # A property and its value, in lower case.


class Block(NamedTuple):
    usual: tuple[Declaration, ...]
    important: tuple[Declaration, ...]


class Rule(NamedTuple):
    selector: str
    block: Block


_COMMENT_OR_QUOTED = re.compile(
    r"""/\*.*?(?:\*/|\Z)|\\.|"(?>[^"\\\n]++|\\.)*"?|'(?>[^'\\\n]++|\\.)*'?|\((?<=(?i:url)\()(?!\s*+["'])[^)]*+""",
    re.S,
)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|(.))", re.I | re.S)
_NO_SYNTAX = str.maketrans(";{}", "___")
_AS_NUMBERS = {ord(mark): f"\\{ord(mark):x} " for mark in ";{}"}
_DECLARATION = re.compile(
    r""";\s*+(display|(?:content-)?visibility|opacity|filter|font(?:-size)?|zoom|transform|scale|translate
      |(?:-webkit-text-fill-)?color|background(?:-color|-image)?|position|left|right|top|bottom
      |margin(?:-left|-top)?|inset|text-indent|letter-spacing|line-height|mso-hide
      |clip(?:-path)?|overflow(?:-[xy])?
      |(?:m(?:ax|in)-)?(?:height|width)|direction|unicode-bidi|--[\w-]++)\s*+:\s*+([^;]++)""",
    re.X,
)
_IMPORTANT = re.compile(r"!\s*+important\s*+\Z")
_UP_TO_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
_SELECTOR = re.compile(r"(?>[^,(\[]++|\([^)]*+\)?|\[[^\]]*+\]?)+")
_GENERATED = re.compile(r"""content\s*+:\s*+(?:"([^"]*+)|'([^']*+))""")
_WIDTH = re.compile(r"(min|max)-(?:device-)?(?:width|height)\s*+:([^)]*+)")
_OTHER_MEDIA = re.compile(r"print|speech|aural|braille|handheld|projection|tty|tv|dark|portrait|-ms-|forced")


def block(text: str) -> Block:
    """The declarations of a `style` attribute."""
    return _block(_plain(text))


def rules(sheet: str) -> Iterator[Rule]:
    """In order, with one for each selector of a list. Those meant for another medium are left out."""
    # For each open brace: its selectors, none at the top, or None if what is inside does not apply.
    inside: list[list[str] | None] = [[]]
    for text, brace in _UP_TO_BRACE.findall(_plain(sheet.replace("<!--", " ").replace("-->", " "))):
        selectors = inside[-1]
        declarations, _, prelude = text.rpartition(";") if brace == "{" else (text, "", "")
        if selectors and ":" in declarations and any(found := _of_rule(declarations)):
            yield from (Rule(selector, found) for selector in selectors)
        if brace == "{":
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
    selectors = [selector.strip() for selector in _SELECTOR.findall(prelude)]
    if outer:
        parent = f":is({','.join(one[:MAX_VALUE] for one in outer[:MAX_NESTING])})"[:MAX_VALUE]
        return [one.replace("&", parent, 1) if "&" in one else f"{parent} {one}" for one in selectors]
    return selectors or None


def _block(text: str) -> Block:
    found = _DECLARATION.findall(";" + _unescaped(text).lower())
    usual, important = [], []
    for name, value in found:
        if "!" in value and (mark := _IMPORTANT.search(value)):
            important.append((name, _tidy(value[: mark.start()])))
        else:
            usual.append((name, _tidy(value)))
    return Block(tuple(usual), tuple(important))


def _of_rule(text: str) -> Block:
    return (_kept_block if len(text) <= MAX_VALUE else _block)(text)


_kept_block = lru_cache(maxsize=2048)(_block)  # Sheets that differ still share most of their rules.


def _tidy(value: str) -> str:
    return value.strip() if len(value) <= MAX_VALUE else " ".join(value.split())[:MAX_VALUE]


def _plain(text: str) -> str:
    """Without comments, and with a number for any semicolon or brace that is quoted or escaped."""

    def harmless(found: re.Match[str]) -> str:
        if found[0] in ("\\;", "\\{", "\\}"):
            return found[0][1].translate(_AS_NUMBERS)
        return " " if found[0][0] == "/" else found[0].translate(_AS_NUMBERS)

    return _COMMENT_OR_QUOTED.sub(harmless, text) if _has_comments_or_quotes(text) else text


def _has_comments_or_quotes(text: str) -> bool:
    return "/*" in text or "'" in text or '"' in text or "\\" in text or "l(" in text or "L(" in text


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return (escape[2] or chr(min(int(escape[1], 16), 0xD7FF))).translate(_NO_SYNTAX)

    return _ESCAPE.sub(character, text) if "\\" in text else text
