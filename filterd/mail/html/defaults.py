"""The style that an element has from its tag and its attributes, before any CSS."""

from turbohtml import Axis, Document, Element
from webcolors import html5_parse_legacy_color

from filterd.mail.html import css, kept
from filterd.mail.html.css import NOTHING, Block, Declaration, Declarations
from filterd.mail.html.effort import Effort

_BLOCKS = """address article aside blockquote body br caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main marquee menu nav
    ol optgroup option p plaintext pre section summary table text ul xmp"""
# What mail programs never show, show only in part, or show only where they cannot show the thing itself.
_UNSHOWN = """annotation applet audio canvas clipPath datalist defs desc iframe mask metadata meter mphantom
    noembed noframes noscript object progress rp select symbol textarea title video"""
BY_TAG: dict[str, Declarations] = {
    **dict.fromkeys(_BLOCKS.split(), ("display:block",)),
    **dict.fromkeys(("td", "th", "tr"), ("display:table-cell",)),
    **dict.fromkeys(_UNSHOWN.split(), ("content-visibility:hidden",)),
    **dict.fromkeys(("small", "sub", "sup"), ("font-size:smaller",)),
    **dict.fromkeys(("img", "svg"), ("display:inline-block",)),
    "a": ("color:blue",),
    "bdo": ("unicode-bidi:bidi-override",),
    "button": (
        "display:inline-block",
        "color:black",
        "background:#eee",
        "font-size:13px",
    ),
    "mark": ("color:black", "background-color:yellow"),
}
_FONT_SIZES = ("x-small", "small", "medium", "large", "x-large", "xx-large", "xxx-large")
_WITH_ATTRIBUTES = "[hidden],[popover],[bgcolor],[dir],[text],font,dialog,details,svg,a:not([href])"
_READ = "color", "size", "hidden", "popover", "open", "dir", "bgcolor", "text", "width", "height"
_PLAIN_FONT = f"font:not([{'],['.join(_READ[2:])}])"
_KEPT_VALUES = 100  # Characters.

# A tag, whether it is an <a> that leads nowhere, and the values of _READ or of the first of them.
_Written = tuple[str, bool, *tuple[str | None, ...]]
_blocks = kept.Store[_Written, Block]()


def by_attributes(tree: Document, effort: Effort) -> dict[Element, Block]:
    """For the elements whose attributes, such as `bgcolor`, give them a style."""
    found: dict[Element, Block] = {}
    summaries: list[Element] = []
    written: _Written
    for element in tree.select(_WITH_ATTRIBUTES):
        if element.matches(_PLAIN_FONT):  # Old mail is full of them, and the other values would be None.
            written = "font", False, element.attr("color"), element.attr("size")
        else:
            tag = element.tag
            written = tag, tag == "a" and element.attr("href") is None, *map(element.attr, _READ)
            if tag == "details" and element.attr("open") is None:
                summaries += element.find_all("summary", axis=Axis.CHILDREN, limit=1)
        found[element] = _blocks.get(written) or _new_block(written, effort)
    for summary in summaries:
        found[summary] = ("visibility:visible", *found.get(summary, NOTHING)[0]), ()
    return found


def _new_block(written: _Written, effort: Effort) -> Block:
    tag, is_anchor, *values = written
    block = _declared(tag, is_anchor, values), ()
    if (size := sum(map(len, filter(None, values)))) <= _KEPT_VALUES and len(tag) <= _KEPT_VALUES:
        return _blocks.keep(written, block, 2 * kept.ENTRY + size + len(tag))
    effort.spend(size // 16)
    return block


def _declared(tag: str, is_anchor: bool, values: list[str | None]) -> Declarations:
    get = {
        name: value.strip().lower()[: css.MAX_VALUE]
        for name, value in zip(_READ, values, strict=False)
        if value is not None
    }.get
    own: list[Declaration] = []
    is_closed = tag in ("dialog", "details") and get("open") is None
    if get("hidden") is not None or get("popover") is not None or (is_closed and tag == "dialog"):
        own.append("display:none")
    if direction := get("dir"):
        own.append(f"direction:{direction}")
    if tag in ("body", "table", "tbody", "thead", "tfoot", "tr", "td", "th", "marquee"):
        own += _old_color("background-color", get("bgcolor"))
    if tag in ("body", "font"):
        own += _old_color("color", get("text" if tag == "body" else "color"))
    if tag == "font" and (size := (get("size") or "")[:2]).lstrip("+-").isdecimal():
        number = int(size) + (3 if size[0] in "+-" else 0)
        own.append(f"font-size:{_FONT_SIZES[min(max(number, 1), 7) - 1]}")
    if is_anchor:
        own.append("color:inherit")
    if tag == "svg":
        own += [f"{side}:{size}" for side in ("width", "height") if (size := get(side) or "")]
        own.append("overflow:hidden")
    if is_closed and tag == "details":
        own.append("visibility:hidden")
    return tuple(own)


def _old_color(name: str, value: str | None) -> Declarations:
    """An attribute makes a colour of nearly any text."""
    if not value or value == "transparent":
        return ()
    return (f"{name}:#{bytes(html5_parse_legacy_color(value)).hex()}",)
