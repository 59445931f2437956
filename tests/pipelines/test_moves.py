"""What moves teach through a real Dovecot, and what they cost."""

import socket
from contextlib import closing

import pytest

from tests.support import mail
from tests.support.mail_site import ALICE, BOB

ODD_JUNK = """cat >>/etc/dovecot/conf.d/91-site.conf <<'END'
namespace inbox {
  mailbox "Odds & ends" {
    special_use = \\Junk
  }
  mailbox Attic {
    special_use = \\Trash
  }
}
END"""


@pytest.fixture
def site(mail_site):
    mail_site.start(before=ODD_JUNK)
    mail_site.follow("arrangements.md", "Postfix milter")
    mail_site.follow("dovecot.md", "Set it up")
    return mail_site


def test_which_moves_teach(site):
    for number in range(100, 106):
        site.receive(mail.spam(number))
    for number in range(100, 104):
        site.receive(mail.ham(number))
    site.wait_for("Junk", 6)
    for folder in (
        "Gelöschte Elemente",
        "Корзина",
        "Spamverdacht",
        'Tax "2027" $(x) &user=bob',
        "Trash",
        "Attic",
    ):
        site.move("Junk", folder)
        assert len(site.messages(folder)) == 1
    assert site.lessons() == []

    for folder in "Spam", "垃圾邮件", "Odds & ends":
        site.move("INBOX", folder)
    assert site.lessons() == [(ALICE, "spam")] * 3
    site.move("Odds & ends", "INBOX")
    assert site.lessons() == [(ALICE, "ham"), (ALICE, "spam"), (ALICE, "spam")]

    # Spam goes to the folder that has the flag, whatever its name.
    with site.imap(BOB) as imap:
        imap.create('"Odds &- ends"')
    site.receive(mail.spam(106), BOB)
    site.wait_for("Odds & ends", 1, BOB)
    assert site.messages("Junk", BOB) == [] and site.complaints() == []


def test_a_move_by_append_teaches_both_ways_and_an_administrators_move_does_not(site):
    site.receive(mail.spam(100))
    site.receive(mail.ham(100))
    [junked], [kept] = site.wait_for("Junk"), site.wait_for("INBOX")
    site.run(
        f"doveadm move -u {ALICE} INBOX mailbox Junk header X-Filterd-Id {mail.headers(junked)['X-Filterd-Id']}"
    )
    assert site.messages("Junk") == []
    site.append("Sent", junked)
    site.append("INBOX", mail.ham(101))  # As a migration brings it.
    assert site.lessons() == []
    site.append("INBOX", junked)
    assert site.lessons() == [(ALICE, "ham")]
    site.append("Junk", kept)
    assert site.lessons() == [(ALICE, "ham"), (ALICE, "spam")] and site.complaints() == []


def test_moves_ask_little_and_work_while_filterd_is_down_or_hangs(site):
    # This counts the calls, and their kinds.
    site.host.run("mount -t tmpfs tmpfs /usr/local/bin; install -m 666 /dev/null /var/log/calls")
    site.host.write("/usr/local/bin/curl", '#!/bin/sh\necho "$*" >>/var/log/calls\nexec /usr/bin/curl "$@"\n')
    site.host.path("/usr/local/bin/curl").chmod(0o755)

    def calls():
        found = site.host.path("/var/log/calls").read_text().splitlines()
        site.host.write("/var/log/calls", "")
        return found

    site.append("Old", *map(mail.ham, range(10)))
    site.move("Old", "Older", which="1:*")
    assert ["--data-binary" in call for call in calls()] == [False, False]

    site.stop_filterd()
    site.append("Sent", *map(mail.ham, range(10)))
    site.move("Older", "INBOX", which="1:*")
    assert ["--retry" in call for call in calls()] == [False, False]
    site.move("INBOX", "Junk", which="1:*")
    assert len(calls()) == 1 and "filterd has not learned from a move to Junk" in site.log("dovecot")

    with site.host.network(), closing(socket.create_server(("127.0.0.1", 10028))):  # It never answers.
        site.move("Junk", "Old", which="1:3")
        site.move("Junk", "Older", which="1:*")
    assert len(calls()) == 1
    assert [len(site.messages(folder)) for folder in ("Sent", "Old", "Older", "Junk")] == [10, 3, 7, 0]
