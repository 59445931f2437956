"""Work out which column of a table holds the label and which the text."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from filterd.corpus.labelled_rows import known_label
from filterd.corpus.rows import Row
from filterd.errors import InputError

_LABEL_NAMES = re.compile(r"labels?|class|category|type|target|(is)?spam|spamham|v1|标签|类别|分类")
_TEXT_NAMES = re.compile(r"(e?mail|sms|message)?(text|body|content)|message|msg|sms|e?mail|v2|文本|内容|短信")
_HEADER_WITHIN = 20
_LONGEST_LABEL = 60


class Layout(NamedTuple):
    label: int
    text: int
    width: int  # Cells beyond these were split off by a separator that should have been quoted.
    header: Row | None
    start: int  # The first row of data.


def layout(path: str, rows: list[Row]) -> Layout:
    header = _header(rows)
    start = rows.index(header) + 1 if header else 0
    body = [row for row in rows[start:] if len(row.cells) > 1]
    if not body:
        raise InputError(f"{path}: no row has a label and a text, parted by a comma, semicolon or tab")
    width = len(header.cells) if header else _usual_width(body)
    columns = {number: [row.cell(number) for row in body] for number in range(width)}

    def choose(what: str, names: re.Pattern[str], *tests: Callable[[list[str]], bool]) -> int:
        """By its name, else by the first test that any column passes."""
        named = _named(header, names) if header else []
        named = [number for number in named if header and _name(header.cell(number)) == what] or named
        if len(named) == 1:
            return named[0]
        passed = ([number for number in named or columns if test(columns[number])] for test in tests)
        found = next(filter(None, passed), [])
        if len(found) == 1:
            return found[0]
        which = (
            f"columns {' and '.join(str(n + 1) for n in found)} could each" if found else "no column seems to"
        )
        raise InputError(f'{path}: {which} hold the {what}; add a header row that names "label" and "text"')

    label = choose("label", _LABEL_NAMES, _spam_or_ham, _one_or_zero, _few_words)
    words = columns.pop(label)
    text = choose("text", _TEXT_NAMES, _prose, _lettered)
    if not header:
        # Titles and a header that we do not know end where the first real label comes.
        counts = Counter(word.casefold() for word in words)
        labelled = (
            row
            for row, word in zip(body, words, strict=True)
            if known_label(word) or counts[word.casefold()] > 1
        )
        first = next(labelled)
        start = rows.index(first)
        if not any(map(known_label, words)):
            start = min(start, rows.index(body[0]) + 1)  # Rare classes are not titles.
    return Layout(label, text, width, header, start)


def _header(rows: list[Row]) -> Row | None:
    for row in rows[:_HEADER_WITHIN]:
        if _named(row, _LABEL_NAMES) and _named(row, _TEXT_NAMES):
            return row
        if len(row.cells) > 1 and any(map(known_label, row.cells)):
            break
    return None


def _name(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).casefold()


def _named(row: Row, names: re.Pattern[str]) -> list[int]:
    return [number for number, cell in enumerate(row.cells) if names.fullmatch(_name(cell))]


def _usual_width(rows: list[Row]) -> int:
    """Stray separators only ever widen a row, so look near the narrow end."""
    return sorted(len(row.cells) for row in rows)[len(rows) // 10]


def _most(cells: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) >= len(cells)


def _spam_or_ham(cells: list[str]) -> bool:
    return _most(cells, lambda cell: cell.isalpha() and known_label(cell))


def _one_or_zero(cells: list[str]) -> bool:
    return _most(cells, known_label)


def _few_words(cells: list[str]) -> bool:
    counts = Counter(cells)
    return _most(cells, lambda cell: 0 < len(cell) <= _LONGEST_LABEL and counts[cell] > 1)


def _prose(cells: list[str]) -> bool:
    return _most(cells, lambda cell: _has_letter(cell) and (" " in cell or not cell.isascii()))


def _lettered(cells: list[str]) -> bool:
    return _most(cells, _has_letter)


def _has_letter(cell: str) -> bool:
    return any(map(str.isalpha, cell))
