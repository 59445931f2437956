import argparse
import gzip
import os
from pathlib import Path

import pytest

from filterd.cli import sources
from filterd.corpus import messages
from filterd.errors import InputError

MBOX = b"From al Mon Jan  5 10:00:00 2026\nSubject: %s\n\nhi\n\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(path, data=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"Subject: hello\n\nhi\n" if data is None else data)


def walk(path, label=None):
    problems, notes = [], []
    items = messages(path, label, problem=problems.append, note=notes.append)
    assert all(item.label == label for item in items)
    return [item.name for item in items], problems, notes


def load(*argv):
    parser = argparse.ArgumentParser()
    sources.add_arguments(parser)
    return sources.load(parser.parse_args(argv))


@pytest.fixture
def account():
    for name in "cur/1700000002.b:2,S", "new/1700000001.a", "cur/1700000003.c:2,ST", "tmp/1700000004.d":
        put(f"M/{name}")
    for folder in ".Work", ".Junk", ".Trash", ".Sent", ".Drafts":
        put(f"M/{folder}/cur/1")
        put(f"M/{folder}/maildirfolder", b"")
    for name in "dovecot.index.cache", "dovecot-uidlist", "subscriptions", "courierimapkeywords/:list":
        put(f"M/{name}", b"\x01 3 V1")


HAM = ["M/new/1700000001.a", "M/cur/1700000002.b:2,S", "M/.Work/cur/1"]


def test_with_no_label_all_of_a_maildirs_mail_is_listed(account):
    names, problems, notes = walk("M")
    assert (len(names), problems, notes) == (8, [], [])
    assert messages("M", problem=print, note=print)[0].time() == 1700000001


def test_ham_is_only_what_the_user_received_and_kept(account):
    names, problems, notes = walk("M", "ham")
    assert (names, problems) == (HAM, [])
    assert [note.split(":")[0] for note in notes] == ["M", "M/.Drafts", "M/.Junk", "M/.Sent", "M/.Trash"]


def test_the_spam_of_a_whole_account_is_its_junk(account):
    names, _, notes = walk("M", "spam")
    assert names == ["M/.Junk/cur/1"]
    assert "only .Junk" in notes[0]


def test_collections_of_spam_are_taken_whole():
    for name in "trap/cur/1:2,T", "trap/.2025/cur/1", "pile/spam/1", "pile/more/1":
        put(name)
    assert len(walk("trap", "spam")[0]) == len(walk("pile", "spam")[0]) == 2


@pytest.mark.parametrize("spam", ["M", "M/.Junk", "M/.Junk/cur"])
def test_one_account_gives_both_classes(account, spam):
    found = load("--ham", "M", "--spam", spam)
    assert {item.name: item.label for item in found.items} == {"M/.Junk/cur/1": "spam"} | dict.fromkeys(
        HAM, "ham"
    )
    assert found.problems == 0


def test_shell_patterns_sweep_up_no_junk_or_housekeeping(account):
    paths = [str(path) for pattern in ("*", "cur/*") for path in Path("M").glob(pattern)]
    names = {item.name for item in load("--ham", *paths, "M/.Junk/cur").items}
    assert names == {*HAM, "M/.Sent/cur/1", "M/.Drafts/cur/1"}


def test_one_message_in_junk_can_be_named_as_ham(account):
    assert walk("M/.Junk/cur/1", "ham") == (["M/.Junk/cur/1"], [], [])


@pytest.mark.parametrize(
    "name",
    [
        *(".JUNK", ".INBOX.Spam", ".Junk.2025", ".Deleted Items", "Junk E-mail", "Archive/trash"),
        *(".垃圾邮件", ".&V4NXPpCuTvY-", ".&XfJSIJZk-", ".Gel&APY-schte Elemente", "[Gmail].Spam"),
    ],
)
def test_names_of_junk_and_trash(name):
    put("M/cur/1")
    put(f"M/{name}/cur/1")
    names, problems, notes = walk("M", "ham")
    assert (names, problems, len(notes)) == (["M/cur/1"], [], 1)


@pytest.mark.parametrize("name", [".Not Spam", ".spamassassin-users", ".R&-D", ".&A-", "junk.example.org"])
def test_names_that_only_look_like_junk(name):
    put(f"M/{name}/cur/1")
    assert walk("M", "ham") == ([f"M/{name}/cur/1"], [], [])


def test_a_folder_of_mboxes():
    for name in "Inbox", "Junk", "Trash.mbox", "Trash.sbd/Old":
        put(f"T/{name}", MBOX * 2)
    put("T/Inbox.msf", b"// <!-- mork")
    assert walk("T", "ham")[:2] == (["T/Inbox:1", "T/Inbox:2"], [])
    assert walk("T", "spam")[0] == ["T/Junk:1", "T/Junk:2"]
    assert walk("T/Junk", "ham")[:2] == ([], ["T/Junk: an account's Junk and Trash are never taken as ham"])


