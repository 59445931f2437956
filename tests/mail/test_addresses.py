import random

import pytest

from filterd.mail.addresses import Address, parse, parse_sender
from filterd.mail.aliases import Aliases


@pytest.mark.parametrize(
    "written",
    [
        "ann@bücher.example",
        " <Ann@BÜCHER.example> ",
        '"ann"@bücher.example',
        '"a\\nn+x"@bücher.example',
        "ann+a+b@bücher.example.",
        "ann@XN--bcher-kva.example",
        "ann@bu\u0308cher。example",
        "<@relay.example,@[IPv6:::1]:ann@bücher.example>",
    ],
)
def test_one_mailbox_has_many_spellings(written):
    assert str(parse(written)) == "ann@bücher.example"


@pytest.mark.parametrize(
    "written",
    [
        '"a b"@example.org',
        '"a@b.example"@example.org',
        "+1555@example.org",
        "login",
        "@example.org",
        "a@[::1]",
    ],
)
def test_what_must_stay_stays(written):
    assert str(parse(written)) == written


@pytest.mark.parametrize(
    "written",
    [
        "SRS0=Ab+/=2X=shop.example=ann+x@forwarder.example",
        "SRS0+Abcd=2X=shop.example=ann@forwarder.example",
        "SRS1=Efgh=first.example==Abcd=2X=shop.example=ann@forwarder.example",
        "prvs=0123abcdef=ann@shop.example",
    ],
)
def test_a_rewritten_sender_is_the_one_who_first_sent_it(written):
    assert str(parse_sender(written)) == "ann@shop.example"


def test_any_text_gives_printable_text_that_parses_to_itself():
    rng = random.Random(14)
    pieces = [*'aB.+@"\\<>: \t\0ßİ张=', "\udcff", "xn--", "SRS0=", "example.org"]
    for _ in range(20_000):
        written = "".join(rng.choices(pieces, k=rng.randrange(9)))
        assert parse_sender(written).whole.isprintable()
        if (address := parse(written)).local and address.domain.isalnum():
            assert parse(address.whole) == address, written


def aliases(same=(), shared=()):
    return Aliases(
        {parse(name): parse(user) for name, user in dict(same).items()},
        {parse(name): tuple(map(parse, readers)) for name, readers in dict(shared).items()},
    )


@pytest.mark.parametrize("name", ["Alice@Example.ORG", "alice+a+b@example.org", "AL@example.net", "alice"])
def test_one_user_has_many_names(name):
    known = aliases({"@example.net": "@example.org", "al@example.org": "alice", "alice": "alice@example.org"})
    assert (user := known.user(name)) == Address("alice", "example.org")
    assert parse(str(parse(name))) in known.names_of(user)


def test_loops_end():
    known = aliases(
        {"a@x": "b@x", "b@x": "a@x"}, {"all@x": ["team@x", "c@x"], "team@x": ["all@x", "b@x", "d"]}
    )
    assert known.user("a@x") == known.user("b@x")
    assert {*map(str, known.readers(known.recipient("All+y@x")))} == {"all@x", "team@x", "a@x", "c@x", "d@x"}
