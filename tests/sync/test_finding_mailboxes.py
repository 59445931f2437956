"""Which mailboxes a pass finds, and what it does about those that it cannot or must not read."""

import gzip
import os

import pytest

from filterd.errors import InputError
from filterd.mailboxes.mailbox import MailboxError
from filterd.mailboxes.maildir import Maildir
from tests.support import mail
from tests.support.accounts import acting_as
from tests.support.maildirs import Maildirs, stamped
from tests.support.processes import eventually
from tests.support.servers import open_folder

ALICE, BOB = "alice@example.org", "bob@example.org"
REPORT = stamped(mail.spam(100), "ham")


@pytest.mark.parametrize(
    ("path", "pattern", "user"),
    [
        ("example.org/Alice/Maildir", "{domain}/{local}/Maildir", ALICE),
        ("a/alice@example.org", "*/{local}@{domain}", ALICE),
        ("example.org/alice@example.org", "{domain}/{local}@{domain}", ALICE),
        ("[x]/mail-alice", "[x]/mail-{user}", "alice"),
    ],
)
def test_a_pattern_names_the_user(command, boxes, learned, path, pattern, user):
    boxes.put(path, REPORT, ".Junk")
    (boxes.top / path.partition("/")[0] / "notes.txt").touch()
    assert "in 1 mailbox\n" in command(f"sync --maildirs '{boxes.top}/{pattern}'")
    assert learned() == [("user", user, "spam")]


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("--maildirs /var/vmail/alice", "write {user}"),
        ("--maildirs /var/vmail/{domain}", "write {user}"),
        ("--maildirs /no/such/{user}", "no Maildir matches"),
        ("--maildirs /a/{user} --imap imaps://a@127.0.0.1", "not both"),
        ("--imap imaps://alice:secret@127.0.0.1", "take the password out"),
        ("--imap imaps://127.0.0.1", "must look like"),
        ("--imap http://alice@127.0.0.1", "must look like"),
        ("--imap imaps://alice@127.0.0.1:x", "must look like"),
        ("--imap imaps://alice@127.0.0.1", "FILTERD_IMAP_PASSWORD"),
    ],
)
def test_a_mistake_is_named(command, flags, line):
    with pytest.raises(InputError, match=line) as error:
        command(f"sync {flags}")
    assert "secret" not in str(error.value)


def test_no_link_is_followed_and_no_pipe_is_opened(command, boxes, learned, tmp_path):
    private = Maildirs(tmp_path / "private")
    secret = private.put("root", mail.ham(100), flags="S", days=2)
    inbox = boxes.folder(f"{ALICE}/Maildir")
    (inbox / "cur/1:2,S").symlink_to(secret)
    os.mkfifo(inbox / "cur/2:2,S")
    (inbox / ".Other").symlink_to(private.folder("root"))
    (inbox / ".Half").mkdir()
    (inbox / ".Half/cur").symlink_to(secret.parent)
    (boxes.top / BOB).mkdir()
    (boxes.top / BOB / "Maildir").symlink_to(private.folder("root"))
    assert "looked at 0 messages" in command(f"sync --maildirs {boxes.pattern}/Maildir", status=1)
    assert command.err.count("symbolic link") == 2 and learned() == []


def test_an_alias_for_a_users_folder_is_not_another_user(command, boxes, learned):
    boxes.put(BOB, REPORT, ".Junk")
    (boxes.top / ALICE).symlink_to(BOB)
    command("sync")
    assert learned() == [("user", BOB, "spam")]


def test_a_mailbox_that_cannot_be_read_is_named_and_counted_and_the_rest_go_on(
    command, boxes, learned, new_site
):
    for raw in gzip.compress(mail.ham(100)), mail.ham(101), gzip.compress(mail.ham(102)):
        boxes.put(ALICE, raw, flags="S", days=2)
    boxes.put(BOB, REPORT, ".Junk")
    boxes.put(os.fsdecode(b"caf\xe9"), REPORT, ".Junk")
    daemon = new_site.serve()
    assert daemon.metric("sync_last_pass_timestamp_seconds") == 0
    command("sync", status=1)
    assert f"{ALICE}: " in command.err and "compressed" in command.err and "2 of 3 mailboxes" in command.err
    assert learned() == [("mailbox", ALICE, "ham"), ("user", BOB, "spam")]
    eventually(lambda: daemon.metric("sync_messages_total", what="junked") == 1)
    assert daemon.metric("sync_mailboxes", state="unreadable") == 2
    assert daemon.metric("sync_last_pass_timestamp_seconds") > 0


def test_a_closed_folder_is_an_error_and_no_empty_folder():
    boxes = Maildirs(open_folder())
    boxes.put(ALICE, REPORT, ".Junk").parent.parent.chmod(0o700)
    with acting_as(65534), Maildir(boxes.top / ALICE) as mailbox:
        inbox, junk = mailbox.folders()
        assert mailbox.listing(inbox) == {}
        with pytest.raises(MailboxError, match=r"\.Junk: Permission denied"):
            mailbox.listing(junk)
