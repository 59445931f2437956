"""What a pass learns from the state of Maildirs, and what it does not."""

import random
import re

import pytest

from filterd.app.held import digest_letter
from filterd.errors import InputError
from filterd.store.history import new_ids
from tests.support import mail
from tests.support.maildirs import stamped

ALICE, BOB = "alice@example.org", "bob@example.org"


def junked(number):
    return stamped(mail.spam(number), "spam")


def passed(number):
    return stamped(mail.ham(number), "ham")


@pytest.mark.parametrize(
    "junk", [".Junk", ".Spam", "Junk", ".&V4NXPpCuTvY-", ".Junk.2026", ".Courrier ind&AOk-sirable"]
)
def test_a_move_into_or_out_of_junk_is_the_users_report(command, boxes, learned, junk):
    missed, wanted = boxes.put(ALICE, passed(100)), boxes.put(BOB, junked(100), junk)
    command("sync")
    assert learned() == []
    boxes.move(missed, junk), boxes.move(wanted, "")
    assert "1 moved to Junk, 1 rescued from Junk" in command("sync")
    assert learned() == [("user", ALICE, "spam"), ("user", BOB, "ham")]
    assert "nothing new" in command("sync")


def test_mail_that_passed_and_lies_in_junk_was_moved_before_any_pass_saw_it(command, boxes, learned):
    boxes.put(ALICE, passed(100), ".Junk")
    boxes.put(BOB, b"X-Spam: Yes\r\n" + passed(101), ".Junk")  # Another filter put this one there.
    boxes.put(BOB, mail.spam(102), ".Junk")
    command("sync")
    assert learned() == [("user", ALICE, "spam")]


@pytest.mark.parametrize("days", [0, 400])
def test_moves_of_mail_with_no_stamp_count_at_any_age(command, boxes, learned, days):
    missed, wanted = (
        boxes.put(ALICE, mail.ham(100), days=days),
        boxes.put(BOB, mail.spam(100), ".Junk", days=days),
    )
    command("sync")
    boxes.move(missed, ".Junk"), boxes.move(wanted, "")
    command("sync")
    assert learned() == [("user", ALICE, "spam"), ("user", BOB, "ham")]


def test_a_client_that_copies_and_flags_the_original_as_deleted_moves_too(command, boxes, learned):
    original = boxes.put(ALICE, raw := junked(100), ".Junk")
    command("sync")
    boxes.move(original, ".Junk", "ST"), boxes.put(ALICE, raw, flags="S")
    command("sync")
    assert learned() == [("user", ALICE, "ham")]


def test_a_change_of_mind_replaces_the_report(command, boxes, learned):
    path = boxes.put(ALICE, passed(100))
    for folder, label in (".Junk", "spam"), ("", "ham"), (".Junk", "spam"):
        path = boxes.move(path, folder)
        command("sync")
        assert learned() == [("user", ALICE, label)]


def test_what_is_evidence(command, boxes, learned):
    boxes.put("kept@x.example", passed(100), flags="S", days=2)
    boxes.put("filed@x.example", passed(101), ".Receipts", flags="S", days=2)
    boxes.put("answered@x.example", passed(102), flags="RS", days=2)
    boxes.put("sent@x.example", mail.ham(103), ".Sent", flags="S", days=2)
    boxes.put("junk@x.example", junked(104), ".Junk", days=2)
    assert "2 read and kept, 1 answered, 1 sent, 1 left in Junk" in command("sync")
    assert learned() == [
        ("mailbox", f"{user}@x.example", "spam" if user == "junk" else "ham")
        for user in ("answered", "filed", "junk", "kept", "sent")
    ]


def test_what_is_none(command, boxes, learned):
    boxes.put(ALICE, passed(100), days=9)  # unread
    boxes.put(ALICE, passed(101), flags="S")  # Its user may yet deal with it.
    boxes.put(ALICE, junked(102), ".Junk")
    boxes.put(ALICE, passed(103), flags="ST", days=9)
    boxes.put(ALICE, passed(104), ".Papierkorb", flags="S", days=9)
    boxes.put(ALICE, passed(105), ".Drafts", flags="S", days=9)
    boxes.put(ALICE, passed(106), flags="S", days=400)
    boxes.put(ALICE, stamped(mail.ham(107), "spam"), flags="S", days=9)  # tagged, and never in Junk
    boxes.put(ALICE, stamped(mail.spam(108), "ham"), flags="S", days=9)  # The model knows better,
    boxes.put(ALICE, stamped(mail.ham(109), "spam"), ".Junk", days=9)  # and here too.
    boxes.put(ALICE, mail.ham(110), ".Junk", days=9)
    boxes.put(ALICE, mail.attached(mail.ham(111)), ".Sent", flags="S", days=9)
    boxes.put(ALICE, b"", flags="S", days=9)
    deleted = boxes.put(ALICE, junked(112), ".Junk"), boxes.put(ALICE, passed(113))
    command("sync")
    for path in deleted:
        boxes.move(path, ".Trash")
    assert "nothing new" in command("sync") and learned() == []


