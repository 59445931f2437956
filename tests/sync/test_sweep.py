"""Taking a campaign back from Maildirs."""

import re
import shutil

import pytest

from filterd.errors import InputError
from filterd.mailboxes.maildir import Maildir
from tests.support import mail
from tests.support.maildirs import stamped

ALICE = "alice@example.org"
REPORTERS = [f"z{number}@example.org" for number in range(3)]


def campaign(copy):
    return stamped(mail.ham(500, copy=copy), "ham")


@pytest.fixture
def reported(boxes):
    for copy, user in enumerate(REPORTERS, 1):
        boxes.put(user, campaign(copy), ".Junk")
    return [("user", user, "spam") for user in REPORTERS]


def test_only_unread_recent_copies_go_and_that_is_no_report(command, boxes, learned, reported):
    unread = [
        boxes.put(ALICE, campaign(10)).read_bytes(),
        boxes.put(ALICE, campaign(11), flags="F", days=1).read_bytes(),
    ]
    boxes.put(ALICE, campaign(12), flags="S"), boxes.put(ALICE, campaign(13), days=3)
    boxes.put(ALICE, campaign(14), ".Later"), boxes.put(ALICE, stamped(mail.ham(501), "ham"))
    boxes.put(ALICE, stamped(mail.spam(502), "ham"))  # It scores as spam, but nobody has reported it.
    for path in boxes.top / ALICE, *(boxes.top / ALICE).rglob("*"):
        shutil.chown(path, "nobody", "nogroup")
    command("sync")
    picture = boxes.picture()
    assert "would sweep 2 messages" in command("sync --sweep --dry-run") and boxes.picture() == picture

    assert "swept 2 messages" in command("sync --sweep")
    assert boxes.held(ALICE, ".Junk") == sorted(unread) and len(boxes.held(ALICE)) == 4
    assert {path.owner() for path in (boxes.top / ALICE).rglob("*")} == {"nobody"}
    assert [one["action"] for one in command(f"history --recipient {ALICE} --json")] == ["sweep"] * 2
    assert "swept 0 messages" in command("sync --sweep") and learned() == reported
    command("reset --yes")
    command("sync")
    assert ALICE not in [user for source, user, _ in learned() if source == "user"]


def test_one_report_sweeps_only_its_reporters_copies(command, boxes):
    (
        boxes.put(ALICE, campaign(1), ".Junk"),
        boxes.put(ALICE, campaign(2)),
        boxes.put("bob@example.org", campaign(3)),
    )
    command("sync --sweep")
    assert boxes.held(ALICE) == [] and len(boxes.held("bob@example.org")) == 1


def test_an_allow_rule_holds_and_observe_mode_moves_nothing(command, boxes, reported, new_site):
    boxes.put(ALICE, campaign(10))
    new_site.configure(rules=[{"name": "ALICE", "recipient": ALICE, "action": "allow"}])
    assert "swept 0" in command("sync --sweep")
    new_site.configure(rules=None, observe=True)
    assert "swept 0" in command("sync --sweep")


def test_a_message_that_its_user_moves_back_stays(command, boxes, learned, reported):
    path = boxes.put(ALICE, campaign(10))
    command("sync --sweep")
    (boxes.top / ALICE / ".Junk/new" / path.name).rename(path)
    command("sync --sweep")
    assert ("user", ALICE, "ham") in learned()
    command(f"undo --reporter {ALICE} --yes")
    command("sync --sweep")
    assert path.exists()


def test_a_sweep_can_be_undone_and_that_is_no_report_either(command, boxes, learned, reported):
    path = boxes.put(ALICE, campaign(10), days=1)
    arrived = path.stat().st_mtime
    undo = re.search(r"filterd (sync --undo-sweep \S+)", command("sync --sweep"))[1]
    assert "moved 1 message back" in command(undo) and "moved 0 messages" in command(undo)
    command("sync --sweep")
    assert path.stat().st_mtime == arrived and learned() == reported
    assert [one["action"] for one in command(f"history --recipient {ALICE} --json")] == ["unsweep", "sweep"]
    boxes.move(path, ".Junk")
    command("sync")
    assert ("user", ALICE, "spam") in learned()
    with pytest.raises(InputError, match="no pass with the ID"):
        command("sync --undo-sweep nonsense")


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_pass_that_ends_just_before_or_after_a_move_is_finished_by_the_next(
    command, boxes, learned, reported, monkeypatch, is_moved
):
    boxes.put(ALICE, campaign(10))
    move = Maildir.move

    def cut_short(*arguments):
        if is_moved:
            move(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Maildir, "move", cut_short)
        command("sync --sweep")
    command("sync --sweep")
    assert len(boxes.held(ALICE, ".Junk")) == 1 and learned() == reported
    [record] = command(f"history --recipient {ALICE} --json")
    assert record["action"] == "sweep"
