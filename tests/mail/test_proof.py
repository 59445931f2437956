import random

import pytest

from filterd.mail import auth_results, lookalike_domains
from filterd.mail.proof import prove

US, LIST = "mx.example.org", "lists.example"


def proof(*headers, author="Bank <service@bank.example>", believed=(US, LIST)):
    lines = [one if one.startswith(("ARC-", "From")) else f"Authentication-Results: {one}" for one in headers]
    found = prove("\r\n".join([*lines, f"From: {author}", "", "Hello"]).encode(), believed)
    return f"{found.standing} {found.by}".strip()


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ("dmarc=pass (p=reject dis=none) header.from=bank.example", "proven DMARC"),
        ("DMARC = Pass action=none Header.From = BANK.example;", "proven DMARC"),
        (
            "dkim=pass (2048-bit key; unprotected)\r\n\theader.d=mail.bank.example header.b=Ab/+1=",
            "proven DKIM",
        ),
        ("dkim=fail header.d=bank.example; dkim/1=pass header.i=@bank.example", "proven DKIM"),
        (
            'spf=pass (a (nested) comment) smtp.mailfrom="a;b"@bank.example smtp.remote-ip=2001:db8::1',
            "proven SPF",
        ),
        ('spf=pass smtp.mailfrom="" smtp.helo=out.bank.example', "proven SPF"),
        ("dkim=pass header.d=bank.example; dmarc=fail header.from=bank.example", "failed DMARC"),
        ('dkim=fail reason="bad; dkim=pass header.d=bank.example" header.d=bank.example', "failed DKIM"),
        ("spf=fail smtp.mailfrom=a@bank.example", "failed SPF"),
        ("none", "unproven"),
        ("dkim=pass header.d=evil.example header.i=@bank.example", "unproven"),
        ("dkim=pass header.d=bank.example.evil.example; dmarc=pass header.from=evil.example", "unproven"),
        ("spf=pass smtp.mailfrom=a@evil.example smtp.helo=bank.example", "unproven"),
        ('spf=pass smtp.mailfrom="x;dmarc=pass header.from=bank.example "@evil.example', "unproven"),
        ("spf=none (dkim=pass header.d=bank.example) smtp.mailfrom=evil.example", "unproven"),
        ("dkim=pass; dmarc=pass", "unproven"),
        ('spf=none (of "x); dkim=pass header.d=bank.example ("@evil.example)', "failed"),
        ("dkim=temperror header.d=bank.example", "unknown"),
    ],
)
def test_what_proves_a_sender(results, expected):
    assert proof(f"{US}; {results}") == expected


@pytest.mark.parametrize(
    ("server", "is_believed"),
    [
        *((name, True) for name in ("MX.example.org 1", f"(ours) {US}", f"{US}/4F2A1", f'"{US}"')),
        *((name, False) for name in ("evil.example", f"{US}.evil.example", f"x{US}", f"evil ({US})")),
    ],
)
def test_only_our_own_servers_are_believed(server, is_believed):
    header = f"{server}; dmarc=pass header.from=bank.example"
    assert proof(header) == ("proven DMARC" if is_believed else "unknown")


def test_the_proof_is_for_the_one_address_that_the_reader_sees():
    passed = f"{US}; dkim=pass header.d=evil.example"
    assert proof(passed, author='"a@bank.example, <b@bank.example>" <eve@evil.example>') == "proven DKIM"
    assert (
        proof(passed, "From: eve@evil.example")
        == proof(passed, author="a@bank.example, <e@evil.example>")
        == "failed"
    )
    forwarded = prove(
        f"Authentication-Results: {passed}\nFrom: SRS0=a=b=bank.example=c@evil.example\n\n".encode(), [US]
    )
    assert forwarded.party == "evil.example"
    assert (
        proof(f"{US}; dkim=pass header.d=xn--bcher-kva.example", author="a@Bücher.example") == "proven DKIM"
    )
    assert (
        proof(f"{US}; dkim=pass header.d=eve.onmicrosoft.com", author="a@bank.onmicrosoft.com") == "unproven"
    )


def sealed(number, sealer=LIST, server=LIST):
    statement = f"ARC-Authentication-Results: i={number}; {server}; dmarc=pass header.from=bank.example"
    return f"ARC-Seal: i={number}; a=rsa-sha256; cv=none; d={sealer}; s=s; b=x", statement


def test_arc_counts_only_where_we_vouch_for_the_chain_and_believe_its_last_sealer():
    ours = f"{US}; dmarc=fail header.from=bank.example; arc=%s smtp.remote-ip=2001:db8::1"
    assert proof(ours % "pass", *sealed(1)) == "proven ARC"
    for chain in (
        [ours % "fail", *sealed(1)],
        [ours % "pass", *sealed(1, "evil.example")],
        [ours % "pass", *sealed(1, "evil.example", "evil.example")],
        [ours % "pass", *sealed(2, "evil.example", "evil.example"), *sealed(1)],
        [ours % "pass", *sealed(1, "evil.example"), *sealed(1)],
    ):
        assert proof(*chain) == "failed DMARC"


def test_no_text_that_a_sender_puts_in_a_comment_or_a_quoted_string_becomes_a_result():
    rng = random.Random(17)
    pieces = ["(", ")", '\\"', "\\\\", ";", " ", "@", "dkim=pass header.d=bank.example"]
    for _ in range(3000):
        local = '"' + "".join(rng.choices(pieces, k=rng.randrange(8))) + '"'
        value = f"{US}; spf=pass (domain of {local}@evil.example) smtp.mailfrom={local}@evil.example"
        header = auth_results.read(value)
        assert not header or {result.domain for result in header.results()} <= {"evil.example"}, value


@pytest.mark.parametrize(
    "name",
    [
        "rnybank.example",
        "my-bank.example",
        "mybannk.example",
        "mybаnk.example",
        "www.mybank.example.login.test",
    ],
)
def test_a_look_alike_shows_the_same_name(name):
    assert lookalike_domains.skeleton("mybank.example") in lookalike_domains.names_shown(name)
    assert lookalike_domains.skeleton("mybank.example") not in lookalike_domains.names_shown("mytank.example")
