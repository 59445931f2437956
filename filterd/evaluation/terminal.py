"""The figures as plain text."""

import textwrap
from unicodedata import east_asian_width

from filterd.evaluation import tables
from filterd.evaluation.figures import Figures
from filterd.evaluation.tables import Table

_WORST = 3
_LINE = 100


def text(method: str, figures: Figures) -> str:
    shown = []
    if filtering := figures.filtering:
        shown += [*tables.confusions(filtering), tables.thresholds(filtering), tables.scripts(filtering)]
        shown += tables.mistakes(filtering, _WORST)
    if figures.categories:
        shown.append(tables.categories(figures.categories))
    headlines = "\n".join(f"{h.name:<15}{h.value:>8}   {h.detail}" for h in tables.headlines(figures))
    return "\n\n".join([paragraph(method), headlines, *map(grid, shown)])


def paragraph(words: str) -> str:
    return textwrap.fill(words, _LINE)


def grid(table: Table) -> str:
    rows = [table.head, *table.rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = [table.title]
    for row in rows:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + gaps[n] if n in table.words else gaps[n] + cell for n, cell in enumerate(row)]
        lines.append(("  " + "  ".join(cells)).rstrip())
    return "\n".join([*lines, f"  {table.note}"] if table.note else lines)


def _width(cell: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in cell)
