"""Reports through a real Postfix's submission service."""

from tests.support import mail
from tests.support.mail_site import ALICE, BOB, HELP_DESK
from tests.support.processes import eventually

SPAM_AT = "spam@filterd.internal"
NEWS = mail.message("newsletter", 1)
REPORT = mail.attached(NEWS)


def start(site, arrangement, before=""):
    site.start(before=before)
    site.follow("arrangements.md", arrangement)
    site.follow("reports-by-mail.md", "Set it up")
    return site


def test_a_report_is_learned_and_reaches_its_other_recipients_once(mail_site):
    site = start(mail_site, "Postfix milter")
    # A namesake of the report address at another domain is somebody else.
    others = [HELP_DESK, BOB, "spam@example.net"]
    assert site.submit(b"Message-ID: <r@example.org>\r\n" + REPORT, [SPAM_AT, *others]).startswith("250")
    for user in HELP_DESK, BOB:
        headers = mail.headers(*site.wait_for("INBOX", 1, user))
        assert headers.get_all("X-Header-Checks") == headers.get_all("X-Other-Milter") == ["seen"]
    sent_out = sorted(one for delivery in site.outside.deliveries for one in delivery.recipients)
    assert sent_out == ["bob@elsewhere.example", "spam@example.net"]
    assert site.lessons() == [(ALICE, "spam")]
    assert site.messages("INBOX") == [] and site.complaints() == []

    assert "The site's own rule" in site.submit(NEWS, "closed@example.net")
    assert "A report goes to one of" in site.submit(REPORT, "spma@filterd.internal")


def test_a_reports_recipients_neither_wait_for_each_other_nor_bounce(mail_site):
    site = start(mail_site, "After the queue")
    site.stop_filterd()
    for _ in range(7):
        site.submit(REPORT, ["ham@filterd.internal", HELP_DESK])
    eventually(lambda: site.log("postfix").count("status=deferred") == 7)
    # So many failures at once must not make Postfix give the transport a rest.
    site.run("postqueue -f")
    eventually(lambda: site.log("postfix").count("status=deferred") == 14)
    site.submit(REPORT, ["ham@filterd.internal", HELP_DESK])
    eventually(lambda: site.log("postfix").count("status=deferred") >= 15)
    eventually(lambda: len(site.messages("INBOX", HELP_DESK)) == 8)
    site.start_filterd()
    site.run("postqueue -f")
    site.wait_for("INBOX", 8, HELP_DESK)
    assert site.lessons() == [(ALICE, "ham")]

    # Now it is the other recipients' service that is away.
    site.run("postconf -e master_service_disable=127.0.0.1:10031/inet; postfix reload")
    site.submit(REPORT, [SPAM_AT, HELP_DESK])
    eventually(lambda: site.log("postfix").count("status=deferred") == 16)
    assert site.lessons() == [(ALICE, "spam")]
    site.run("postconf -X master_service_disable; postfix reload")
    site.run("postqueue -f")
    site.wait_for("INBOX", 9, HELP_DESK)
    assert site.messages("INBOX") == []


def test_only_a_logged_in_user_teaches_and_only_as_themselves(mail_site):
    alias = f"postconf -e 'virtual_alias_maps = inline:{{alias@example.org={SPAM_AT}}}'"
    site = start(mail_site, "After the queue", alias)
    site.configure(reject_at=500)
    assert site.receive(REPORT, SPAM_AT, ALICE)[0] in "45"
    # The site lets its own network submit without a login.
    for sender in ALICE, '"a b"@example.org', "":
        assert site.submit(REPORT, SPAM_AT, sender, login=None).startswith("5")
    for sender in ALICE, '"other,alice@example.org,"@example.org', "":
        assert site.submit(REPORT, SPAM_AT, sender, login=BOB).startswith("5")

    # By an alias, by a provoked bounce, and by sendmail -f. These are sent out, not to filterd.
    assert site.receive(REPORT, "alias@example.org", ALICE).startswith("250")
    assert site.receive(mail.GTUBE, sender=SPAM_AT).startswith("250")
    site.run(f"sendmail -f {ALICE} {SPAM_AT}", stdin=REPORT)
    eventually(lambda: len(site.outside.deliveries) == 3)
    assert [delivery.recipients for delivery in site.outside.deliveries] == [[SPAM_AT]] * 3
    assert site.lessons() == []


def test_the_sites_own_table_of_logins_says_who_owns_an_address(mail_site):
    owners = f"postconf -e 'smtpd_sender_login_maps = inline:{{{HELP_DESK}={BOB}}}'"
    site = start(mail_site, "Postfix milter", owners)
    assert site.submit(REPORT, SPAM_AT, HELP_DESK).startswith("553")
    assert site.submit(REPORT, SPAM_AT, HELP_DESK, login=BOB).startswith("250")
    site.wait_for_empty_queue()
    assert site.lessons() == [(HELP_DESK, "spam")]
