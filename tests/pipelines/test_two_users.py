"""One message to two users, from a real Postfix to their real mailboxes."""

import pytest

from tests.pipelines.test_arrangements import connect
from tests.support import mail
from tests.support.mail_site import ALICE, BOB
from tests.support.processes import eventually

BOTH = [ALICE, BOB]
NOT_FOR_ALICE = [{"name": "shop", "sender": "shop.example", "recipient": ALICE, "action": "deny"}]


@pytest.mark.parametrize(
    "arrangement", ["milter", "before the queue", "after the queue", "in front of Dovecot"]
)
def test_it_lands_in_ones_junk_and_the_others_inbox(mail_site, arrangement):
    site = mail_site.start()
    connect(site, arrangement)
    if arrangement == "milter":
        site.follow("users.md", "Behind the milter")
    site.run(f"filterd train --spam - --user {ALICE}", stdin=mail.ham(100))
    site.configure(rules=NOT_FOR_ALICE, thresholds={BOB: {"tag_at": 500}})

    by_personal_model, by_rule, by_threshold = mail.ham(100, copy=1), mail.ham(101), mail.spam(100)
    assert site.receive(by_personal_model, BOTH).startswith("250")
    assert site.receive(by_rule, BOTH, "offers@shop.example").startswith("250")
    assert site.receive(by_threshold, BOTH).startswith("250")
    junked, passed = site.wait_for("Junk", 3), site.wait_for("INBOX", 3, BOB)
    assert site.messages("INBOX") == site.messages("Junk", BOB) == []
    assert not any(BOB.encode() in copy for copy in junked)
    # The made-up mail names Alice in its own To header.
    assert all(copy.count(b"alice") == 1 and b"X-Spam-Flag" not in copy for copy in passed)
    assert [record["verdict"] for record in site.json("history", "--recipient", ALICE)] == ["spam"] * 3
    assert all(record["queue_id"] for record in site.json("history"))

    site.move("Junk", "INBOX")
    assert (ALICE, "ham") in site.lessons() and site.complaints() == []


def test_a_failure_between_the_two_copies_loses_neither(mail_site):
    site = mail_site.start()
    connect(site, "after the queue")
    site.configure(rules=NOT_FOR_ALICE)
    option = "127.0.0.1:10026/inet/smtpd_data_restrictions"
    site.run(f"postconf -P '{option}=check_recipient_access,inline:{{{BOB}=defer}}'\npostfix reload")
    assert site.receive(mail.ham(100), BOTH, "offers@shop.example").startswith("250")
    eventually(lambda: "status=deferred" in site.log("postfix") and site.messages("Junk"))
    assert site.messages("INBOX", BOB) == []

    site.run(f"postconf -P {option}=\npostfix reload")
    site.run("postqueue -f")
    site.wait_for("INBOX", 1, BOB), site.wait_for("Junk", 2)
    assert "status=bounced" not in site.log("postfix")


def test_behind_the_milter_one_copy_has_the_mildest_verdict_and_quarantine_still_holds(mail_site):
    site = mail_site.start()
    connect(site, "milter")
    site.configure(rules=NOT_FOR_ALICE, reject_at=50)
    assert site.receive(mail.ham(100), ALICE, "offers@shop.example").startswith("550")
    assert site.receive(mail.ham(100), BOTH, "offers@shop.example").startswith("250")
    site.wait_for("INBOX"), site.wait_for("INBOX", 1, BOB)

    site.configure(quarantine="help@example.org")
    assert site.receive(mail.ham(101), BOTH, "offers@shop.example").startswith("250")
    site.wait_for("INBOX", 1, "help@example.org"), site.wait_for("INBOX", 1)
    assert all(copy.count(b"alice") == 1 for copy in site.wait_for("INBOX", 2, BOB))
    assert site.json("history", "--recipient", ALICE)[0]["action"] == "quarantine"


def test_the_readers_of_an_alias_find_its_mail_and_report_it(mail_site):
    site = mail_site.start()
    connect(site, "after the queue")
    site.follow("reports-by-mail.md", "Set it up")
    site.host.write("/etc/postfix/virtual", f"team@example.org {ALICE}, {BOB}\n")
    site.run("touch /etc/aliases")
    site.follow("users.md", "Shared addresses")
    site.receive(mail.ham(100), "team@example.org")
    [copy] = site.wait_for("INBOX", 1, BOB)
    [record] = eventually(lambda: site.json("history", "--recipient", BOB))
    assert record["id"] == mail.headers(copy)["X-Filterd-Id"]
    forward = mail.inline("Look at this", References=mail.headers(copy)["Message-ID"])
    assert site.submit(forward, "spam@filterd.internal", BOB, BOB).startswith("250")
    assert eventually(site.lessons) == [(BOB, "spam")]
