"""Parse a page in time that follows its size.

Building a tree is quadratic in the elements that are open at once. So a long page is parsed in
stretches, and each stretch starts by opening again what the one before left open.
"""

import re
from collections.abc import Iterator
from io import IncrementalNewlineDecoder

from turbohtml import Comment, Document, Element, escape, parse

STRETCH = 2000  # Tags.
MAX_REOPENED = 100  # Elements,
MAX_REOPENED_SIZE = 20_000  # and the characters of their tags.

_END = "end of the stretch"
# A stretch never ends inside a comment, a tag, or an element whose content is not markup.
_STRETCH = re.compile(
    rf"""(?>[^<]*+(?:
        <!--(?:-?>|.*?(?:--!?>|\Z))
      | <(style|script|title|textarea|xmp|iframe|noembed|noframes|noscript)[\s/>].*?(?:</\1|\Z)
      | </?[a-z](?>[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*>?
      | <|\Z
    )){{1,{STRETCH}}}""",
    re.I | re.S | re.X,
)


def trees(source: str) -> Iterator[Document]:
    """One tree for nearly any real page."""
    if source.count("<") <= STRETCH:
        yield _parsed(source)
        return
    left_open = ""
    for stretch in _STRETCH.finditer(source):
        if stretch[0]:
            tree = _parsed(f"{left_open}{stretch[0]}<!--{_END}-->")
            left_open = _left_open(tree)
            yield tree


def _parsed(source: str) -> Document:
    """With `scripting`, what is inside <noscript> stays there. No script is run."""
    # The parser would make each line end a "\n" itself, but more slowly.
    source = IncrementalNewlineDecoder(None, translate=True).decode(source, final=True)
    return parse(source, positions=False, scripting=True, allow_declarative_shadow_roots=False)


def _left_open(tree: Document) -> str:
    """The start tags of the elements around the stretch's end, the outermost first."""
    around: list[Element] = []
    node = tree[len(tree) - 1]
    if isinstance(node, Comment) and tree.root:
        node = tree.root
    while isinstance(node, Element):
        around.append(node)
        if not len(node):
            break
        node = node[len(node) - 1]
    # Where there are too many, those without attributes go: they hide nothing.
    if len(around) > MAX_REOPENED:
        around = [element for element in around if element.attrs][:MAX_REOPENED]
    tags = ""
    for element in around:
        attributes = "".join(f' {name}="{escape(str(element.attr(name)))}"' for name in element.attrs)
        if len(tags) + len(attributes) > MAX_REOPENED_SIZE:
            break
        tags += f"<{element.tag[:100]}{attributes}>"
    return tags
