"""Each arrangement in the docs, from a real Postfix to a real mailbox, by the docs' own lines."""

import pytest

from tests.support import mail
from tests.support.mail_site import ALICE, BOB, OUTSIDER
from tests.support.processes import eventually
from tests.support.smtp import Client

PAGE = "arrangements.md"
HEADINGS = {
    "milter": ["Postfix milter"],
    "before the queue": ["Before the queue"],
    "after the queue": ["After the queue"],
    "in front of Dovecot": ["In front of Dovecot", "Virtual users"],
    "beside another filter": ["Beside another filter"],
    "spamc": ["Exim, Haraka and spamc", "Postfix with spamc"],
}


def connect(site, arrangement):
    if arrangement == "before the queue":
        site.configure()  # The shipped settings are the page's.
        site.follow(PAGE, "If you have milters")
    else:
        for heading in HEADINGS[arrangement]:
            site.follow(PAGE, heading)
    site.follow("dovecot.md", "Beside another filter" if "beside" in arrangement else "Set it up")


@pytest.mark.parametrize("arrangement", HEADINGS)
def test_spam_reaches_junk_a_rescue_is_learned_and_the_sites_own_checks_run_once(mail_site, arrangement):
    site = mail_site.start()
    connect(site, arrangement)

    with site.host.network(), Client(25, source=OUTSIDER) as client:
        assert "a banner of its own" in client.greeting
    assert site.receive(mail.spam(100)).startswith("250")
    assert site.receive(mail.ham(100), "team@example.org").startswith("250")
    assert site.receive(b"List-Id: <a.example.net>\r\n" + mail.ham(101)).startswith("250")
    copies = (
        *site.wait_for("Junk"),
        *site.wait_for("INBOX"),
        *site.wait_for("Lists"),
        *site.wait_for("INBOX", 1, BOB),
    )
    for copy in copies:
        headers = mail.headers(copy)
        assert len(headers.get_all("X-Filterd-Id")) == len(headers.get_all("X-Header-Checks")) == 1
        assert headers.get_all("X-Site-Sieve") == ["second", "first"]
        assert headers.get_all("X-Other-Milter") == (None if arrangement == "before the queue" else ["seen"])
    assert copies[0].endswith(mail.spam(100).partition(b"\r\n\r\n")[2])
    assert site.other_milter.senders == ["someone@example.net"] * 3
    assert [delivery.recipients for delivery in site.outside.deliveries] == [["bob@elsewhere.example"]]
    assert arrangement == "spamc" or f"client={OUTSIDER}" in site.log("filterd")

    assert site.receive(mail.ham(102), sender="someone@blocked.example").startswith("55")
    assert "own header check" in site.receive(b"Subject: forbidden\r\n\r\nHello\r\n")
    assert f"PASS NEW [{OUTSIDER}]" in site.log("postfix")

    site.move("INBOX", "Archive")
    site.move("Junk", "INBOX")
    assert site.lessons() == [(ALICE, "ham")]
    assert site.host.path("/var/log/archived").read_text().count("Message-ID") == 1
    # Before the queue, Postfix warns of any refusal that comes back through the proxy.
    assert [line for line in site.complaints() if "own header check" not in line] == []

    site.stop_filterd()
    reply = site.receive(mail.ham(103))
    if arrangement in ("milter", "before the queue"):
        assert reply.startswith("4")
        return
    assert reply.startswith("250")
    if arrangement in ("after the queue", "in front of Dovecot"):
        eventually(lambda: "status=deferred" in site.log("postfix"))
        site.start_filterd()
        site.run("postqueue -f")
    site.wait_for("INBOX", 2)


def test_before_the_queue_on_a_site_with_no_postscreen_milter_or_sieve(mail_site):
    site = mail_site.start(postscreen=False, own_sieve=False, before="postconf -X smtpd_milters")
    site.follow(PAGE, "Before the queue")
    site.follow("dovecot.md", "Set it up")
    site.receive(mail.spam(100))
    [copy] = site.wait_for("Junk")
    assert mail.headers(copy).get_all("X-Header-Checks") == ["seen"]
    site.move("Junk", "INBOX")
    assert site.lessons() == [(ALICE, "ham")] and site.complaints() == []


def test_in_front_of_dovecot_for_local_users(mail_site):
    site = mail_site.start(users="local")
    site.follow(PAGE, "In front of Dovecot")
    site.follow(PAGE, "Local users")
    site.follow("dovecot.md", "Users with their own accounts")
    site.receive(mail.spam(100), "team@example.org")
    site.receive(mail.ham(100))
    for user, folder in ("alice", "Junk"), ("bob", "Junk"), ("alice", "INBOX"):
        site.wait_for(folder, 1, user)
    assert f"client={OUTSIDER}" in site.log("filterd")
    site.move("Junk", "INBOX", "alice")
    assert site.lessons() == [(ALICE, "ham")] and site.complaints() == []
