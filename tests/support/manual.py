"""The code blocks of the docs, so that tests run the very lines that people paste."""

import re

from tests.support.host import CHECKOUT


def blocks(page, heading):
    """(language, text) of each block between that heading and the next."""
    pieces = re.findall(r"(?ms)^```(\S*)\n(.*?)^```$|^#+ ([^\n]+)", (CHECKOUT / "docs" / page).read_text())
    found, current = [], None
    for language, text, title in pieces:
        current = title or current
        if not title and current == heading and language != "mermaid":
            found.append((language, text))
    assert found, f"{page} has no code under {heading!r}"
    return found