def test_a_digest_that_was_read_is_no_evidence(command, boxes, learned):
    header = f"Message-ID: {digest_letter.message_id(new_ids(1)[0], 'example.org')}\r\n".encode()
    boxes.put(ALICE, header + passed(100), flags="S", days=3)
    boxes.put(BOB, passed(101), flags="S", days=3)
    command("sync")
    assert learned() == [("mailbox", BOB, "ham")]


def test_mail_becomes_evidence_once_it_is_read(command, boxes, learned):
    path = boxes.put(ALICE, passed(100), days=2)
    command("sync")
    path.rename(path.parent.with_name("cur") / f"{path.name}:2,S")
    command("sync")
    assert learned() == [("mailbox", ALICE, "ham")]


def test_a_server_that_renames_all_mail_reports_nothing(command, boxes, learned):
    paths = {
        folder: boxes.put(ALICE, raw, folder) for raw in [junked(100)] for folder in (".Archive", ".Junk")
    }
    command("sync")
    for folder, path in paths.items():
        boxes.move(path, folder, "")
    command("sync")
    assert learned() == []


def test_evidence_counts_once_and_yields_to_reports(command, boxes, learned, engine):
    mine, _ = (boxes.put(user, passed(100), flags="S", days=2) for user in (ALICE, BOB))
    boxes.put(BOB, passed(101), flags="S", days=2)
    boxes.put(BOB, stamped(mail.ham(102, copy=1), "ham"), flags="S", days=2)
    engine.learn(mail.ham(102), "spam", "carol@example.org")
    command("sync")
    assert learned()[:2] == [("mailbox", ALICE, "ham"), ("mailbox", BOB, "ham")] and len(learned()) == 3
    boxes.move(mine, ".Junk")
    engine.learn(mail.ham(101), "spam")
    command("sync")
    assert learned() == [("user", ALICE, "spam"), ("user", "carol@example.org", "spam")]


def test_a_move_counts_once_beside_sieve_and_stays_undone(command, boxes, learned, engine):
    first, second = boxes.put(ALICE, passed(100)), boxes.put(ALICE, passed(101))
    command("sync")
    for path in boxes.move(first, ".Junk"), boxes.move(second, ".Junk"):
        engine.learn(path.read_bytes(), "spam", ALICE)
    engine.forget(mail.ham(101))
    assert "nothing new" in command("sync") and learned() == [("user", ALICE, "spam")]


@pytest.mark.parametrize(
    "undo",
    [
        "undo --import {} --yes",
        f"undo --reporter {ALICE} --yes",
        f"erase {ALICE} --yes",
        "erase @example.org --yes",
    ],
)
def test_what_is_taken_back_leaves_the_old_scores_and_does_not_return(
    command, boxes, learned, new_site, undo
):
    probes = mail.write_folder(
        new_site.folder / "probes", [mail.spam(900), mail.ham(900), mail.message("other", 1)]
    )
    before = command(f"check {probes} --json")
    for number in range(100, 110):
        boxes.put(ALICE, passed(number), flags="S", days=2), boxes.put(ALICE, junked(number), ".Junk", days=2)
    boxes.put(ALICE, passed(200), ".Junk")
    batch = re.search(r"--import (\S+)", command("sync"))[1]
    assert len(learned()) == 21 and command(f"check {probes} --json") != before
    command(undo.format(batch))
    for _ in range(2):
        command("sync")
    assert learned() == [] and command(f"check {probes} --json") == before
    boxes.put(ALICE, passed(300), ".Junk")
    command("sync")
    assert learned() == [("user", ALICE, "spam")]


def test_moves_during_a_pause_are_learned_after_it(command, boxes, learned):
    wanted = boxes.put(ALICE, junked(100), ".Junk")
    command("pause")
    assert "paused" in command("sync")
    boxes.move(wanted, ""), boxes.put(BOB, stamped(mail.spam(101), "unscored"), ".Junk")
    command("sync")
    assert learned() == []
    command("resume")
    command("sync")
    assert learned() == [("user", ALICE, "ham"), ("user", BOB, "spam")]


def test_reports_past_the_hourly_limit_wait(command, boxes, learned, new_site):
    new_site.configure(reports_per_hour=3)
    for number in range(100, 105):
        boxes.put(ALICE, passed(number), ".Junk")
    command("sync")
    assert len(learned()) == 3
    new_site.configure(reports_per_hour=None)
    command("sync")
    assert len(learned()) == 5


