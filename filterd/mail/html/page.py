"""Walk a page in reading order, and sort its text into the seen and the unseen."""

import re
from dataclasses import dataclass, field

from turbohtml import Comment, Document, Element, Node, Text, XPath, unescape

from filterd.mail import direction
from filterd.mail.html import cascade, css
from filterd.mail.html.cascade import outcomes, styles
from filterd.mail.html.effort import Effort, TooCostly
from filterd.mail.html.look import PAGE, Look
from filterd.mail.html.trees import trees

MAX_LINKS = 200  # And as many pictures.
MAX_BASE = 2000
MAX_COPIED = 50_000  # Characters of text for the library, which copies them at four bytes each.

_TAG = re.compile(r"<style.*?(?:</style>|\Z)|<[^<>]*+(?:>|\Z)", re.I | re.S)
_INSTRUCTIONS = "template,style,script,base,meta[http-equiv=refresh i]"
_SPECIAL = {"a", "area", "img", "form", "input"}
# A width or height of under 5 pixels makes a spacer, or tells the sender that the mail was opened.
_TINY = {f"{pixels}{unit}" for pixels in range(5) for unit in ("", "px")}
_BREAK = "\r"  # The parser makes every line end of the source a "\n".


_SINGLE_SPACED = XPath("normalize-space($text)")

Link = tuple[str, str]  # Its target, and the text that it is shown as.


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


def _single_spaced(text: str, tree: Document) -> str:
    if len(text) < MAX_COPIED:
        # The library is the quicker by far, but knows only the usual spaces. No other is printable.
        text = str(_SINGLE_SPACED(tree, text=text.replace("\xa0", " ")))
        if text.isprintable():
            return text
    return " ".join(text.split())


def _applies(sheet: Element) -> bool:
    media = sheet.attr("media")
    return (
        (not media or css.suits_a_screen(media))
        and (sheet.attr("type") or "text/css").lower() == "text/css"
        and not sheet.closest("template")
    )


class _Walk:
    def __init__(self, source: str) -> None:
        self._source = source
        self._effort = Effort(source)
        self._page = Page()
        self._seen = [_BREAK]
        self._unseen: list[str] = []
        self._applied: dict[Element, css.Block] = {}

    def page(self) -> Page:
        stretches: list[Document] = []
        for tree in trees(self._source):
            if stretches:  # Reopened formatting can make many elements of each tag.
                self._effort.spend(12 * cascade.count_elements(tree))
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
        page.visible = _single_spaced(visible, tree)
        del page.links[MAX_LINKS:], page.pictures[MAX_LINKS:]
        page.hidden = "".join(self._unseen)
        return page

    def _read(self, parent: Node, look: Look) -> None:
        """This loop is most of the cost of HTML mail. The parser keeps a tree to 512 levels."""
        seen, applied, is_plain = self._seen, self._applied, look.is_plain
        inner: Look | None
        for node in parent:
            if type(node) is Text:
                if is_plain:
                    seen.append(node.data)
                else:
                    self._read_odd_text(node.data, look)
            elif type(node) is Element:
                tag, children = node.tag, len(node)
                if not children and seen[-1][-1:].isspace() and tag not in _SPECIAL:
                    continue  # At most it parts two words, and they are parted already.
                inline = node.attr("style")
                if node in applied:
                    source: cascade.Source = tag, inline, applied[node]
                else:
                    source = (tag, inline, None) if inline else tag
                own = styles.get(source) or cascade.new_style(source, self._effort)
                if own.is_neutral and is_plain:
                    inner, is_apart = look, own.is_apart
                else:
                    inner, is_apart = outcomes.get((look, own)) or cascade.new_outcome(look, own)
                    if inner is None:
                        self._unseen += " ", " ".join(node.strings), " "
                        continue
                    if is_apart and not inner.is_seen:
                        self._unseen.append(" ")
                if is_apart:
                    seen.append(_BREAK)
                if tag in _SPECIAL:
                    self._read_special(node, tag, inner)
                elif children == 1 and inner.is_plain and type(only := node[0]) is Text:
                    seen.append(only.data)  # Which spares a call.
                elif children:
                    self._read(node, inner)
                if is_apart:
                    seen.append(_BREAK)
            elif type(node) is Comment and (data := node.data).startswith("[if") and "</xml>" not in data:
                self._unseen.append(f" {_without_tags(data.partition('>')[2])} ")  # Outlook shows it.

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
        if len(element):
            self._read(element, look)
        if tag == "a":
            if len(page.links) < MAX_LINKS and (target := self._attribute(element, "href")):
                text = "".join(seen[texts : texts + 100]).strip()
                if text or len(page.pictures) > pictures or len(seen) > texts + 100:
                    page.links.append((target, text[:300]))
        elif tag == "img":
            if not (
                look.effects.is_invisible or element.attr("width") in _TINY or element.attr("height") in _TINY
            ):
                page.pictures.append(self._attribute(element, "src"))
            if text := self._attribute(element, "alt"):
                self._unseen.append(f" {text} ")
        elif tag == "area":
            page.links.append((self._attribute(element, "href"), ""))
        elif tag == "form":
            page.links.append((self._attribute(element, "action"), ""))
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
        for element in tree.select(_INSTRUCTIONS):
            tag = element.tag
            if tag == "style" and _applies(element):
                sheets.append(element.text)
            elif tag == "base":
                page.base = page.base or self._attribute(element, "href")[:MAX_BASE]
            elif tag == "script" and "json" not in self._attribute(element, "type"):  # JSON-LD is honest.
                page.traits.add("script")
            elif tag == "meta":
                page.traits.add("refresh")
                page.links.append((self._attribute(element, "content").partition("=")[2].strip("'\" "), ""))
            element.extract()
        return sheets

    def _attribute(self, element: Element, name: str) -> str:
        value = element.attr(name) or ""
        if len(value) > 200:
            self._effort.spend(len(value) // 16)
        return value
