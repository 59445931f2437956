"""Sync and sweep against a real Dovecot: through its Maildirs, and over IMAP."""

import imaplib
import re
import signal
import subprocess
import time

import pytest
import trustme

from filterd.errors import TemporaryError
from filterd.mailboxes.imap import Server
from tests.support import mail
from tests.support.mail_site import imap_name
from tests.support.maildirs import DAY, stamped
from tests.support.processes import environment, free_port
from tests.support.servers import PASSWORD

ALICE, BOB = "alice@example.org", "bob@example.org"
REPORTERS = [f"z{number}@example.org" for number in range(3)]
VERSION = subprocess.check_output(["dovecot", "--version"], text=True)[:3]
MASTER = {
    "2.3": f"passdb {{\n driver = static\n master = yes\n args = password={PASSWORD}\n}}",
    "2.4": f"passdb master {{\n driver = static\n master = yes\n static_password = {PASSWORD}\n}}",
}[VERSION]
TLS = {
    "2.3": "ssl_cert = <{0}\nssl_key = <{0}",
    "2.4": "ssl_server_cert_file = {0}\nssl_server_key_file = {0}",
}[VERSION]
ODD_JUNK = 'namespace inbox {\n mailbox "Odds & ends" {\n special_use = \\Junk\n }\n}'


class Users:
    """What their mail clients do."""

    def __init__(self, dovecot):
        self._dovecot = dovecot

    def receive(self, user, raws, folder="INBOX", flags=None, days=0):
        with self._dovecot.login(user) as client:
            client.create(imap_name(folder))
            for raw in raws:
                arrived = imaplib.Time2Internaldate(time.time() - days * DAY)
                assert client.append(imap_name(folder), flags, arrived, raw)[0] == "OK"

    def move(self, user, source, target, which="1"):
        with self._dovecot.login(user) as client:
            client.create(imap_name(target))
            client.select(imap_name(source))
            assert client.xatom("MOVE", which, imap_name(target))[0] == "OK"

    def flags(self, user, folder="INBOX"):
        with self._dovecot.login(user) as client:
            _, [count] = client.select(imap_name(folder), readonly=True)
            return client.fetch("1:*", "(UID FLAGS INTERNALDATE)")[1] if count != b"0" else []


@pytest.fixture(params=["maildirs", "imap"])
def users(request, command, new_site, dovecot):
    dovecot.start(more=MASTER)
    if request.param == "maildirs":
        new_site.configure(maildirs=f"{dovecot.folder}/mail/{{user}}/mail")
    else:
        (names := new_site.folder / "users").write_text("\n".join([ALICE, BOB, *REPORTERS]))
        url = f"imap://master@127.0.0.1:{dovecot.imap}"
        new_site.configure(maildirs=None, imap=url, imap_password=PASSWORD, imap_users=names)
    return Users(dovecot)


def campaign(copy):
    return stamped(mail.ham(500, copy=copy), "ham")


def report_campaign(users):
    for copy, user in enumerate(REPORTERS):
        users.receive(user, [campaign(copy)])
        users.move(user, "INBOX", "Junk")
    return [("user", user, "spam") for user in REPORTERS]


def test_moves_and_evidence_are_learned_and_no_flag_changes(users, command, learned):
    users.receive(ALICE, [stamped(mail.spam(number), "spam") for number in (100, 101)], "Спам")
    users.receive(ALICE, [mail.ham(102)], days=200)
    users.receive(BOB, [stamped(mail.ham(103), "ham")], flags=r"\Seen", days=2)
    users.receive(BOB, [stamped(mail.ham(104), "ham")], days=2)
    users.receive(BOB, [stamped(mail.spam(105), "spam")], "Junk", days=2)
    before = users.flags(BOB), users.flags(BOB, "Junk")
    command("sync")
    evidence = [("mailbox", BOB, "ham"), ("mailbox", BOB, "spam")]
    assert learned() == evidence and (users.flags(BOB), users.flags(BOB, "Junk")) == before
    users.move(ALICE, "INBOX", "Junk")
    users.move(ALICE, "Спам", "INBOX")
    users.move(ALICE, "Спам", "Gelöschte Elemente")
    command("sync")
    assert learned() == [*evidence, ("user", ALICE, "ham"), ("user", ALICE, "spam")]
    assert "nothing new" in command("sync")


