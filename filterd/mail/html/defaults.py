"""The style that an element has from its tag and its attributes, before any CSS."""

from collections.abc import Iterable
from functools import lru_cache

from turbohtml import Element
from webcolors import html5_parse_legacy_color

from filterd.mail.html import css
from filterd.mail.html.css import Declaration
from filterd.mail.html.effort import Effort

_BLOCKS = """address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu nav
    ol optgroup option p plaintext pre section summary table text ul xmp"""
# What mail programs never show, show only in part, or show only where they cannot show the thing itself.
_UNSHOWN = """annotation applet audio canvas clipPath datalist defs desc iframe mask metadata meter mphantom
    noembed noframes noscript object progress rp select symbol textarea title video"""
BY_TAG: dict[str, tuple[Declaration, ...]] = {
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
WITH_ATTRIBUTES = "[hidden],[popover],[bgcolor],[dir],[text],font,dialog,details,svg,a:not([href])"
_READ = "hidden", "popover", "open", "dir", "bgcolor", "text", "color", "size", "width", "height"
_KEPT_VALUES = 100  # Characters.


def by_attributes(element: Element, effort: Effort) -> Iterable[tuple[Element, tuple[Declaration, ...]]]:
    tag, values = element.tag, tuple(map(element.attr, _READ))
    if is_long := (size := sum(map(len, filter(None, values)))) > _KEPT_VALUES or len(tag) > _KEPT_VALUES:
        effort.spend(size // 16)
    own = (_declared if is_long else _kept_declared)(tag, tag == "a" and element.attr("href") is None, values)
    if tag == "details" and element.attr("open") is None:
        summary = next((child for child in element if getattr(child, "tag", "") == "summary"), None)
        if summary:
            assert isinstance(summary, Element)
            yield summary, (("visibility", "visible"),)
    if own:
        yield element, own


def _declared(tag: str, is_anchor: bool, values: tuple[str | None, ...]) -> tuple[Declaration, ...]:
    tidied = (value and value.strip().lower()[: css.MAX_VALUE] for value in values)
    get = dict(zip(_READ, tidied, strict=True)).get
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
    if is_anchor:
        own.append(("color", "inherit"))
    if tag == "svg":
        own += [(side, size) for side in ("width", "height") if (size := get(side) or "")]
        own.append(("overflow", "hidden"))
    if is_closed and tag == "details":
        own.append(("visibility", "hidden"))
    return tuple(own)


_kept_declared = lru_cache(maxsize=2048)(_declared)


def _old_color(name: str, value: str | None) -> tuple[Declaration, ...]:
    """An attribute makes a colour of nearly any text."""
    if not value or value == "transparent":
        return ()
    return ((name, "#{:02x}{:02x}{:02x}".format(*html5_parse_legacy_color(value))),)
