"""No verdict that a sender wrote gets past a listener. The milter's and Exim's have their real servers."""

import re

import pytest

from filterd.mail import stamp
from filterd.policy.given_verdicts import other_verdict
from tests.support import mail
from tests.support.clients import exchange

FORGED = [
    b"X-Spam: Yes\r\n",
    b"x-spam-flag: YES\r\n",
    b"X-Spam-Status: Yes\r\n",
    b"X-Rspamd-Action: add header\r\n",
    b"X-Spamd-Result: default: True [9.0]\r\n",
]
HARAKA = b"HEADERS SPAMC/1.4\r\nUser: alice@example.org\r\n\r\nX-Envelope-From: a@example.net\r\nX-Haraka-UUID: 1\r\n"


@pytest.fixture
def daemon(site):
    return site.serve("--spamd-listen", "127.0.0.1:0")


def spamd(daemon, verb, raw):
    request = b"%s SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (verb, len(raw), raw)
    return exchange(daemon.ports["spamd"], request).partition(b"\r\n\r\n")[2]


def test_whatever_would_be_believed_is_removed(daemon, sink):
    for forged in FORGED:
        raw = forged + mail.ham(100)
        assert other_verdict(raw) == "spam"
        daemon.send(raw)
        assert mail.unstamped(sink.deliveries[-1].raw) == mail.ham(100)
        assert stamp.as_received(spamd(daemon, b"PROCESS", raw)) == mail.ham(100)


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_bare_cr_hides_nothing_from_spamd(daemon, newline):
    for hiding in b"A: b\rX-Spam-Flag: YES\n", b"A: b\r\rX-Spam-Flag: YES\n", b"\rX-Spam-Flag: YES\n":
        raw = (hiding + b"Subject: hello\n\nbare\rin the body\n").replace(b"\n", newline)
        assert b"YES" not in spamd(daemon, b"HEADERS", raw)
        processed = spamd(daemon, b"PROCESS", raw)
        assert b"YES" not in processed and processed.endswith(raw[raw.index(b"Subject") :])


def test_haraka_gets_our_id_under_a_name_that_it_takes_and_drops_forgeries(site, daemon):
    forged = b"X-Spam-Flag: YES\r\nx-spam-status: Yes\r\nX-Spam-Level: ***\r\n"
    answer = exchange(daemon.ports["spamd"], HARAKA + forged + mail.ham(100)).partition(b"\r\n\r\n")[2]
    assert re.fullmatch(
        rb"X-Spam-Status: No, .*\r\nX-Spam-Score: -.*\r\nX-Spam-Filterd-Id: \w{32}\r\n"
        rb"X-Spam-Flag: \r\nX-Spam-Level: \r\n\r\n",
        answer,
    )
    # Haraka adds them last. A user's redirect of that copy is then known by its ID.
    copy = mail.ham(100).replace(b"\r\n\r\n", b"\r\n" + answer)
    assert daemon.report(copy, "ham") == "250 2.0.0 Ok: 1 learned"

    observer = site.serve("--spamd-listen", "127.0.0.1:0", "--observe")
    answer = exchange(observer.ports["spamd"], HARAKA + forged + mail.spam(100)).partition(b"\r\n\r\n")[2]
    assert list(mail.headers(answer)) == [
        f"X-Spam-Filterd-{name}" for name in ("Status", "Score", "Flag", "Id")
    ]
