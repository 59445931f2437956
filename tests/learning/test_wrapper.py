"""SpamAssassin's report_safe wrapper, and imitations of it."""

import re

import pytest

from filterd.mail.wrapper import opened
from tests.support import mail

NEWS = mail.message("newsletter", 1)
OUTSIDE = b"Received: from localhost (unknown [192.0.2.7]) by mx.example.org with ESMTP\r\n"


def wrapped(original, kind=b"message/rfc822", report=b"This mail is probably spam.", more=()):
    copied = b"\r\n".join(re.findall(rb"(?m)^(?:From|To|Subject|Date|Message-ID): [^\r]*", original)[:5])
    parts = mail.part(b"text/plain", report), mail.part(kind + b"; x-spam-type=original", original), *more
    return (
        b"Received: from mx.example.org by mx.example.org with LMTP\r\n"
        b"Received: from localhost by mx.example.org\r\n\twith SpamAssassin (version 4.0.1)\r\n"
        + copied.replace(b"Subject:", b"Subject: ***SPAM***")
        + b"\r\nX-Spam-Checker-Version: SpamAssassin 4.0.1 on mx.example.org\r\nX-Spam-Flag: YES\r\n"
        + b"Content-Type: "
        + mail.multipart(*parts).partition(b"Content-Type: ")[2]
    )


@pytest.mark.parametrize("kind", [b"message/rfc822", b"text/plain"])
def test_every_way_of_teaching_takes_the_enclosed_original(site, daemon, kind):
    wrapper = wrapped(NEWS, kind)
    daemon.post("/v1/learn/spam", NEWS)
    as_original = site.status()["features"], site.score(NEWS)
    assert site.run("forget", "-", stdin=wrapper).out == "forgot 1 message\n"
    site.run("train", "--spam", "-", stdin=wrapper)
    assert (site.status()["features"], site.score(NEWS)) == as_original

    assert daemon.report(mail.attached(NEWS)) == "250 2.0.0 Ok: 1 learned"
    assert daemon.report(mail.attached(wrapper)) == "250 2.0.0 Ok: 1 unchanged"
    for path in "learn/spam?", "move?from=INBOX&to=Junk&":
        assert daemon.post(f"/v1/{path}user=alice@example.org", wrapper) == {"result": "unchanged"}
    assert daemon.post("/v1/forget", wrapper) == {"result": "forgotten"}


def test_an_imitation_is_scored_and_learned_whole(daemon, sink):
    innocent = mail.ham(100, words=10)
    imitation = wrapped(innocent, report=mail.spam(100, words=400).partition(b"\r\n\r\n")[2])
    assert daemon.score(imitation) >= 5
    daemon.send(imitation)
    for copy in sink.deliveries[-1].raw, OUTSIDE + imitation:
        daemon.post("/v1/learn/spam", copy)
        assert daemon.post("/v1/forget", innocent) == {"result": "unknown"}


def test_only_what_spamassassin_would_write_is_opened_and_only_once():
    for imitation in (
        wrapped(NEWS, more=[mail.part(b"text/html", b"buy")]),
        wrapped(NEWS).replace(b"From: ", b"From: other@example.net\r\nX-Was: ", 1),
        wrapped(NEWS).replace(b"; x-spam-type=original", b""),
        b"Received: from relay.example.net by mx.example.org\r\n" + wrapped(NEWS),
        OUTSIDE.replace(b"192.0.2.7", b"IPv6:2001:db8::7") + wrapped(NEWS),
    ):
        assert opened(imitation) == imitation
    assert opened(wrapped(wrapped(NEWS))).strip() == wrapped(NEWS).strip()
    assert opened(OUTSIDE + wrapped(OUTSIDE + NEWS)).strip() == (OUTSIDE + NEWS).strip()