def test_a_plain_folder_called_spam_can_be_relabelled():
    put("spam/1")
    names, _, notes = walk("spam", "ham")
    assert names == ["spam/1"]
    assert "because you named it" in notes[0]


def test_a_maildir_file_is_one_message_whatever_it_quotes():
    put("M/cur/1", MBOX * 2)
    assert walk("M")[0] == walk("M/cur/1")[0] == ["M/cur/1"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n\0", "not mail"),
        (b'{"Subject": "no"}', "not mail"),
        (gzip.compress(b"Subject: x\n", mtime=0), "compressed"),
        (b"2 M1e C5f3a9b1c\n\x01\x02N 00\nSubject: x\n", "mdbox"),
        ("Subject: x\n".encode("utf-16"), "UTF-16"),
        (MBOX.replace(b"\n", b"\r"), "CR alone"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_go_on(data, cause):
    put("F/10.eml")
    put("F/9.eml")
    put("F/5.eml", data)
    names, [problem], _ = walk("F")
    assert names == ["F/9.eml", "F/10.eml"]
    assert problem.startswith("F/5.eml: ")
    assert cause in problem


def test_loops_broken_links_and_fifos():
    put("F/1")
    put("F/.git/HEAD", b"ref: main")
    Path("F/loop").symlink_to(".")
    Path("F/gone").symlink_to("nowhere")
    os.mkfifo("F/pipe")
    assert walk("F") == (["F/1"], ["F/gone: No such file or directory", "F/pipe: not a regular file"], [])


def test_nothing_there():
    Path("F").mkdir()
    assert walk("F")[1] == ["F: no messages found"]
    assert walk("G")[1] == ["G: No such file or directory"]
    assert walk("")[1] == ["a path is empty"]


def test_the_narrower_path_gives_the_label(tmp_path):
    put("F/1")
    put("F/bad/1")
    found = load("--ham", "F", "./F/", "--spam", str(tmp_path / "F/bad"))
    assert sorted(item.label for item in found.items) == ["ham", "spam"]


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ([], "name some mail"),
        (["--ham", "F", "--spam", "./F"], "both"),
        (["--ham", "-", "--spam", "-"], "once"),
    ],
)
def test_flags_that_make_no_sense(argv, cause):
    put("F/1")
    with pytest.raises(InputError, match=cause):
        load(*argv)


def test_problems_are_counted_and_cannot_drive_the_terminal(capsys):
    assert load("--spam", "a\x1b[2J\nb", "--spam", "c").problems == 2
    assert capsys.readouterr().err.splitlines()[0] == "filterd: a\ufffd[2J b: No such file or directory"


def test_in_a_tree_of_accounts_one_with_no_junk_is_skipped_and_named():
    for name in "al/cur/1", "al/.Skräppost/cur/1", "bo/Maildir/cur/1", "bo/Maildir/.Work/cur/1":
        put(f"V/{name}")
    for name in "cy/Inbox", "cy/Work", "di/INBOX", "di/[Gmail].sbd/Spam", "di/Trash.sbd/Junk":
        put(f"V/{name}", MBOX)
    names, problems, notes = walk("V", "spam")
    assert (names, problems) == (["V/al/.Skräppost/cur/1", "V/di/[Gmail].sbd/Spam"], [])
    assert [note.split(":")[0] for note in notes if "no Junk" in note] == ["V/bo/Maildir", "V/cy"]
    assert "V/al/.Skräppost/cur/1" not in walk("V", "ham")[0]


def test_an_account_with_no_junk_is_skipped_when_a_pattern_names_it():
    for name in "M/cur/1", "M/.Sent/cur/1", "spam/2025/cur/1", "spam/2026/cur/1":
        put(name)
    names, problems, [note] = walk("M", "spam")
    assert (names, problems) == ([], []) and "name its cur and new" in note
    assert walk("M/cur", "spam")[0] == ["M/cur/1"]
    assert len(walk("spam", "spam")[0]) == 2


@pytest.mark.parametrize("label", ["ham", "spam"])
def test_mail_marked_as_deleted_teaches_nothing(label):
    kept = [b"X-Mozilla-Status: 0001", b"X-Mozilla-Status2: 00000008", b"X-Status: AF", b"X-Status: Done"]
    gone = [b"X-Mozilla-Status: 0009", b"X-Mozilla-Status2: 00200000", b"X-Status: AD"]
    put("box", b"".join(MBOX % (b"a\n" + mark) + b"X-Status: D\n\n" for mark in kept + gone))
    names, problems, notes = walk("box", label)
    assert (names, problems) == ([f"box:{number}" for number in (1, 2, 3, 4)], [])
    assert notes == [f"box: 3 marked as deleted, left out of the {label}"]
    assert len(walk("box")[0]) == 7
