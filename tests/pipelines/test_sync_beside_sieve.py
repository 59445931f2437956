"""`filterd sync` on a site whose Sieve script reports moves too."""

import tomllib

import pytest

from tests.support import mail, manual
from tests.support.mail_site import ALICE, BOB, HELP_DESK
from tests.support.servers import PASSWORD


@pytest.fixture
def site(mail_site):
    mail_site.start()
    mail_site.follow("arrangements.md", "Postfix milter")
    mail_site.follow("dovecot.md", "Set it up")
    return mail_site


def test_a_move_counts_once_and_a_sweep_over_imap_is_no_report(site):
    for copy, user in enumerate([ALICE, BOB, HELP_DESK, ALICE]):
        site.receive(mail.ham(500, copy=copy), user)
    site.wait_for("INBOX", 2)
    for user in ALICE, BOB, HELP_DESK:
        site.move("INBOX", "Junk", user)
    reports = site.lessons()
    assert len(reports) == 3
    site.configure(**tomllib.loads(manual.blocks("sync.md", "Set it up")[0][1]))
    assert "4 messages in 3 mailboxes\nlearned nothing new" in site.run("filterd sync")

    sync = f"FILTERD_IMAP_PASSWORD={PASSWORD} filterd sync --imap imap://{ALICE}@127.0.0.1"
    undo = site.run(f"{sync} --sweep").rpartition("filterd sync")[2]
    site.wait_for("Junk", 2)
    site.run(sync + undo)
    site.wait_for("INBOX", 1)
    site.run(sync)
    assert site.lessons() == reports and not site.complaints()
