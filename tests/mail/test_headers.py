import tracemalloc
from base64 import b64encode

import pytest

from filterd.mail import headers

CHINESE = "代开发票".encode()


def word(data, charset=b"utf-8"):
    return b"=?" + charset + b"?B?" + b64encode(data) + b"?="


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (b"one\r\n\ttwo\r", "one two"),
        (b"Re: =?ISO-8859-1?q?caf=E9_noir?= now", "Re: café noir now"),
        (b"=?utf-8*en?Q?a?= =?utf-8?Q?b?= c", "ab c"),
        (word(CHINESE[:4]) + b"\r\n " + word(CHINESE[4:], b"UTF-8"), "代开发票"),
        (word("да".encode("koi8-r"), b"koi8-r") + word(CHINESE), "да代开发票"),
        (b"=?utf-8?B?aGVsbG8?=", "hello"),
        (CHINESE, "代开发票"),
        ("代开发票".encode("gbk"), "代开发票"),
        ("Grüße für René".encode("latin-1"), "Grüße für René"),
        ("café".encode("latin-1"), "café"),
        ("Größe".encode("latin-1"), "Größe"),
        ("Promoção".encode("latin-1"), "Promoção"),
        (b"=?hex?Q?6869?=", "6869"),
        (b"=?utf-8?B?never closed", "=?utf-8?B?never closed"),
    ],
)
def test_a_value_is_decoded(value, text):
    assert headers.decode(value) == text


def test_raw_bytes_take_the_charset_that_is_offered():
    assert headers.decode("привет".encode("koi8-r"), b"koi8-r") == "привет"


def test_an_offered_charset_does_not_spoil_raw_utf8():
    assert headers.decode(CHINESE, b"iso-8859-1") == "代开发票"


@pytest.mark.parametrize(
    ("raw", "names", "body"),
    [
        (b"A: 1\r\n 2\r\nB : 3\r\n\r\nC: 4", [b"a", b"b"], b"C: 4"),
        (b"\nA: 1", [], b"A: 1"),
        (b"A: 1\nno header\nB: 2\n\n", [b"a"], b"no header\nB: 2\n\n"),
        (b"just some text", [], b"just some text"),
        (b"A: 1", [b"a"], b""),
    ],
)
def test_headers_end_where_postfix_ends_them(raw, names, body):
    found, start = headers.split(raw, 0, len(raw))
    assert ([name for name, _ in found], raw[start:]) == (names, body)


def test_a_head_gives_each_field_by_its_name():
    head = headers.Head(b"To: a\r\nSUBJECT : one\r\n two\r\nto:b\r\n\r\nCc: body")
    assert head.all(b"to") == [b"a\r", b"b\r"] and head.first[b"to"] == b"a\r"
    assert head.unfolded(b"subject") == b"one two"
    assert head.all(b"cc") == [] and head.unfolded(b"cc") == b""


def test_a_stray_line_starts_the_body_but_hides_no_field():
    head = headers.Head(b"To: a\nstray\n Cc: folded\nFrom: b\n\nDate: body")
    fields, _, body = head.leading()
    assert fields == [(b"to", b"a")] and head.raw[body:].startswith(b"stray")
    assert head.first == {b"to": b"a", b"from": b"b"} and head.all(b"from") == [b"b"]


def test_a_field_past_the_limit_is_not_looked_up():
    head = headers.Head(b"X: " + b"x" * headers.LOOKUP_LIMIT + b"\nTo: a\n\nbody")
    assert b"to" not in head.first and head.leading()[0][-1] == (b"to", b"a")


def test_a_head_of_very_many_fields_keeps_little_memory():
    raw = b"".join(b"%d:\n" % number for number in range(30_000)) + b"To: a\n\nbody"
    tracemalloc.start()
    try:
        head = headers.Head(raw)
        assert head.first[b"to"] == b"a" and len(head.leading()[0]) == 30_001
        assert tracemalloc.get_traced_memory()[0] < 3 * len(raw)
    finally:
        tracemalloc.stop()
