"""Walk a page in reading order, and sort its text into the seen and the unseen."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from turbohtml import Comment, Document, Element, Node, Text, unescape

from filterd.mail import direction
from filterd.mail.html import cascade, css
from filterd.mail.html.cascade import KEPT_STYLE, NOTHING, Applied, kept_look_of
from filterd.mail.html.effort import Effort, TooCostly
from filterd.mail.html.look import PAGE, Look
from filterd.mail.html.trees import trees

MAX_LINKS = 200  # And as many pictures.
MAX_BASE = 2000

_TAG = re.compile(r"<style.*?(?:</style>|\Z)|<[^<>]*+(?:>|\Z)", re.I | re.S)
_SPECIAL = {"a", "area", "img", "form", "input"}
# A width or height of under 5 pixels makes a spacer, or tells the sender that the mail was opened.
_TINY = re.compile(r"[0-4](?:px)?")
_SIDES = "width", "height"
_BREAK = "\r"  # The parser makes every line end of the source a "\n".


class Link(NamedTuple):
    target: str
    text: str  # That it is shown as.


@dataclass(slots=True)
class Page:
    visible: str = ""
    hidden: str = ""  # With what only some mail programs show.
    links: list[Link] = field(default_factory=list)  # That can be seen and followed.
    pictures: list[str] = field(default_factory=list)  # Their addresses.
    base: str = ""  # For relative addresses.
    traits: set[str] = field(default_factory=set)


def render(source: str) -> Page:
    try:
        return _Walk(source).page()
    except (TooCostly, RecursionError):
        # Nothing is known to be visible, so nothing in the page can speak for it.
        return Page(hidden=_without_tags(source), traits={"intricate"})


def _without_tags(markup: str) -> str:
    return unescape(_TAG.sub(" ", markup))


def _applies(sheet: Element) -> bool:
    return (
        css.suits_a_screen(sheet.attr("media") or "")
        and (sheet.attr("type") or "text/css").lower() == "text/css"
        and not any(isinstance(outer, Element) and outer.tag == "template" for outer in sheet.ancestors)
    )


class _Walk:
    def __init__(self, source: str) -> None:
        self._source = source
        self._effort = Effort(source)
        self._page = Page()
        self._seen = [_BREAK]
        self._unseen: list[str] = []
        self._applied: dict[Element, Applied] = {}

    def page(self) -> Page:
        stretches: list[Document] = []
        for tree in trees(self._source):
            if stretches:  # Reopened formatting can make many elements of each tag.
                self._effort.spend(12 * len(tree.select("*")))
            stretches.append(tree)
        sheets = [sheet for tree in stretches for sheet in self._take_instructions(tree)]
        rules = cascade.sheet_rules(sheets)
        self._effort.spend(len(rules) * len(self._source) // 128)  # A selector may search every attribute.
        for tree in stretches:
            self._applied = cascade.applied(tree, rules, self._effort)
            self._read(tree, PAGE)
        self._unseen += [css.generated_text(sheet) for sheet in sheets if "content" in sheet]

        page = self._page
        visible = "".join(self._seen)
        if direction.OVERRIDE in visible:
            visible = direction.as_shown(visible.replace("\n", " "))
        page.visible = " ".join(visible.split())
        del page.links[MAX_LINKS:], page.pictures[MAX_LINKS:]
        page.hidden = "".join(self._unseen)
        return page

    def _read(self, parent: Node, look: Look) -> None:
        """This loop is most of the cost of HTML mail. The parser keeps a tree to 512 levels."""
        seen, applied = self._seen, self._applied
        is_plain = look.is_seen and not look.is_reversed
        for node in parent:
            if type(node) is Text:
                if is_plain:
                    seen.append(node.data)
                else:
                    self._read_odd_text(node.data, look)
            elif type(node) is Element:
                tag, is_empty = node.tag, not len(node)
                if is_empty and tag not in _SPECIAL and seen[-1][-1:].isspace():
                    continue  # At most it parts two words, and they are parted already.
                style, own = node.attr("style"), applied.get(node, NOTHING) if applied else NOTHING
                if style and len(style) >= KEPT_STYLE:
                    self._effort.spend(len(style))
                    inner, is_apart = cascade.look_of(look, tag, style, own)
                else:
                    inner, is_apart = kept_look_of(look, tag, style, own)
                if inner is None:
                    self._unseen += " ", " ".join(node.strings), " "
                    continue
                if is_apart:
                    seen.append(_BREAK)
                    if not inner.is_seen:
                        self._unseen.append(" ")
                if tag in _SPECIAL:
                    self._read_special(node, tag, inner)
                elif not is_empty:
                    self._read(node, inner)
                if is_apart:
                    seen.append(_BREAK)
            elif type(node) is Comment and node.data.startswith("[if") and "</xml>" not in node.data:
                self._unseen.append(f" {_without_tags(node.data.partition('>')[2])} ")  # Outlook shows it.

    def _read_odd_text(self, text: str, look: Look) -> None:
        if look.is_seen:
            self._seen.append(direction.overridden(text))
        else:
            self._unseen.append(text)
            if look.takes_room:
                self._seen.append(" ")

    def _read_special(self, element: Element, tag: str, look: Look) -> None:
        """An element that holds more than text."""
        page, seen = self._page, self._seen
        texts, pictures = len(seen), len(page.pictures)
        self._read(element, look)
        if tag == "a":
            if len(page.links) < MAX_LINKS and (target := self._attribute(element, "href")):
                text = "".join(seen[texts : texts + 100]).strip()
                if text or len(page.pictures) > pictures or len(seen) > texts + 100:
                    page.links.append(Link(target, text[:300]))
        elif tag == "img":
            if not look.is_invisible and not any(
                _TINY.fullmatch(element.attr(side) or "") for side in _SIDES
            ):
                page.pictures.append(self._attribute(element, "src"))
            if text := self._attribute(element, "alt"):
                self._unseen.append(f" {text} ")
        elif tag == "area":
            page.links.append(Link(self._attribute(element, "href"), ""))
        elif tag == "form":
            page.links.append(Link(self._attribute(element, "action"), ""))
            page.traits.add("form")
        elif (kind := self._attribute(element, "type").lower()) != "hidden":
            if kind == "password":
                page.traits.add("password")
            self._unseen += (
                " ",
                self._attribute(element, "value"),
                " ",
                self._attribute(element, "placeholder"),
            )

    def _take_instructions(self, tree: Document) -> list[str]:
        """Cut out the elements that tell the mail program what to do, and return the style sheets."""
        page, sheets = self._page, []
        for element in tree.select("template,style,script,base,meta[http-equiv=refresh i]"):
            tag = element.tag
            if tag == "style" and _applies(element):
                sheets.append(element.text)
            elif tag == "base":
                page.base = page.base or self._attribute(element, "href")[:MAX_BASE]
            elif tag == "script" and "json" not in self._attribute(element, "type"):  # JSON-LD is honest.
                page.traits.add("script")
            elif tag == "meta":
                page.traits.add("refresh")
                page.links.append(
                    Link(self._attribute(element, "content").partition("=")[2].strip("'\" "), "")
                )
            element.extract()
        return sheets

    def _attribute(self, element: Element, name: str) -> str:
        value = element.attr(name) or ""
        if len(value) > 200:
            self._effort.spend(len(value) // 16)
        return value
