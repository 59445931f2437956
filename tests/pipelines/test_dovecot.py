"""The docs' other lines for a real Dovecot: its own reports, and training from its own mailbox format."""

from tests.support import mail, manual
from tests.support.mail_site import ALICE

RULES = {
    "2.3": """
protocol imap {
  mail_plugins = $mail_plugins imap_sieve
}
plugin {
  sieve_plugins = sieve_imapsieve
  imapsieve_mailbox1_name = Junk
  imapsieve_mailbox1_causes = COPY
  imapsieve_mailbox1_before = file:/var/vmail/spam.sieve
  imapsieve_mailbox2_name = INBOX
  imapsieve_mailbox2_causes = COPY
  imapsieve_mailbox2_before = file:/var/vmail/ham.sieve
}
""",
    "2.4": """
protocol imap {
  mail_plugins = imap_sieve
}
sieve_plugins = sieve_imapsieve
mailbox Junk {
  sieve_script spam {
    type = before
    cause = copy
    path = /var/vmail/spam.sieve
  }
}
imapsieve_from Junk {
  sieve_script ham {
    type = before
    cause = copy
    path = /var/vmail/ham.sieve
  }
}
""",
}
MDBOX = "sed -i 's/= maildir/= mdbox/' /etc/dovecot/conf.d/91-site.conf"


def test_dovecots_own_reports_are_learned(mail_site):
    site = mail_site.start(own_sieve=False)
    lines = dict(manual.blocks("dovecot.md", "Dovecot's own reports"))
    site.host.write(
        "/etc/dovecot/local.conf", RULES[site.dovecot_version] + lines[f"dovecot-{site.dovecot_version}"]
    )
    site.host.write("/var/vmail/spam.sieve", lines["sieve"])
    site.host.write(
        "/var/vmail/ham.sieve", lines["sieve"].replace("abuse", "not-spam").replace("spam@", "ham@")
    )
    site.run("doveadm reload")
    site.follow("arrangements.md", "Postfix milter")
    site.receive(mail.ham(100))
    site.wait_for("INBOX")
    site.move("INBOX", "Junk")
    assert site.lessons() == [(ALICE, "spam")]
    site.move("Junk", "INBOX")
    assert site.lessons() == [(ALICE, "ham")] and site.complaints() == []


def test_first_training_from_mdbox(mail_site):
    site = mail_site.start(before=MDBOX)
    site.append("Junk", mail.spam(100), mail.spam(101))
    site.append("INBOX", mail.ham(100))
    assert site.host.path(f"/var/vmail/{ALICE}/Maildir/storage").is_dir()
    *copying, (_, training) = manual.blocks("feedback.md", "From mdbox, sdbox or compressed mail")
    [copy] = [line for line in copying[0][1].splitlines() if line.endswith(site.dovecot_version)]
    assert site.run(f"{copy}\n{training}").startswith("learned 1 ham, 2 spam\n")
    assert site.run("filterd forget -", stdin=mail.spam(100)) == "forgot 1 message\n"
