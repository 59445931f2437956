import random

import pytest
import xxhash

from filterd.mail import charsets, octets
from filterd.mail.identity import identity


def test_white_space_is_made_single():
    chance = random.Random(1)
    for _ in range(500):
        data = bytes(chance.choices(b"ab \t\r\n\v\f\x1c\xa0", k=chance.randrange(12)))
        words = b" ".join(data.split())
        assert octets.single_spaced(data) == words + b" " * bool(words and data[-1:].isspace())


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_only_even_lines_lose_their_ends(ending):
    lines = (b"abc" + ending) * 100
    assert octets.without_even_breaks(lines) == b"abc" * 100
    assert octets.without_even_breaks(ending * 100) == b""
    uneven = lines + b"ab" + ending + b"abcd" + ending
    assert octets.without_even_breaks(uneven) == uneven


@pytest.mark.parametrize("seed", range(20))
def test_the_identity_of_a_large_message_leaves_out_the_same_bytes(seed):
    chance = random.Random(seed)
    line = b"A" * chance.choice([1, 76, 2000]) + chance.choice([b"\n", b"\r\n", b""])
    body = bytearray(line * (500_000 // len(line)))
    for _ in range(seed % 5):
        body[chance.randrange(len(body))] = chance.choice(b" \t\r\n>x")
    expected = xxhash.xxh3_128(b"\0a\0\0\0\0" + body.translate(None, b" \t\r\n>")).hexdigest()
    assert identity(b"To: a\n\n" + body) == expected


@pytest.mark.parametrize("codec", sorted({*charsets._CODECS.values()} & {*charsets._CODECS}))
def test_seven_bit_text_is_read_as_its_charset_would_have_it(codec):
    data = b"+AGE- " + bytes(range(128)) + b"~{ab~}"
    assert charsets.to_text(data, codec.encode()) == data.decode(codec, "replace")
