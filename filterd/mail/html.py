"""What a reader sees of an HTML part, and what is kept from them."""

import re
import sys
from functools import cache
from typing import NamedTuple

from turbohtml import Document, Element, parse

# Building the tree is quadratic in nested tags, so those past this number are dropped.
MAX_TAGS = 6000

# These tags end a word. Any other, and a comment, may sit inside one.
_BREAK = re.compile(r"<(?=/?(?i:p|br|div|t[dh]|li|h[1-6r]|d[dt]|option|center|blockquote|table)[\s/>])")
_TAG = re.compile(r"<[^<>]*+>")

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
    tree = parse(_tamed(_BREAK.sub(" <", source)), positions=False).remove("script,style,title,template")
    hidden = _take(tree.select(_HIDDEN))
    visible = " ".join(tree.text.split())
    if len(visible.encode("utf-8", "replace")) > room:
        faint = _take(_faint(tree, source))
        visible = f"{tree.text} {faint}"
    return Page(visible, hidden)


def _tamed(source: str) -> str:
    if source.count("<") <= MAX_TAGS:
        return source
    *_, rest = source.split("<", MAX_TAGS)
    return source[: -len(rest) - 1] + _TAG.sub("", "<" + rest).replace("<", " ")


def _faint(tree: Document, source: str) -> list[Element]:
    is_faint = cache(_FAINT.search)  # A page repeats a few styles many times.
    names = {name for name, rule in _CSS_RULE.findall(source) if is_faint(rule)}
    found = []
    for node in tree.select("body :is([style],[class],[id],[color])"):
        get = node.attr
        style = f"{get('style')};color:{get('color')}"
        if is_faint(style) or not names.isdisjoint(f"{get('class')} {get('id')}".split()):
            found.append(node)
    return found


def _take(nodes: list[Element]) -> str:
    """Cut the nodes out of their page and return their text. Inner ones go first, so none is read twice."""
    texts = []
    for node in reversed(nodes):
        if node.tag != "html":
            texts.append(node.text)
            node.extract()
    return " ".join(reversed(texts))