def test_a_sweep_is_seen_by_the_client_and_can_be_undone(users, command, learned):
    reported = report_campaign(users)
    users.receive(ALICE, [campaign(10), campaign(11)], days=1)
    users.receive(ALICE, [campaign(12)], flags=r"\Seen")
    undo = re.search(r"filterd (sync --undo-sweep \S+)", command("sync --sweep"))[1]
    swept = users.flags(ALICE, "Junk")
    assert len(users.flags(ALICE)) == 1 and len(swept) == 2 and b"Seen" not in b"".join(swept)
    users.move(ALICE, "Junk", "INBOX")
    assert "swept 0" in command("sync --sweep") and "moved 1 message" in command(undo)
    command("sync --sweep")
    assert len(users.flags(ALICE)) == 3 and learned() == [("user", ALICE, "ham"), *reported]


def kill_after(site, is_time):
    """`is_time` waits for the moment."""
    with subprocess.Popen(
        site.command("sync", "--sweep"), stderr=subprocess.PIPE, env=environment()
    ) as process:
        is_time(process)
        process.kill()
    assert process.returncode == -signal.SIGKILL


def test_a_pass_that_is_killed_loses_and_doubles_nothing(users, command, learned, new_site):
    reported = report_campaign(users)
    users.receive(
        ALICE, [stamped(mail.ham(number), "ham") for number in range(600, 620)], flags=r"\Seen", days=2
    )
    users.receive(BOB, map(campaign, range(10, 70)))

    def has_learned(process):
        while not learned():
            assert process.poll() is None

    kill_after(new_site, has_learned)
    for _ in range(2):
        kill_after(
            new_site, lambda process: next(line for line in process.stderr if line.startswith(b"sweep "))
        )
    assert 0 < len(users.flags(BOB, "Junk")) < 60
    command("sync --sweep")
    assert (len(users.flags(BOB)), len(users.flags(BOB, "Junk"))) == (0, 60)
    assert learned() == [("mailbox", ALICE, "ham")] * 20 + reported
    assert len(command(f"history --recipient {BOB} --json")) == 60
    command("verify")


def test_one_login_over_verified_tls_and_a_junk_folder_known_by_its_use(
    command, learned, new_site, dovecot, monkeypatch
):
    authority, port, pem = trustme.CA(), free_port(), dovecot.folder / "tls.pem"
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(trusted := new_site.folder / "ca.pem")
    imaps = f"service imap-login {{\n inet_listener imaps {{\n port = {port}\n }}\n}}"
    dovecot.start(more="\n".join([ODD_JUNK, "ssl = yes", TLS.format(pem), imaps]), mailboxes="mdbox")
    Users(dovecot).receive(ALICE, [campaign(1)], "Odds & ends")
    monkeypatch.setenv("FILTERD_IMAP_PASSWORD", PASSWORD)
    monkeypatch.setattr(Server, "is_loopback", False)
    for url in f"imaps://{ALICE}@localhost:{port}", f"imap://{ALICE}@localhost:{dovecot.imap}":
        with pytest.raises(TemporaryError, match="certificate is not trusted"):
            command(f"sync --imap {url}")
        with pytest.raises(TemporaryError, match="certificate is not trusted"):
            command(f"sync --imap {url.replace('localhost', '127.0.0.1')} --imap-ca {trusted}")
        command(f"sync --imap {url} --imap-ca {trusted}")
        assert learned() == [("user", ALICE, "spam")]
    assert "would learn 1 spam" in command(f"train --imap {url} --imap-ca {trusted} --dry-run")


def test_a_refused_login_is_named_and_no_password_goes_out_without_tls(command, dovecot, monkeypatch):
    dovecot.start(more="auth_failure_delay = 0")
    monkeypatch.setenv("FILTERD_IMAP_PASSWORD", "mistaken")
    command(line := f"sync --imap imap://{ALICE}@127.0.0.1:{dovecot.imap}", status=1)
    assert (
        f"{ALICE}: " in command.err and "login was refused" in command.err and "mistaken" not in command.err
    )
    monkeypatch.setattr(Server, "is_loopback", False)
    with pytest.raises(TemporaryError, match="STARTTLS"):
        command(line)
