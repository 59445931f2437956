"""Which accounts of this host may report, and Dovecot's own reports."""

import pwd
import re
import shutil
import socket

import pytest

from tests.support import mail
from tests.support.accounts import acting_as
from tests.support.servers import open_folder

NEWS = mail.message("newsletter", 1)
STRANGER, WEBMAIL = 4321, 4322


@pytest.fixture
def folder():
    """One that every account can enter."""
    yield (folder := open_folder())
    shutil.rmtree(folder)


def report_as(account, daemon, raw, sender="alice@example.org", to="spam@example.org"):
    with acting_as(pwd.getpwnam(account).pw_uid if isinstance(account, str) else account):
        client = daemon.connect("feedback")
    with client:
        return client.send(raw, to, sender) if client.greeting.startswith("220") else client.greeting


def taught(site):
    return [(lesson["reporter"], lesson["label"]) for lesson in site.json("lessons", "--source", "user")]


def arf(kind=b"multipart/report; report-type=feedback-report", user=b"<bob@example.org>"):
    fields = b"Feedback-Type: abuse\r\nDovecot-Reporting-User: %s\r\n" % user
    parts = mail.part(b"message/feedback-report", fields), mail.part(b"message/rfc822", NEWS)
    return mail.multipart(*parts, kind=kind)


def test_by_default_only_root_and_the_mail_servers_accounts_report(site, daemon):
    for account in STRANGER, "nobody":
        assert re.match("554 .*feedback_accounts", report_as(account, daemon, mail.attached(NEWS)))
    assert taught(site) == [] and f"uid={STRANGER}" in daemon.log
    for account in "root", "postfix", "dovecot":
        assert report_as(account, daemon, mail.attached(NEWS)).startswith("250")


def test_a_probe_of_the_port_is_not_logged_as_a_stranger(daemon):
    for _ in range(20):
        socket.create_connection(("127.0.0.1", daemon.ports["feedback"])).close()
    assert report_as("root", daemon, mail.attached(NEWS)).startswith("250")
    assert "feedback_accounts" not in daemon.log


def test_the_setting_takes_names_and_user_ids(site):
    site.configure(feedback_accounts=["nobody", WEBMAIL])
    daemon = site.serve()
    replies = [report_as(account, daemon, mail.attached(NEWS)) for account in ("nobody", WEBMAIL, "postfix")]
    assert [reply[:3] for reply in replies] == ["250", "250", "554"]
    site.configure(feedback_accounts=["postfx"])
    assert "no account 'postfx'" in site.run("status", status=2).err


def test_a_unix_socket_is_guarded_too(site, folder):
    site.configure(feedback_listen=f"unix:{folder}/feedback", feedback_accounts=[WEBMAIL])
    site.serve()
    for uid, code in (STRANGER, b"554"), (WEBMAIL, b"220"):
        with socket.socket(socket.AF_UNIX) as client:
            with acting_as(uid):
                client.connect(f"{folder}/feedback")
            assert client.recv(3) == code


def test_a_null_sender_teaches_only_in_a_report_straight_from_dovecot(site):
    site.configure(traps=["trap@example.org"])
    daemon = site.serve()
    for account, raw in [
        ("root", b"Received: by mx.example.org (Postfix)\r\n" + arf()),
        ("postfix", arf()),  # A site may strip the Received header of submitted mail.
        ("root", arf(user=b"<>")),
        ("root", arf(b"multipart/mixed")),
        ("root", arf(b"multipart/report; report-type=delivery-status")),
    ]:
        assert "never teach" in report_as(account, daemon, raw, sender="")
    assert "never teach" in report_as("root", daemon, arf(), sender="", to="trap@example.org")
    assert taught(site) == []
    assert report_as("root", daemon, arf()).startswith("250")
    assert taught(site) == [("alice@example.org", "spam")]
