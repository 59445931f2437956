"""Where a message's links lead, and what its markup gives away."""

import pytest

from tests.support.disguises import in_base64, message, page, part, several
from tests.support.tokens import tokens

WORDS = "<p>" + "some words " * 20


def traits(body):
    found = (token.removeprefix("trait:") for token in tokens(message(body)) if token.startswith("trait:"))
    return {trait for trait in found if "¶" not in trait}


@pytest.mark.parametrize(
    "markup",
    [
        *(
            f'<a href="{target}">go</a>'
            for target in (
                *("https://win.example.com/a", "win.example.com", "win.example.com/a?b=c:d", "//win.example.com"),
                *(" HTTP://WIN.Example.com.", "http:win.example.com", "https:\\\\win.example.com\\a", "http:///win.example.com"),
                *("ht\ntp://w\tin.example.com", "&#104;ttp&colon;//w&#105;n.example.com", "http://%77in.example.com"),
                *("http://ｗin。example。com", "http://bank.example@win.example.com:8080", "http://win.example.com#@bank.example"),
                "http://" + "bank.example" * 100 + "@win.example.com",
            )
        ),
        '<base href="http://win.example.com"><a href="claim">go</a>',
        '<a href="http://win.example.com"><img src="cid:a"></a>',
        '<map><area href="http://win.example.com"></map>',
        '<form action="//win.example.com"></form>',
        '<meta http-equiv=REFRESH content="0; url=http://win.example.com">',
        '<img src="http://win.example.com/a.png">',
        "see http://wi<b></b>n.example.com.",
        "(www.win.example.com)",
    ],
    ids=lambda markup: markup[:50],
)  # fmt: skip
def test_a_link_is_read_however_it_is_written(markup):
    found = tokens(message(page(markup)))
    assert {"link:win.example", "link:com ¶", "domain:¶ example"} <= found
    assert "link:bank" not in found


@pytest.mark.parametrize(
    "markup",
    [
        "<!-- http://ham.example -->",
        '<a href="http://ham.example"></a>',
        '<a href="http://ham.example" style="font-size:0">a</a>',
        '<p title="http://ham.example">',
        '<img src="http://ham.example/a" width=1>',
        '<a href="mailto:a@ham.example">a</a>',
        '<a href="#top">a</a>',
    ],
)
def test_what_cannot_be_seen_or_followed_is_no_link(markup):
    assert not any(token.startswith("link:") for token in tokens(message(page(markup))))


@pytest.mark.parametrize(
    ("host", "domain"),
    [("a.b.shop.co.uk", "¶ shop"), ("evil.github.io", "¶ evil"), ("www.пример.рф", "¶ xn")],
)
def test_the_domain_is_the_registered_one(host, domain):
    assert f"domain:{domain}" in tokens(message(part(f"http://{host}/")))


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<a href="http://win.example.com">https://ba<b></b>nk.example.org/login</a>', {"misleading"}),
        ('<a href="http://win.example.com">www.bank.com</a>', {"misleading"}),
        ('<a href="http://click.example.com">www.example.com</a>', set()),
        ('<a href="http://example.com">report.pdf</a>', set()),
        ('<a href="http://0xC0000201">a</a>', {"address"}),
        ('<a href="http://[2001:db8::1]:81">a</a>', {"address", "port"}),
        ('<a href="http://a@b%61nk.example">a</a>', {"login", "escapes"}),
        ('<a href="http://bаnk.example">a</a>', {"punycode"}),
        ("<form><input type=PASSWORD></form>", {"form", "password"}),
        ("<script>go()</script>", {"script"}),
        ('<script type="application/ld+json">{}</script><img src="cid:a">', set()),
    ],
)
def test_what_sets_an_imitation_apart_is_a_trait(markup, expected):
    assert traits(page(markup + WORDS)) == expected


@pytest.mark.parametrize(
    "body",
    [
        page(f'<img src="cid:a"> Open <div hidden>{WORDS}</div>'),
        several("mixed", in_base64(b"GIF89a", "image/gif")),
    ],
)
def test_a_message_that_is_only_a_picture_says_so(body):
    assert traits(body) == {"picture"}
