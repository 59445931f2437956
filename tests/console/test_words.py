"""The Chinese pages leave nothing in English."""

import ast
import re
from itertools import product
from pathlib import Path
from string import Formatter

import pytest

import filterd
from filterd.console.words import choose, words_in

PACKAGE = Path(filterd.__file__).parent
CHINESE = words_in("zh")


def gaps(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_text_of_the_templates_is_translated_and_no_other():
    sources = (file.read_text() for file in PACKAGE.glob("console/templates/*.html"))
    assert {
        text for source in sources for text in re.findall(r'\b_\("([^"]*)"', source)
    } == CHINESE.pages.keys()
    assert all(gaps(english) == gaps(chinese) for english, chinese in CHINESE.pages.items())


def spellings(node):
    """A pattern for each text that a string in the source can come to."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return [re.escape(node.value)]
    if isinstance(node, ast.JoinedStr):
        return ["".join(pieces) for pieces in product(*map(spellings, node.values))]
    if isinstance(node, ast.FormattedValue):
        return spellings(node.value)
    if isinstance(node, ast.BoolOp):
        return [one for value in node.values for one in spellings(value)]
    return spellings(node.body) + spellings(node.orelse) if isinstance(node, ast.IfExp) else [".+"]


def reasons(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Finding" and node.args[2:]:
            yield from spellings(node.args[2])
        elif isinstance(node, ast.Assign):
            targets, values = (getattr(side, "elts", [side]) for side in (node.targets[0], node.value))
            for target, value in zip(targets, values, strict=False):
                yield from spellings(value) if getattr(target, "id", "") == "reason" else ()


def test_every_reason_that_a_check_can_give_is_translated():
    files = [*PACKAGE.glob("checks/*.py"), *PACKAGE.glob("app/*.py")]
    patterns = [one for file in files for one in reasons(ast.parse(file.read_text()))]
    assert len(patterns) > 10
    for pattern in patterns:
        assert any(re.fullmatch(pattern, english) for english in CHINESE._reported), pattern


@pytest.mark.parametrize(
    "reason",
    [
        "A site rule allows it by its recipient and headers and findings and words, which anyone could forge",
        "A site rule denies it by its sending host",
        "The sender is on the domain's allow list, but is not proven",
        "The sender is on the recipient's block list",
        "Its sender failed DMARC, so it gets no credit for that name",
        "trained on only 3 ham and 1,000 spam, so little will be tagged",
    ],
)
def test_what_fills_a_gap_is_translated_too(reason):
    assert not re.search("[a-z]", CHINESE.reported(reason))


def test_an_unknown_reason_stays_as_it_is():
    assert CHINESE.reported("It came {by} pigeon and boat") == "It came {by} pigeon and boat"


@pytest.mark.parametrize(
    ("chosen", "accepted", "language"),
    [
        ("", "zh-CN,zh;q=0.9,en;q=0.8", "zh"),
        ("", "de, en;q=0.8, zh;q=0.5", "en"),
        ("en", "zh", "en"),
        ("../x", "", "en"),
    ],
)
def test_the_language_is_the_one_chosen_or_the_browsers(chosen, accepted, language):
    assert choose(chosen, accepted).language == language
