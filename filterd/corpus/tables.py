"""A table of labelled texts, each made into a small message."""

from functools import partial

from filterd.corpus import columns, labelled_rows, rows
from filterd.corpus.item import Item, Tell

_HEADERS = b"Content-Type: text/plain; charset=utf-8\n\n"


def table(path: str, *, problem: Tell, note: Tell) -> list[Item]:
    """List the rows of a CSV or TSV file, in order."""
    separator, every_row = rows.split(path, labelled_rows.read_text(path))
    layout = columns.layout(path, every_row)
    for row in every_row[: layout.start]:
        if row is not layout.header:
            note(f"{path}:{row.line}: taken as a heading")

    found: list[tuple[str, str, str]] = []
    for row in every_row[layout.start :]:
        if layout.header and row.cells == layout.header.cells:
            continue  # Files joined end to end repeat it.
        name, word, text = f"{path}:{row.line}", row.cell(layout.label), row.cell(layout.text)
        if len(row.cells) > layout.width:
            if layout.text != layout.width - 1:
                problem(f"{name}: more cells than columns; put quotes around a text that holds {separator!r}")
                continue
            text = separator.join(row.cells[layout.text :]).strip()
        if word and text:
            found.append((name, word, text))
        else:
            problem(f"{name}: the row has no {'text' if word else 'label'}")
    labels = labelled_rows.labels([word for _, word, _ in found])
    return [
        Item(name, label, partial(_message, text))
        for label, (name, _, text) in zip(labels, found, strict=True)
    ]


def _message(text: str) -> bytes:
    return _HEADERS + text.encode("utf-8", "surrogateescape") + b"\n"
