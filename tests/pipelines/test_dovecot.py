"""filterd in front of a real Dovecot, set up by the files in deploy/dovecot."""

import pytest

from tests.support import mail
from tests.support.processes import eventually

USER = "alice@example.org"


@pytest.fixture
def daemon(site, dovecot):
    return site.serve("--relay", f"lmtp://127.0.0.1:{dovecot.lmtp}")


def move(imap, source, target):
    assert imap.select(source) == ("OK", [b"1"])
    assert imap.xatom("MOVE", "1", target)[0] == "OK"


def taught(site):
    return [(lesson["reporter"], lesson["label"]) for lesson in site.json("lessons", "--source", "user")]


def test_moves_into_and_out_of_junk_are_reports_but_to_trash_is_not(site, daemon, dovecot):
    dovecot.start(daemon)
    news = mail.message("newsletter", 1)
    assert daemon.send(news).startswith("250")
    with dovecot.login(USER) as imap:
        move(imap, "INBOX", "Junk")
        assert taught(site) == [(USER, "spam")]
        move(imap, "Junk", "INBOX")
        assert taught(site) == [(USER, "ham")]
        assert daemon.report(mail.attached(news), "forget").endswith("1 forgotten")

        daemon.send(mail.spam(100))
        move(imap, "Junk", "Trash")
        assert taught(site) == []


def test_wrongly_junked_mail_can_be_moved_back_without_teaching(site, daemon, dovecot):
    dovecot.start(daemon)
    daemon.send(mail.spam(100))
    [record] = eventually(lambda: site.json("history", "--verdict", "spam"))
    dovecot.doveadm("move", "-u", USER, "INBOX", "mailbox", "Junk", "header", "X-Filterd-Id", record["id"])
    assert dovecot.doveadm("mailbox", "status", "-u", USER, "messages", "INBOX") == "INBOX messages=1\n"
    assert taught(site) == []


def test_first_training_from_mdbox(site, daemon, dovecot):
    dovecot.start(daemon, mailboxes="mdbox")
    for raw in mail.spam(100), mail.spam(101), mail.ham(100):
        daemon.send(raw)
    copy = dovecot.folder / "mail/copy"
    dovecot.doveadm("backup", "-u", USER, f"maildir:{copy}:LAYOUT=fs")
    flags = "--ham", copy, "--spam", copy / "Junk", "--max-age", "180d"
    assert site.run("train", *flags, "--dry-run").out == "would learn 1 ham, 2 spam\n"
    assert site.run("train", *flags).out.startswith("learned 1 ham, 2 spam\n")
    assert site.run("forget", "-", stdin=mail.spam(100)).out == "forgot 1 message\n"


def test_beside_another_filter_either_verdict_files_junk(site, dovecot):
    daemon = site.serve("--relay", f"lmtp://127.0.0.1:{dovecot.lmtp}", "--observe")
    dovecot.start(daemon, sieve="beside-rspamd.sieve")
    for raw in mail.spam(100), b"X-Spam: Yes\r\n" + mail.ham(100), mail.ham(101):
        daemon.send(raw)
    assert dovecot.doveadm("mailbox", "status", "-u", USER, "messages", "Junk") == "Junk messages=2\n"
