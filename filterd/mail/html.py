"""What a reader sees of an HTML part, and what is kept from them."""

import re
import sys
from functools import cache
from typing import NamedTuple

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

# Building the tree is quadratic in nested tags, in reopened formatting tags and in one tag's attributes.
# A page that is large enough for this to hurt is made harmless first.
SAFE_BYTES = 40_000
SAFE_BYTES_TIMES_TAGS = 1_000_000
MAX_TAGS = 6000

# These tags end a word. Any other, and a comment, may sit inside one.
_BREAK = re.compile(rb"<(?=/?(?i:p|br|div|t[dh]|li|h[1-6r]|d[dt]|option|center|blockquote|table)[\s/>])")
_COSTLY = re.compile(
    rb"(</?+)()(?=(?i:[abisu]|big|body|code|em|font|html|nobr|select|small|strike|strong|tt)[\s/>])"
)
# A "<" that opens neither a comment nor a tag of at most 40 attributes, by the HTML standard's grammar.
_SPRAWLING = re.compile(
    rb"""<(?![!?]|/?[^~/<>]*+(?>(?:[~/]*+[^~/<>][^~/<>=]*+"""
    rb"""(?:[~]*+=[~]*+(?:"[^"<]*+"|'[^'<]*+'|(?!["'])[^~<>]*+)|(?![~]*+=))){0,40})[~/]*+>)""".replace(
        b"~", b"\t\n\f\r "
    )
)
_TAG = re.compile(rb"<[^<>]*+>")

_HIDDEN = '[hidden],[style*="display:none"],[style*="display: none"]'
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
    """The page's text. If there is over `room` bytes of it, what is plainest to see comes first."""
    markup = _tamed(_BREAK.sub(b" <", source.encode("utf-8", "replace")))
    tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
    tree.strip_tags(["script", "style", "title"])
    hidden = _take(tree.css(_HIDDEN))
    visible = " ".join(tree.text().split())
    if len(visible.encode()) > room:
        faint = _take(_faint(tree, source))
        visible = f"{tree.text()} {faint}"
    return Page(visible, hidden)


def _tamed(source: bytes) -> bytes:
    tags = np.count_nonzero(np.frombuffer(source, np.uint8) == ord("<"))  # Faster than `count`.
    if tags > MAX_TAGS:
        *_, rest = source.split(b"<", MAX_TAGS)
        source = source[: -len(rest) - 1] + _TAG.sub(b"", b"<" + rest).replace(b"<", b" ")
    if len(source) > SAFE_BYTES:
        source = _SPRAWLING.sub(b" ", source)
    if len(source) * tags > SAFE_BYTES_TIMES_TAGS:
        # <b> becomes <xb>, which has no rules of its own. This is several times faster than `sub`.
        pieces = _COSTLY.split(source)
        pieces[2::3] = [b"x"] * (len(pieces) // 3)
        source = b"".join(pieces)
    return source


def _faint(tree: LexborHTMLParser, source: str) -> list[LexborNode]:
    is_faint = cache(_FAINT.search)  # A page repeats a few styles many times.
    names = {name for name, rule in _CSS_RULE.findall(source) if is_faint(rule)}
    found = []
    for node in tree.css("body :is([style],[class],[id],[color])"):
        get = node.attributes.get
        style = f"{get('style')};color:{get('color')}"
        if is_faint(style) or not names.isdisjoint(f"{get('class')} {get('id')}".split()):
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
