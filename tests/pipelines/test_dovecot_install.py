"""deploy/dovecot/install, on a real Dovecot."""

from tests.support import mail
from tests.support.mail_site import ALICE

INSTALL = "deploy/dovecot/install"
# Users may have extensions that filterd's scripts need too.
USERS_EXTENSIONS = {
    "2.3": "plugin {\n sieve_extensions = +editheader +special-use +vnd.dovecot.execute\n}\n",
    "2.4": "sieve_extensions {\n special-use = yes\n vnd.dovecot.execute = yes\n}\n",
}


def test_it_can_be_run_again_and_takes_nothing_from_the_site(mail_site):
    site = mail_site.start()
    site.host.append("/etc/dovecot/local.conf", USERS_EXTENSIONS[site.dovecot_version])
    site.host.write(
        "/var/vmail/alice@example.org/sieve/own.sieve",
        'require ["fileinto", "mailbox", "special-use", "vnd.dovecot.execute"];\nfileinto :create "Own";\n',
    )
    with site.imap() as imap:
        offered = set(imap.capability()[1][0].split())
    site.follow("arrangements.md", "Postfix milter")
    site.follow("dovecot.md", "Set it up")
    settings = site.run("doveconf -n; cat /etc/dovecot/dovecot.conf")
    site.follow("dovecot.md", "Set it up")
    assert site.run("doveconf -n; cat /etc/dovecot/dovecot.conf") == settings

    assert "no account nobody-here" in site.run(f"{INSTALL} nobody-here", status=1)
    assert "FILTERD_API_TOKEN" in site.run(f": >/etc/filterd/secrets.env; {INSTALL} vmail", status=1)
    assert site.run("doveconf -n; cat /etc/dovecot/dovecot.conf") == settings
    assert site.run("stat -c '%U %G %a' /etc/dovecot/filterd/token") == "vmail root 440\n"

    site.receive(mail.spam(100))
    site.receive(mail.ham(100))
    assert site.wait_for("Junk") and site.wait_for("Own")
    with site.imap() as imap:
        assert set(imap.capability()[1][0].split()) >= offered
    site.move("Junk", "INBOX")
    assert site.lessons() == [(ALICE, "ham")] and site.complaints() == []


def test_it_replaces_an_earlier_releases_file_and_needs_no_token_only_to_file_spam(mail_site):
    site = mail_site.start(own_sieve=False)
    with site.imap() as imap:  # Dovecot listens before all its services have read their settings.
        imap.noop()
    # Dovecot 2.4 cannot even read it.
    site.host.write(
        "/etc/dovecot/conf.d/95-filterd.conf",
        "plugin {\n  sieve_before = /etc/dovecot/filterd/junk.sieve\n}\n",
    )
    site.follow("arrangements.md", "Postfix milter")
    site.run(f"rm /etc/filterd/secrets.env; {INSTALL}; doveadm reload")
    assert (
        site.run("ls /etc/dovecot/conf.d /etc/dovecot/filterd | grep -c '95-filterd\\|token' || true")
        == "0\n"
    )
    site.receive(mail.spam(100))
    site.wait_for("Junk")
    site.move("Junk", "INBOX")
    assert site.lessons() == [] and site.complaints() == []


def test_beside_another_filter_either_verdict_files_junk(mail_site):
    site = mail_site.start()
    site.follow("arrangements.md", "Beside another filter")
    site.follow("dovecot.md", "Beside another filter")
    for raw in mail.spam(100), mail.ham(100) + b"otherspam\r\n", mail.ham(101):
        site.receive(raw)
    assert site.wait_for("Junk", 2) and site.wait_for("INBOX")
