"""Mail is held and released between a real Postfix and real mailboxes."""

import pytest

from tests.pipelines.test_arrangements import connect
from tests.support import mail
from tests.support.mail_site import ALICE, BOB
from tests.support.processes import eventually

PAGE = "held-mail.md"
SPAM = b"Message-ID: <1@shop.example>\r\nDate: 1 Jan 2027 09:00:00 +0000\r\n" + mail.GTUBE


@pytest.mark.parametrize("arrangement", ["milter", "before the queue", "in front of Dovecot"])
def test_it_is_held_told_of_and_released_into_one_inbox(mail_site, arrangement):
    site = mail_site.start()
    connect(site, arrangement)
    site.follow(PAGE, "Behind the milter" if arrangement == "milter" else "Hold from a score up")
    site.follow(PAGE, "The digest")
    site.configure(thresholds={BOB: {"hold_at": "off"}}, subject_tag="[SPAM]")
    assert site.receive(SPAM, [ALICE, BOB], "offers@shop.example").startswith("250")
    assert site.receive(mail.GTUBE + b"again\r\n").startswith("250")
    site.wait_for("Junk", 1, BOB)
    assert site.messages("INBOX") == site.messages("Junk") == []

    eventually(lambda: len(site.json("held", "--recipient", ALICE)) == 2)
    [first] = site.json("held", "--recipient", ALICE, "--sender", "offers@shop.example")
    site.run(f"filterd digest\nfilterd release {first['id']}")
    released, digest = sorted(site.wait_for("INBOX", 2), key=len)
    assert mail.headers(digest)["Subject"] == "2 messages were held as likely spam"
    seen = mail.headers(released)
    assert released.endswith(mail.GTUBE.partition(b"\r\n\r\n")[2])
    assert (seen["Subject"], seen["Return-Path"]) == ("test", "<offers@shop.example>")
    assert seen["X-Spam-Status"].startswith("No") and len(seen.get_all("X-Header-Checks")) == 1
    assert site.messages("INBOX", BOB) == [] and len(site.json("held")) == 1
    assert site.lessons() == [(ALICE, "ham")] and site.complaints() == []


def test_released_mail_that_meets_the_milter_again_goes_through(mail_site):
    site = mail_site.start(postscreen=False)
    connect(site, "milter")
    site.configure(hold_at=12, relay="127.0.0.1:25", listen="off")
    assert site.receive(mail.GTUBE + b"long " * 1000 + b"\r\n").startswith("250")
    site.run(f"filterd release {site.json('held')[0]['id']}")
    [copy] = site.wait_for("INBOX")
    seen = mail.headers(copy)
    assert seen["X-Filterd-Queue-Id"] and "RELEASED" in seen["X-Spam-Status"] and not seen["X-Filterd-Pass"]
    assert site.json("held") == []
