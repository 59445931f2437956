"""Which declarations reach each element, in the order in which they overrule each other."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import TypeVar

from turbohtml import Document, Element, SelectorSyntaxError, XPath
from turbohtml.convert import css_specificity

from filterd.mail.html import css, defaults, kept, style
from filterd.mail.html.css import NOTHING, Block, Declarations
from filterd.mail.html.effort import Effort, TooCostly
from filterd.mail.html.look import Look, with_variables
from filterd.mail.html.style import Style

LONG_STYLE = 1500  # Characters of a `style` attribute, from which reading it counts as effort.
MAX_RULES = 5000
MAX_SELECTOR = 500
MAX_APPLIED = 60

_Item = TypeVar("_Item")
Rule = tuple[tuple[int, int, int], str, Block]  # Its specificity, one selector, and its declarations.
# An element's tag, its `style` attribute, and what else is applied to it. Most have only the tag.
Source = tuple[str, str | None, Block | None] | str
# An element's look, or None if nothing inside can be seen; and whether it parts the words around it.
Outcome = tuple[Look | None, bool]

# The walk looks in these two itself, which spares it two calls for each element.
styles = kept.Store[Source, Style]()
outcomes = kept.Store[tuple[Look, Style], Outcome]()
_by_declarations = kept.Store[Declarations, Style]()
_by_sheet = kept.Store[str, list[Rule]]()
_COUNT_ELEMENTS = XPath("count(//*)")


def sheet_rules(sheets: list[str]) -> list[Rule]:
    """The weakest first."""
    of_each = [*map(_of_sheet, sheets)]
    return of_each[0] if len(of_each) == 1 else _in_order([*chain.from_iterable(of_each)])


def applied(tree: Document, rules: list[Rule], effort: Effort) -> dict[Element, Block]:
    """What attributes such as `bgcolor` and the sheets' rules give to elements."""
    found = defaults.by_attributes(tree, effort)
    if not rules:
        return found
    elements = count_elements(tree)
    for _, selector, block in rules:
        effort.spend(elements * _cost(selector, elements) // 16)
        for element in tree.select(selector):
            usual, important = found.get(element, NOTHING)
            found[element] = usual, important = usual + block[0], important + block[1]
            effort.spend(4 + (declarations := len(usual) + len(important)))
            if declarations > MAX_APPLIED:
                found[element] = _last_of_each(usual), _last_of_each(important)
    return found


def count_elements(tree: Document) -> int:
    count = _COUNT_ELEMENTS(tree)
    assert isinstance(count, float)
    return int(count)


def new_style(source: Source, effort: Effort) -> Style:
    """For a source that is not in `styles`."""
    tag, inline, applied = (source, None, None) if isinstance(source, str) else source
    usual, important = applied or NOTHING
    if inline:
        if len(inline) >= LONG_STYLE:
            effort.spend(len(inline))
        own_usual, own_important = css.block(inline)
        usual, important = usual + own_usual, important + own_important
    # Styles that differ only in fonts, borders and padding come to the same declarations.
    declarations = defaults.BY_TAG.get(tag, ()) + usual + important
    own = _by_declarations.get(declarations) or _declared(declarations)
    if inline and len(inline) >= LONG_STYLE:
        return own  # Not kept, so that it costs the same effort each time.
    size = len(tag) + len(inline or "") + (kept.size_of(declarations) if applied or own.unfinished else 0)
    return styles.keep(source, own, size)


def _declared(declarations: Declarations) -> Style:
    written = ";".join(("", *declarations))
    own = Style(unfinished=declarations) if ";--" in written or "var(" in written else style.of(declarations)
    return _by_declarations.keep(declarations, own, kept.ENTRY + kept.size_of(declarations))


def new_outcome(outer: Look, own: Style) -> Outcome:
    """For a pair that is not in `outcomes`."""
    pair, variables, size = (outer, own), outer.effects.variables, 2 * kept.ENTRY
    if own.unfinished:
        declarations, handed_down = with_variables(own.unfinished, variables)
        size += kept.size_of(own.unfinished) + kept.size_of([*chain(*handed_down)])
        own = style.of(declarations)
        own.variables, own.has_effects = handed_down, True
    if variables:
        size += kept.size_of([*chain(*variables)])
    return outcomes.keep(pair, (None if own.is_gone else outer.under(own), own.is_apart), size)


def _last_of_each(items: Sequence[_Item]) -> tuple[_Item, ...]:
    return tuple(reversed(dict.fromkeys(reversed(items))))


def _in_order(rules: list[Rule]) -> list[Rule]:
    """A thread of replies repeats its sheets, and a repeat adds nothing."""
    return sorted(_last_of_each(rules), key=itemgetter(0))


def _of_sheet(sheet: str) -> list[Rule]:
    if (known := _by_sheet.get(sheet)) is not None:
        return known
    rules, count, declarations, size = list[Rule](), 0, 0, 2 * len(sheet)
    for selectors, block in css.rules(sheet):
        for selector in selectors:
            declarations += len(block[0]) + len(block[1])
            if count > MAX_RULES or declarations > 10 * MAX_RULES or len(selector) > MAX_SELECTOR:
                raise TooCostly
            count += 1
            size += kept.ENTRY + len(selector)
            if specificity := _specificity(selector):
                rules.append((specificity, selector, block))
    return _by_sheet.keep(sheet, _in_order(rules), size + kept.STRING * declarations)


@lru_cache(maxsize=2048)
def _specificity(selector: str) -> tuple[int, int, int] | None:
    try:
        return max(css_specificity(selector))
    except SelectorSyntaxError:
        return None


def _cost(selector: str, elements: int) -> int:
    """Steps to try a selector on one element. Some look at all its siblings or descendants."""
    steps = 1 + len(selector) // 16 + 4 * selector.count(" ")
    return steps * (1 + elements // 16) if "~" in selector or "(" in selector else steps
