"""Which declarations reach each element, in the order in which they overrule each other."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeVar

from turbohtml import Document, Element, SelectorSyntaxError
from turbohtml.convert import css_specificity
from webcolors import html5_parse_legacy_color

from filterd.mail.html import css, style
from filterd.mail.html.css import Declaration, Rule
from filterd.mail.html.effort import Effort, TooCostly
from filterd.mail.html.look import Look, with_variables

# Templates come again and again, so what is worked out from a short style or sheet is kept.
KEPT_STYLE = 1500
KEPT_SHEET = 20_000
MAX_RULES = 5000
MAX_SELECTOR = 500
MAX_APPLIED = 60

_BLOCKS = """address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu nav
    ol optgroup option p plaintext pre section summary table text ul xmp"""
# What mail programs never show, show only in part, or show only where they cannot show the thing itself.
_UNSHOWN = """annotation applet audio canvas clipPath datalist defs desc iframe mask metadata meter mphantom
    noembed noframes noscript object progress rp select symbol textarea title video"""
_BUILT_IN: dict[str, tuple[Declaration, ...]] = {
    **dict.fromkeys(_BLOCKS.split(), (("display", "block"),)),
    **dict.fromkeys(("td", "th", "tr"), (("display", "table-cell"),)),
    **dict.fromkeys(_UNSHOWN.split(), (("content-visibility", "hidden"),)),
    **dict.fromkeys(("small", "sub", "sup"), (("font-size", "smaller"),)),
    **dict.fromkeys(("img", "svg"), (("display", "inline-block"),)),
    "a": (("color", "blue"),),
    "bdo": (("unicode-bidi", "bidi-override"),),
    "button": (
        ("display", "inline-block"),
        ("color", "black"),
        ("background", "#eee"),
        ("font-size", "13px"),
    ),
    "mark": (("color", "black"), ("background-color", "yellow")),
}
_FONT_SIZES = ("x-small", "small", "medium", "large", "x-large", "xx-large", "xxx-large")
_STYLING_ATTRIBUTES = "[hidden],[popover],[bgcolor],[dir],[text],font,dialog,details,svg,a:not([href])"

_Item = TypeVar("_Item")
Applied = tuple[tuple[Declaration, ...], tuple[Declaration, ...]]  # Before the `style` attribute, and after.
NOTHING: Applied = (), ()


def sheet_rules(sheets: Iterable[str]) -> list[Rule]:
    """The weakest first. A thread of replies repeats its sheets, and a repeat adds nothing."""
    ranked = [one for sheet in sheets for one in (_kept_rules if len(sheet) < KEPT_SHEET else _rules)(sheet)]
    return [rule for _, rule in sorted(_last_of_each(ranked), key=lambda one: one[0])]


def applied(tree: Document, rules: list[Rule], effort: Effort) -> dict[Element, Applied]:
    """What attributes such as `bgcolor` and the sheets' rules give to elements."""
    found: dict[Element, Applied] = {}
    for element in tree.select(_STYLING_ATTRIBUTES):
        for target, declarations in _from_attributes(element, effort):
            found[target] = found.get(target, NOTHING)[0] + declarations, ()
    if not rules:
        return found
    elements = len(tree.select("*"))
    for selector, block in rules:
        effort.spend(elements * _cost(selector, elements) // 16)
        for element in tree.select(selector):
            usual, important = found.get(element, NOTHING)
            found[element] = usual, important = usual + block.usual, important + block.important
            effort.spend(4 + len(usual) + len(important))
            if len(usual) + len(important) > MAX_APPLIED:
                found[element] = _last_of_each(usual), _last_of_each(important)
    return found


def look_of(outer: Look, tag: str, inline: str | None, applied: Applied) -> tuple[Look | None, bool]:
    """An element's look, or None if nothing inside can be seen; and whether it parts the words around it."""
    own = (_kept_style if len(inline or "") < KEPT_STYLE else _style)(tag, inline, applied)
    variables = outer.variables
    if not isinstance(own, style.Style):
        declarations, variables = with_variables(own, variables)
        own = style.of(declarations)
    return None if own.is_gone else outer.under(own, variables), own.is_apart


def _style(tag: str, inline: str | None, applied: Applied) -> style.Style | tuple[Declaration, ...]:
    """Declarations that set or use variables are left as they are, until it is known what they inherit."""
    usual, important = applied
    if inline:
        own = css.block(inline)
        usual, important = usual + own.usual, important + own.important
    declarations = _BUILT_IN.get(tag, ()) + usual + important
    for name, value in declarations:
        if name[1] == "-" or "var(" in value:
            return declarations
    return style.of(declarations)


def _last_of_each(items: Sequence[_Item]) -> tuple[_Item, ...]:
    return tuple(reversed(dict.fromkeys(reversed(items))))


def _rules(sheet: str) -> list[tuple[tuple[int, int, int], Rule]]:
    ranked, declarations = [], 0
    for number, rule in enumerate(css.rules(sheet)):
        declarations += len(rule.block.usual) + len(rule.block.important)
        if number > MAX_RULES or declarations > 10 * MAX_RULES or len(rule.selector) > MAX_SELECTOR:
            raise TooCostly
        try:
            ranked.append((_specificity(rule.selector), rule))
        except SelectorSyntaxError:
            continue
    return ranked


_kept_rules = lru_cache(maxsize=256)(_rules)
_kept_style = lru_cache(maxsize=4096)(_style)
kept_look_of = lru_cache(maxsize=8192)(look_of)


@lru_cache(maxsize=2048)
def _specificity(selector: str) -> tuple[int, int, int]:
    return max(css_specificity(selector))


def _cost(selector: str, elements: int) -> int:
    """Steps to try a selector on one element. Some look at all its siblings or descendants."""
    steps = 1 + len(selector) // 16 + 4 * selector.count(" ")
    return steps * (1 + elements // 16) if "~" in selector or "(" in selector else steps


def _from_attributes(element: Element, effort: Effort) -> Iterable[tuple[Element, tuple[Declaration, ...]]]:
    def get(name: str) -> str | None:
        value = element.attr(name)
        effort.spend(len(value or "") // 16)
        return value and value.strip().lower()[: css.MAX_VALUE]

    tag = element.tag
    own: list[Declaration] = []
    is_closed = tag in ("dialog", "details") and get("open") is None
    if get("hidden") is not None or get("popover") is not None or (is_closed and tag == "dialog"):
        own.append(("display", "none"))
    if direction := get("dir"):
        own.append(("direction", direction))
    if tag in ("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee"):
        own += _old_color("background-color", get("bgcolor"))
    if tag in ("body", "font"):
        own += _old_color("color", get("text" if tag == "body" else "color"))
    if tag == "font" and (size := (get("size") or "")[:2]).lstrip("+-").isdecimal():
        number = int(size) + (3 if size[0] in "+-" else 0)
        own.append(("font-size", _FONT_SIZES[min(max(number, 1), 7) - 1]))
    if tag == "a" and get("href") is None:
        own.append(("color", "inherit"))
    if tag == "svg":
        own += [(side, size) for side in ("width", "height") if (size := get(side) or "")]
        own.append(("overflow", "hidden"))
    if is_closed and tag == "details":
        own.append(("visibility", "hidden"))
        if summary := next((child for child in element if getattr(child, "tag", "") == "summary"), None):
            assert isinstance(summary, Element)
            yield summary, (("visibility", "visible"),)
    if own:
        yield element, tuple(own)


@lru_cache(maxsize=1024)
def _old_color(name: str, value: str | None) -> tuple[Declaration, ...]:
    """An attribute makes a colour of nearly any text."""
    if not value or value == "transparent":
        return ()
    return ((name, "#{:02x}{:02x}{:02x}".format(*html5_parse_legacy_color(value))),)
