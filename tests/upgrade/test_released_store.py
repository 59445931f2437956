"""What filterd 0.1.0 stored opens whole. write_store.py made the files."""

import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from tests.support import mail
from tests.support.processes import eventually

RELEASED = Path(__file__).with_name("0.1.0")
SAID = json.loads((RELEASED / "said.json").read_text())
# As 0.1.0 was given them, and as anyone would type them.
USERS = ["alice@example.org", "bob@example.org", "张三@例子.example", "carol@example.org"]


@pytest.fixture
def upgraded(new_site):
    shutil.copytree(RELEASED / "appendonlydir", new_site.folder / "state/redis/appendonlydir")
    new_site.configure(history_age="5000w")
    return new_site


@pytest.fixture(params=["store", "backup"])
def opened(request, new_site):
    if request.param == "store":
        return request.getfixturevalue("upgraded")
    new_site.run("restore", RELEASED / "backup")
    return new_site


def facts(lines, names):
    """Times are compared as moments, whatever the zone."""
    return [[datetime.fromisoformat(line["time"]), *(line[name] for name in names)] for line in lines]


def test_every_lesson_is_there_and_the_tables_are_their_sum(opened):
    names = [name for name in SAID["lessons"][0] if name != "time"]
    assert facts(opened.json("lessons"), names) == facts(SAID["lessons"], names)
    status = opened.status()
    assert {name: status[name] for name in SAID["status"]} == SAID["status"]
    assert f"sum of {len(SAID['lessons'])} lessons" in opened.run("verify").out


def test_users_keep_their_lessons_however_their_names_were_spelled(opened):
    for number, user in enumerate(USERS):
        news = mail.message(f"news{number}", 0, words=20)
        [theirs] = opened.json("check", "-", "--user", user, stdin=news)
        assert theirs["verdict"] == "spam" and theirs["score"] > opened.score(news)
        assert len(opened.json("lessons", "--reporter", user)) == 1
    news = mail.message("news1", 0, words=20)
    assert opened.run("train", "--spam", "-", "--user", USERS[1], stdin=news).out == "already knew 1 spam\n"
    opened.run("undo", "--reporter", USERS[1], "--label", "spam", "--yes")
    assert [lesson["label"] for lesson in opened.json("lessons", "--reporter", USERS[1])] == ["ham"]
    assert opened.run("forget", "-", "--user", USERS[1], stdin=news).out == "forgot 1 message\n"
    opened.run("verify")


def test_every_record_is_there_and_can_be_reported(upgraded):
    names = SAID["history"][0].keys() - {"time", "users", "sender"}
    history = upgraded.json("history")
    for record in history:
        record["tokens"] = [list(token) for token in record["tokens"]]
    assert facts(history, names) == facts(SAID["history"], names)
    assert [len(upgraded.json("history", "--recipient", user)) for user in USERS] == [3, 3, 2, 2]
    [record, _] = upgraded.json("history", "--recipient", USERS[2], "--sender", "Zoë@shop.example")
    assert (record["users"], record["sender"]) == ([USERS[2]], "zoë@shop.example")

    forward = mail.inline(f"X-Filterd-Id: {record['id']}")
    assert upgraded.serve().report(forward, "ham", USERS[2]) == "250 2.0.0 Ok: 1 learned"
    assert upgraded.run("forget", "-", stdin=mail.ham(102, words=20)).out == "forgot 1 message\n"


def test_the_daemon_moves_the_records_by_itself_and_erase_finds_them(upgraded):
    daemon = upgraded.serve()
    eventually(lambda: upgraded.status()["history"]["records"] == len(SAID["history"]))
    daemon.stop()
    assert "erased 1 lesson and 2 records" in upgraded.run("erase", USERS[3], "--yes").out
    files = [file for file in (upgraded.folder / "state").rglob("*") if file.is_file()]
    assert not any(b"carol@" in file.read_bytes() for file in files)
