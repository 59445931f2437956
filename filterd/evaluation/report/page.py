"""The page and its blocks. Every function takes plain text and escapes it."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import NewType

from filterd.evaluation.tables import Headline, Table

Html = NewType("Html", str)

# Mail is hostile. Should any of it ever slip past escaping, it still can neither run nor fetch.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(title: str, intro: Iterable[str], blocks: Iterable[Html]) -> str:
    style = files(__package__).joinpath("style.css").read_text("utf-8")
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>",
            f"<header><h1>{escape(title)}</h1>{''.join(map(_note, intro))}</header>\n<main>",
            *blocks,
            "</main>\n</body>\n</html>\n",
        ]
    )


def headlines(lines: Sequence[Headline]) -> Html:
    tiles = (
        f"<div><dt>{escape(name)}</dt><dd><b>{escape(value)}</b>{escape(detail)}</dd></div>"
        for name, value, detail in lines
    )
    return Html(f'<dl class="wide">{"".join(tiles)}</dl>')


def section(title: str, body: Html, note: str = "", *, wide: bool = False) -> Html:
    start = '<section class="wide">' if wide else "<section>"
    return Html(f"{start}<h2>{escape(title)}</h2>{body}{_note(note)}</section>")


def table(table: Table, *, wide: bool = False) -> Html:
    def row(cells: Sequence[str], tag: str, marked: bool = False) -> str:
        inner = "".join(
            f'<{tag} class="{"words" if column in table.words else "number"}">{escape(cell)}</{tag}>'
            for column, cell in enumerate(cells)
        )
        return f'<tr class="marked">{inner}</tr>' if marked else f"<tr>{inner}</tr>"

    body = "\n".join(row(cells, "td", number == table.marked) for number, cells in enumerate(table.rows))
    grid = f"<table><thead>{row(table.head, 'th')}</thead><tbody>{body}</tbody></table>"
    return section(table.title, Html(f'<div class="scroll">{grid}</div>'), table.note, wide=wide)


def _note(text: str) -> str:
    return f"<p>{escape(text)}</p>" if text else ""
