"""What a reader sees of an HTML part, and what is kept from them."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

# Any other tag, and a comment, may sit inside a word.
_BREAK = re.compile(
    rb"<(?=/?(?:[pP]|[bB][rR]|[dD][iI][vV]|[tT][dDhH]|[lL][iI]|[hH][1-6rR]|[oO][pP][tT][iI][oO][nN])[\s/>])"
)
_HIDDEN = ",".join(
    ["[hidden]"]
    + [
        f'[style*="{rule}" i]'
        for rule in ("display:none", "display: none", "visibility:hidden", "visibility: hidden")
    ]
)


class Page(NamedTuple):
    visible: str
    hidden: str


def render(source: str) -> Page:
    tree = LexborHTMLParser(_BREAK.sub(b" <", source.encode("utf-8", "replace")))
    tree.strip_tags(["script", "style"])
    hidden = []
    for node in reversed(tree.css(_HIDDEN)):
        if node.tag != "html":
            hidden.append(node.text())
            node.decompose(recursive=False)
    return Page(tree.text(), " ".join(reversed(hidden)))
