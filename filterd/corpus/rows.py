"""Split a CSV or TSV file into rows, whichever separator it was saved with."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from filterd.corpus.labelled_rows import known_label
from filterd.errors import InputError

_SEPARATORS = "\t,;|"
_SAMPLE = 200  # Rows
_PEEK = 1 << 16  # Characters


class Row(NamedTuple):
    line: int
    cells: list[str]  # With no empty ones at the end.

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


def split(path: str, text: str) -> tuple[str, list[Row]]:
    """The separator, and the rows that are not empty."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # A cell may hold a whole message.
    separator = max(_SEPARATORS, key=lambda separator: _fit(path, text, separator))
    if separator != "\t":
        return separator, list(_rows(path, text, separator, strict=True))
    # Spreadsheets quote TSV cells. Scripts do not, and then a text that opens with a quotation
    # mark either breaks the rules of quoting or swallows the rows below it.
    with suppress(InputError):
        rows = list(_rows(path, text, separator, strict=True))
        if not any("\t" in cell and "\n" in cell for row in rows for cell in row.cells):
            return separator, rows
    return separator, list(_rows(path, text, separator, quoted=False))


def _fit(path: str, text: str, separator: str) -> tuple[int, int]:
    """csv.Sniffer is misled by the commas in prose. The right separator sets the labels apart."""
    rows = [row.cells for row in islice(_rows(path, text, separator), _SAMPLE) if len(row.cells) > 1]
    widths = Counter(len(cells) for cells in rows)
    return sum(any(map(known_label, cells)) for cells in rows), max(widths.values(), default=0)


def _rows(
    path: str, text: str, separator: str, *, strict: bool = False, quoted: bool = True
) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=None),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=text.count(f'{separator} "', 0, _PEEK) > text.count(f'{separator}"', 0, _PEEK),
        strict=strict,
    )
    line = 1
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}:{line}: a quoted cell does not end properly; inside one, write " as ""'
        ) from error
