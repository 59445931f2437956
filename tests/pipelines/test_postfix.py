"""filterd inside a real Postfix, set up by the files in deploy/postfix."""

import base64
import ssl

import pytest

from tests.support import mail
from tests.support.processes import eventually
from tests.support.servers import PASSWORD
from tests.support.smtp import Client

ARRANGEMENTS = ["before-queue", "after-queue", "milter"]
SPAM_AT = "spam@filterd.internal"
NEWS = mail.message("newsletter", 1)


@pytest.fixture
def start(site, postfix, dovecot):
    def start_all(arrangement, main="", **settings):
        site.configure(relay=f"127.0.0.1:{postfix.back}", milter_listen="127.0.0.1:0", **settings)
        daemon = site.serve()
        postfix.start(daemon, arrangement, "reports", main=main)
        dovecot.start(daemon, postfix.auth_socket)
        return daemon

    return start_all


def from_outside(postfix, raw, to="alice@example.org", sender="someone@example.net"):
    with Client(postfix.port, source="127.0.0.5") as client:
        return client.send(raw, to, sender)


def submit(postfix, raw, to, sender="alice@example.org", login="alice@example.org"):
    context = ssl.create_default_context()
    postfix.authority.configure_trust(context)
    with Client(postfix.submission) as client:
        client.start_tls(context)
        if login:
            assert client.say(
                b"AUTH PLAIN " + base64.b64encode(f"\0{login}\0{PASSWORD}".encode())
            ).startswith("235")
        return client.send(raw, to, sender)


def arrival(sink, count):
    eventually(lambda: len(sink.deliveries) >= count)
    return sink.deliveries[count - 1]


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_a_tag_a_rejection_and_a_report_take_effect(site, sink, postfix, start, arrangement):
    daemon = start(arrangement, reject_at=500)
    forged = b"X-Spam-Flag: NO\r\nx-spam-flag: NO\r\nX-Spam-Score: -9\r\n"
    assert from_outside(postfix, forged + mail.spam(100)).startswith("250")
    tagged = arrival(sink, 1).raw
    assert mail.headers(tagged).get_all("X-Spam-Flag") == ["YES"] and tagged.endswith(mail.spam(100))
    assert len(mail.headers(tagged).get_all("X-Spam-Score")) == 1
    eventually(lambda: "client=127.0.0.5" in daemon.log)

    from_outside(postfix, NEWS)
    assert b"X-Spam-Flag" not in arrival(sink, 2).raw
    assert site.score(sink.deliveries[1].raw) == float(mail.headers(sink.deliveries[1].raw)["X-Spam-Score"])
    assert submit(postfix, mail.attached(sink.deliveries[1].raw), SPAM_AT).startswith("250")
    [lesson] = eventually(lambda: site.json("lessons", "--source", "user"))
    assert (lesson["reporter"], lesson["label"]) == ("alice@example.org", "spam")
    assert daemon.report(mail.attached(NEWS)).endswith("1 unchanged")
    from_outside(postfix, mail.message("newsletter", 1, copy=1))
    assert b"X-Spam-Flag: YES" in arrival(sink, 3).raw

    submit(postfix, mail.spam(101), "friend@example.net")
    assert b"X-Spam" not in arrival(sink, 4).raw and b"X-Filterd" not in sink.deliveries[3].raw

    reply = from_outside(postfix, mail.GTUBE)
    if arrangement == "after-queue":
        bounce = arrival(sink, 5)
        assert bounce.recipients == ["someone@example.net"] and b"refused as spam" in bounce.raw
    else:
        assert reply.startswith("550 5.7.1") and len(sink.deliveries) == 4


def test_the_milter_tags_subjects_and_redirects_to_quarantine(sink, postfix, start):
    start("milter", subject_tag="[SPAM]", quarantine="held@example.org", quarantine_at=500)
    from_outside(postfix, mail.spam(100))
    assert (
        b"\r\nSubject: [SPAM] %s\r\n" % mail.headers(mail.spam(100))["Subject"].encode()
        in arrival(sink, 1).raw
    )
    from_outside(postfix, mail.GTUBE.replace(b"Subject: test\r\n", b""), ["a@example.org", "b@example.org"])
    held = mail.headers(arrival(sink, 2).raw)
    assert sink.deliveries[1].recipients == ["held@example.org"] and held["Subject"] == "[SPAM]"
    assert held["X-Filterd-Recipients"].split() == ["<a@example.org>,", "<b@example.org>"]


def test_outgoing_mail_is_learned_only_if_asked_and_never_when_it_looks_like_spam(site, sink, postfix, start):
    start("milter", learn_outgoing=True, user_quota=2)
    submit(postfix, mail.attached(mail.ham(99)), "forget@filterd.internal")
    assert site.json("lessons", "--source", "outgoing") == []
    for raw in mail.spam(100), *map(mail.ham, range(100, 104)):
        submit(postfix, raw, "friend@example.net")
    arrival(sink, 5)
    eventually(lambda: len(site.json("lessons", "--source", "outgoing")) == 2)
    site.daemons[0].stop()
    assert [x["label"] for x in site.json("lessons", "--reporter", "alice@example.org")] == ["ham", "ham"]
    assert site.run("forget", "-", stdin=mail.spam(100)).out.startswith("forgot 0")


def test_an_observing_filterd_leaves_the_other_filters_headers_and_may_die(site, sink, postfix):
    # A second, ordinary filterd stands in for the milter that the site has now.
    site.configure(milter_listen="127.0.0.1:0")
    other, observer = site.serve(), site.serve("--observe", "--tag-at", "500", "--reject-at", "500")
    postfix.start(observer, "observe.main.cf", ports={11332: other.ports["milter"]})
    for count, raw in enumerate([mail.spam(100), mail.GTUBE], 1):
        assert from_outside(postfix, raw).startswith("250")
        assert mail.headers(arrival(sink, count).raw)["X-Spam-Flag"] == "YES"
    assert [mail.headers(delivery.raw)["X-Filterd-Flag"] for delivery in sink.deliveries] == [None, "YES"]
    assert observer.metric("comparisons_total", ours="ham", theirs="spam") == 1
    assert observer.metric("comparisons_total", ours="spam", theirs="spam") == 1
    [record] = eventually(lambda: site.json("history", "--disagree"))
    assert record["message_id"] == mail.headers(mail.spam(100))["Message-ID"]

    observer.stop()
    assert from_outside(postfix, mail.spam(101)).startswith("250")
    assert b"X-Filterd-Status" not in arrival(sink, 3).raw
