"""Pages built to cost a parser more than their size. Each is read in a process with little memory to spare."""

import subprocess
import sys
import tracemalloc

import pytest

from filterd.mail import html
from filterd.mail.html import kept

SPARE_BYTES = 150 << 20
READER = f"""
import resource, sys
import numpy
from filterd.tokens import Tokenizer
raw, tokenizer = sys.stdin.buffer.read(), Tokenizer()
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + {SPARE_BYTES},) * 2)
[reading] = tokenizer.read([raw])
print(*reading.names(numpy.arange(1, len(reading.features))), sep="\\n")
"""


def rules(selector, count):
    return "".join(f"{selector}{{top:{number}px}}" for number in range(count))


PIECES = "xxxxxxxxxxxxxxxx<!--c-->" * 5900
PAGES = {
    "text moved out of a table": lambda: "<table>" + "x" * 300_000 + PIECES,
    "the same in wide characters": lambda: "<table>" + "€" * 290_000 + PIECES,
    "nesting": lambda: "<div>" * 200_000,
    "ends that close nothing": lambda: "<span>" * 80_000 + "</p>" * 120_000,
    "misnested formatting": lambda: "<b>" + "<div>" * 100_000 + "</b>" * 120_000,
    "reopened formatting": lambda: "<p>" + "".join(f"<b id={n}>" for n in range(3000)) + "<p>x" * 200_000,
    "attributes": lambda: "<p " + " ".join(f'a{number}=">"' for number in range(90_000)) + ">",
}
# These would take work out of proportion, so none of their text is taken as seen.
TOO_COSTLY = {
    "a long style, reopened": lambda: "<p><b style='" + "top:0;" * 80_000 + "'>" + "<p>x" * 120_000,
    "selectors times nested rules": lambda: "<style>" + "p," * 200_000 + "a{" + "top:0;b{top:0}" * 30_000,
    "rules that search a long attribute": lambda: (
        "<style>" + rules(".b", 4000) + f"</style><p class='{'x ' * 400_000}'>"
    ),
    "a selector without end": lambda: "<style>" + "p " * 400_000 + "{top:0}</style>",
    "links inside links": lambda: "<svg>" + "<a href=a>x" * 1000,
    "every rule on every element": lambda: "<style>" + rules("i", 4000) + "</style>" + "<i></i>" * 50_000,
    "rules that look at every sibling": lambda: (
        "<style>" + rules("b~i", 4000) + "</style>" + "<i></i>" * 5000
    ),
}
PAGES |= TOO_COSTLY


@pytest.mark.parametrize("kind", PAGES)
def test_a_costly_page_is_read_in_little_memory(kind):
    raw = f"Content-Type: text/html; charset=utf-8\n\n<p>cheap pills</p>{PAGES[kind]()}".encode()
    found = subprocess.run([sys.executable, "-c", READER], input=raw, stdout=subprocess.PIPE, check=True)
    assert (b"trait:intricate" if kind in TOO_COSTLY else b"text:cheap pills") in found.stdout.splitlines()


def test_what_is_kept_from_page_to_page_stays_small(monkeypatch):
    def page(number):
        declarations = "".join(f"--v{at}:{number:0250};" for at in range(90))
        return f"<style>p{{{declarations}}}</style><p>a"

    monkeypatch.setattr(kept, "KEPT_EACH", 100_000)
    tracemalloc.start()
    try:
        for number in range(80):
            html.render(page(number))
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
