"""Which declarations reach each element, in the order in which they overrule each other."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import TypeVar

from turbohtml import Document, Element, SelectorSyntaxError
from turbohtml.convert import css_specificity

from filterd.mail.html import css, defaults, style
from filterd.mail.html.css import Declaration, Rule
from filterd.mail.html.effort import Effort, TooCostly
from filterd.mail.html.look import Look, with_variables

# Templates come again and again, so what is worked out from a short style or sheet is kept.
KEPT_STYLE = 1500
KEPT_SHEET = 20_000
KEPT_IN_ALL = 4_000_000  # Characters of declarations. Past that, all that is kept is dropped.
MAX_RULES = 5000
MAX_SELECTOR = 500
MAX_APPLIED = 60

_Item = TypeVar("_Item")
Applied = tuple[tuple[Declaration, ...], tuple[Declaration, ...]]  # Before the `style` attribute, and after.
NOTHING: Applied = (), ()


def sheet_rules(sheets: Iterable[str]) -> list[Rule]:
    """The weakest first. A thread of replies repeats its sheets, and a repeat adds nothing."""
    ranked = [one for sheet in sheets for one in (_kept_rules if len(sheet) < KEPT_SHEET else _rules)(sheet)]
    return [rule for _, rule in sorted(_last_of_each(ranked), key=lambda one: one[0])]


def applied(tree: Document, rules: list[Rule], effort: Effort) -> dict[Element, Applied]:
    """What attributes such as `bgcolor` and the sheets' rules give to elements."""
    found: dict[Element, Applied] = {}
    for element in tree.select(defaults.WITH_ATTRIBUTES):
        for target, declarations in defaults.by_attributes(element, effort):
            found[target] = found.get(target, NOTHING)[0] + declarations, ()
    if not rules:
        return found
    elements = len(tree.select("*"))
    for selector, block in rules:
        effort.spend(elements * _cost(selector, elements) // 16)
        for element in tree.select(selector):
            usual, important = found.get(element, NOTHING)
            found[element] = usual, important = usual + block.usual, important + block.important
            effort.spend(4 + len(usual) + len(important))
            if len(usual) + len(important) > MAX_APPLIED:
                found[element] = _last_of_each(usual), _last_of_each(important)
    return found


def look_of(outer: Look, tag: str, inline: str | None, applied: Applied) -> tuple[Look | None, bool]:
    """An element's look, or None if nothing inside can be seen; and whether it parts the words around it."""
    own = (_kept_style if len(inline or "") < KEPT_STYLE else _style)(tag, inline, applied)
    variables = outer.variables
    if not isinstance(own, style.Style):
        declarations, variables = with_variables(own, variables)
        own = style.of(declarations)
    _note_kept(len(inline or ""), applied[0] + applied[1] + variables)
    return None if own.is_gone else outer.under(own, variables), own.is_apart


def _note_kept(size: int, kept: tuple[Declaration, ...]) -> None:
    """The caches count their entries, and a sheet can make each entry large."""
    global _kept_size
    _kept_size += size + 8 * len(kept) + sum(map(len, chain.from_iterable(kept)))
    if _kept_size > KEPT_IN_ALL:
        _kept_size = 0
        kept_look_of.cache_clear()
        _kept_style.cache_clear()
        _kept_declared.cache_clear()


def _style(tag: str, inline: str | None, applied: Applied) -> style.Style | tuple[Declaration, ...]:
    """Declarations that set or use variables are left as they are, until it is known what they inherit."""
    usual, important = applied
    if inline:
        own = css.block(inline)
        usual, important = usual + own.usual, important + own.important
    declarations = defaults.BY_TAG.get(tag, ()) + usual + important
    for name, value in declarations:
        if name[1] == "-" or "var(" in value:
            return declarations
    # Styles that differ only in fonts, borders and padding come to the same declarations.
    return (_kept_declared if len(inline or "") < KEPT_STYLE else style.of)(declarations)


def _last_of_each(items: Sequence[_Item]) -> tuple[_Item, ...]:
    return tuple(reversed(dict.fromkeys(reversed(items))))


def _rules(sheet: str) -> list[tuple[tuple[int, int, int], Rule]]:
    ranked, declarations = [], 0
    for number, rule in enumerate(css.rules(sheet)):
        declarations += len(rule.block.usual) + len(rule.block.important)
        if number > MAX_RULES or declarations > 10 * MAX_RULES or len(rule.selector) > MAX_SELECTOR:
            raise TooCostly
        try:
            ranked.append((_specificity(rule.selector), rule))
        except SelectorSyntaxError:
            continue
    return ranked


_kept_size = 0
_kept_rules = lru_cache(maxsize=128)(_rules)
_kept_style = lru_cache(maxsize=4096)(_style)
_kept_declared = lru_cache(maxsize=4096)(style.of)
kept_look_of = lru_cache(maxsize=8192)(look_of)


@lru_cache(maxsize=2048)
def _specificity(selector: str) -> tuple[int, int, int]:
    return max(css_specificity(selector))


def _cost(selector: str, elements: int) -> int:
    """Steps to try a selector on one element. Some look at all its siblings or descendants."""
    steps = 1 + len(selector) // 16 + 4 * selector.count(" ")
    return steps * (1 + elements // 16) if "~" in selector or "(" in selector else steps
