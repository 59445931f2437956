import random
import re

import pytest

from filterd.net import dots


def unstuff(wire, rng):
    content, rest = [], None
    unstuffer = dots.Unstuffer(content.append)
    while rest is None:
        assert wire, "it never found the end"
        size = rng.choice([1, 1, 2, 3, 100])
        rest, wire = unstuffer.feed(wire[:size]), wire[size:]
    return b"".join(content), rest + wire


@pytest.mark.parametrize("seed", range(5))
def test_any_bytes_in_any_pieces_read_as_the_rfc_says(seed):
    rng = random.Random(seed)
    for _ in range(1500):
        wire = (
            b"".join(rng.choices([b"\r", b"\n", b"\r\n", b".", b"a"], k=rng.randrange(14))) + b"\r\n.\r\nQUIT"
        )
        text, _, rest = (b"\r\n" + wire).partition(b"\r\n.\r\n")
        expected = re.sub(rb"\r\n|\r|\n", b"\r\n", (text + b"\r\n").replace(b"\r\n.", b"\r\n")[2:])
        assert unstuff(wire, rng) == (expected, rest), wire


@pytest.mark.parametrize("piece", [1, 2, 3, 1000])
def test_stuffing_is_undone_exactly(piece, monkeypatch):
    monkeypatch.setattr(dots, "PIECE", piece)
    rng = random.Random(piece)
    for _ in range(500):
        head, body = (
            b"".join(rng.choices([b"\r\n", b".", b"a"], k=rng.randrange(9))) + b"\r\n" for _ in range(2)
        )
        assert unstuff(b"".join(dots.stuffed(head, b"skip" + body, 4)), rng) == (head + body, b"")