def test_after_a_restore_the_moves_since_the_backup_are_seen_again(command, boxes, learned, new_site):
    wanted = boxes.put(ALICE, junked(100), ".Junk")
    boxes.put(ALICE, passed(101), flags="S", days=2)
    command("sync")
    command("undo --source mailbox --yes")
    command(f"backup {new_site.folder / 'backup'}")
    boxes.move(wanted, "")
    command("sync")
    command("reset --yes")
    command(f"restore {new_site.folder / 'backup'}")
    assert learned() == []
    command("sync")
    assert learned() == [("user", ALICE, "ham")]
    command("verify --rebuild")
    assert "nothing new" in command("sync")
    command("reset --yes")
    command("sync")
    assert learned() == [("mailbox", ALICE, "ham")]


def test_a_dry_run_foretells_the_pass_and_neither_changes_a_file(command, boxes, learned):
    boxes.put(ALICE, passed(100), flags="S", days=2), boxes.put(ALICE, passed(101), ".Junk")
    picture = boxes.picture()
    foretold = command("sync --dry-run")
    assert learned() == [] and "would learn as reports: 1" in foretold
    assert (
        command("sync").startswith(foretold.replace("would learn", "learned")) and boxes.picture() == picture
    )


def test_a_site_with_no_first_training_comes_to_tag_spam(command, boxes, new_site):
    command("reset --yes")
    for day in range(4):
        for number in range(20 * day, 20 * day + 20):
            user = f"user{number % 5}@example.org"
            boxes.put(user, stamped(mail.ham(number), "unscored"), flags="S", days=1)
            if number % 4 == 0:
                boxes.put(user, stamped(mail.spam(number), "unscored"), ".Junk", days=1)
        command("sync")
    probes = mail.write_folder(new_site.folder / "probes", [mail.spam(900), mail.ham(900)])
    assert [one["verdict"] for one in command(f"check {probes} --json")] == ["spam", "ham"]


def test_one_mailbox_adds_no_more_than_its_quota(command, boxes, learned, monkeypatch):
    monkeypatch.setattr("filterd.app.sync.syncing.SITE_QUOTA", 0)
    for first in 100, 300:
        for number in range(first, first + 110):
            boxes.put(ALICE, stamped(mail.message(f"topic{number}", 0), "ham"), flags="S", days=2)
        command("sync")
    assert 50 < len(learned()) <= 100


@pytest.mark.parametrize("seed", range(3))
def test_after_any_moves_each_report_is_the_users_last_word(command, boxes, engine, seed):
    chance = random.Random(seed)
    places = {number: chance.choice(["", ".Junk"]) for number in range(100, 112)}
    paths = {
        n: boxes.put(ALICE, stamped(mail.ham(n), "spam" if at else "ham"), at) for n, at in places.items()
    }
    said = {}
    for _ in range(8):
        command("sync")
        for number in chance.sample(sorted(places), 4):
            target = chance.choice(["", ".Junk", ".Archive"])
            if (target == ".Junk") != (places[number] == ".Junk"):
                said[number] = "spam" if target == ".Junk" else "ham"
            places[number], paths[number] = target, boxes.move(paths[number], target)
    command("sync")
    assert len(command("lessons --source user --json")) == len(said)
    assert {engine.learn(mail.ham(number), label, ALICE) for number, label in said.items()} == {"unchanged"}


def test_train_takes_the_same_mailboxes(command, boxes):
    command("reset --yes")
    for number, user in enumerate([ALICE, BOB] * 3):
        boxes.put(user, mail.ham(number), flags="S", days=400 * (number == 0))
        boxes.put(user, mail.spam(number), ".Junk")
        for folder in ".Trash", ".Sent":
            boxes.put(user, mail.ham(number + 100), folder, flags="S")
        boxes.put(user, mail.spam(number + 100)), boxes.put(user, junked(number + 200), flags="S")
    assert (
        command(f"train --maildirs {boxes.pattern} --max-age 365d --dry-run") == "would learn 5 ham, 6 spam\n"
    )
    assert "learned 6 ham, 6 spam" in command(f"train --maildirs {boxes.pattern}")
    assert {one["source"] for one in command("lessons --json")} == {"administrator"}
    with pytest.raises(InputError, match="no other mail"):
        command(f"train --maildirs {boxes.pattern} --ham {boxes.top}")


def test_the_sent_folder_says_whose_answers_are_wanted(command, boxes, new_site):
    boxes.put(
        BOB,
        b"To: ann@example.net\r\nMessage-ID: <asked@example.org>\r\n\r\nAny news?\r\n",
        ".Sent",
        flags="S",
    )
    answer = new_site.folder / "answer.eml"
    answer.write_bytes(b"In-Reply-To: <asked@example.org>\r\nFrom: ann@example.net\r\n" + mail.spam(100))
    [before] = command(f"check {answer} --user {BOB} --json")
    command("sync")
    [after] = command(f"check {answer} --user {BOB} --json")
    assert after["score"] < before["score"]
