"""What a reader sees of an HTML part, and what is kept from them."""

import re
import sys
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

# The HTML standard's tree building is quadratic in nested tags, in reopened formatting tags and in
# the attributes of one tag. Each limit is far above what a real page needs.
MAX_TAGS = 6000
MAX_FORMATTED_TAGS = 1000

# These tags end a word. Any other, and a comment, may sit inside one.
_BREAK = re.compile(
    rb"<(?=/?(?i:p|br|div|t[dh]|li|h[1-6r]|d[dt]|option|center|blockquote|table|title)[\s/>])"
)
_FORMATTING = re.compile(rb"<(/?)(?i:[abisu]|big|code|em|font|nobr|small|strike|strong|tt)(?=[\s/>])")
_TAG = re.compile(rb"<[^<>]*+>")

_HIDDEN = '[hidden],[style*="display:none" i],[style*="display: none" i],[style*="visibility:hidden" i]'
# Honest pages use these too, around text that can be seen, so such text is only read last.
_FAINT = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:left|top|indent)\s*:\s*-\d{3}"
    r"|(?:opacity|height|width)\s*:\s*0(?![.\d])|font-size\s*:\s*(?:0|[12]p)"
    r"|(?<!-)color\s*:\s*(?:white|transparent|#f[ef]f|rgba?\(\s*25\d\W+25\d\W+25\d)",
    re.I,
)
_CSS_RULE = re.compile(r"[.#]([\w-]{1,80}+)\s*+\{([^{}]*+)")


class Page(NamedTuple):
    visible: str
    hidden: str


def render(source: str, room: int = sys.maxsize) -> Page:
    """The page's text. If there is more than the caller has `room` for, what is plainest to see comes first."""
    tree = LexborHTMLParser(_tamed(_BREAK.sub(b" <", source.encode("utf-8", "replace"))))
    tree.strip_tags(["script", "style"])
    hidden = _take(tree.css(_HIDDEN))
    visible = tree.text()
    if len(visible) > room:
        faint = _take(_faint(tree, source))
        visible = f"{tree.text()} {faint}"
    return Page(visible, hidden)


def _tamed(source: bytes) -> bytes:
    tags = source.count(b"<")
    if tags > MAX_TAGS:
        *_, rest = source.split(b"<", MAX_TAGS)
        source = source[: -len(rest) - 1] + _TAG.sub(b"", b"<" + rest).replace(b"<", b" ")
    return _FORMATTING.sub(rb"<\1span", source) if tags > MAX_FORMATTED_TAGS else source


def _faint(tree: LexborHTMLParser, source: str) -> list[LexborNode]:
    names = {name for name, rule in _CSS_RULE.findall(source) if _FAINT.search(rule)}
    found = []
    for node in tree.css("body :is([style],[class],[id],[color])"):
        get = node.attributes.get
        style = f"{get('style')};color:{get('color')}"
        if _FAINT.search(style) or not names.isdisjoint(f"{get('class')} {get('id')}".split()):
            found.append(node)
    return found


def _take(nodes: list[LexborNode]) -> str:
    """Cut the nodes out of their page and return their text. Inner ones go first, so none is read twice."""
    texts = []
    for node in {node.mem_id: node for node in reversed(nodes)}.values():
        if node.tag != "html":
            texts.append(node.text())
            node.decompose(recursive=False)
    return " ".join(reversed(texts))
