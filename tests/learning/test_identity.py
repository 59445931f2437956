import random

import pytest

from filterd.mail import stamp
from filterd.mail.identity import identity

RAW = b"From: a@example.net\r\nSubject: one two\r\nMessage-ID: <1@x>\r\n\r\nFrom here on\r\n"
STAMP = b"X-Spam-Score: 1\r\nX-Filterd-Id: " + b"0123456789abcdef" * 2 + b"\r\n"


def test_identity_never_changes():
    """Stored lessons are found by it."""
    assert identity(RAW) == "d13162a45455341222d3cb2a3e3debc9"


@pytest.mark.parametrize(
    "copy",
    [
        RAW.replace(b"\r\n", b"\n") + b"\n",
        RAW.replace(b"one two", b"one\r\n two"),
        RAW.replace(b"From here", b">From here"),
        b"Received: later\r\n" + RAW.replace(b"\r\n\r\n", b"\r\nStatus: RO\r\n\r\n"),
    ],
)
def test_what_delivery_does_is_the_same_message(copy):
    assert identity(copy) == identity(RAW)


def test_other_content_is_another_message():
    messages = [
        RAW,
        RAW + b"x",
        RAW.replace(b"one", b"1"),
        RAW + b"x" * 3_000_000,
        b"just text",
        b"other text",
    ]
    assert len({identity(raw) for raw in messages}) == len(messages)


def test_lone_carriage_returns_are_line_ends():
    assert stamp.as_received(RAW.replace(b"\n", b"")) == RAW


def test_a_stamp_below_the_authors_headers_hides_nothing():
    assert stamp.as_received(b"Received: later\r\n" + STAMP + RAW) == RAW
    forged = RAW.replace(b"\r\n\r\n", b"\r\n" + STAMP + b"\r\n")
    assert stamp.as_received(forged) == forged


@pytest.mark.parametrize("step", [16, 50, 1000])
def test_removing_verdicts_removes_nothing_else(monkeypatch, step):
    monkeypatch.setattr(stamp, "_SLICE", step)
    rng = random.Random(1)
    kept = [b"A: b\r\n", b"X-Spammer: x\r\n", b"X-Rspamd-Server: y\r\n", b"B: c\r\n X-Spam-Flag: folded\r\n"]
    gone = [b"X-Spam-Flag: NO\r\n", b"x-filterd-id\t:\r\n\tz\r\n z\r\n", b"X-Spam-:\r\n", b"X-Spam: y\r\n"]
    for _ in range(500):
        fields = rng.choices(kept + gone, k=rng.randrange(6))
        assert stamp.without_verdicts(b"".join(fields)) == b"".join(f for f in fields if f in kept)
