"""The processes of a host share one model, through a file that is only ever a copy."""

import os
import signal
import threading
from contextlib import nullcontext
from pathlib import Path

import pytest

from filterd.app import ADMINISTRATOR
from filterd.config import load
from filterd.learning import user_lessons
from filterd.learning.local_model import LocalModel
from filterd.store import model_file, tables
from filterd.store.head import StoreLost, read_head
from tests.support import mail
from tests.support.engine import OpenEngine
from tests.support.processes import eventually

ALICE, BOB = "alice@example.org", "bob@example.org"
NEWS = mail.message("newsletter", 1)
PROVEN = b"Authentication-Results: mx.example.org; dmarc=pass header.from=paper.example\r\nFrom: news@paper.example\r\n"


@pytest.fixture
def engines(open_engine, tmp_path):
    """A way to open an engine on this host, and one on a host without the file."""
    settings = {"authserv_ids": ["mx.example.org"]}
    teacher = open_engine(state_dir=tmp_path / "elsewhere", **settings)
    for number in range(20):
        for label in "ham", "spam":
            teacher.learn(mail.message(label, number), label)
    return lambda **more: open_engine(state_dir=tmp_path / "here", **settings | more), teacher


def publish(engine):
    """The tables first, and then the personal models too."""
    stopped = threading.Event()
    stopped.set()
    for _ in range(2):
        engine.publisher.run(stopped)
    engine.local.file.resign()


def scores(engine):
    engine.local.catch_up()
    probes = NEWS, mail.spam(100), mail.ham(100), PROVEN + b"\r\nhello"
    return [engine.check(raw, user).score for raw in probes for user in (None, ALICE, BOB)]


def refuse(*_):
    raise AssertionError("this should come from the file")


def test_a_process_that_starts_reads_only_the_file_and_the_journal(engines, monkeypatch):
    here, teacher = engines
    teacher.learn(NEWS, "spam", ALICE)
    teacher.learn(PROVEN + b"\r\nissue one", "ham", BOB)
    publish(here())
    teacher.learn(mail.spam(50), "spam")
    teacher.forget(mail.ham(3))
    expected = scores(teacher)

    monkeypatch.setattr(tables, "load", refuse)
    monkeypatch.setattr(user_lessons.UserLessons, "read", refuse)
    reader = here()
    assert scores(reader) == expected and reader.check(PROVEN + b"\r\nhello", BOB).score < -10


def test_copies_stay_equal_while_files_come_and_go(engines):
    here, teacher = engines
    publisher, reader = here(), here()
    changes = [
        lambda: teacher.learn(NEWS, "spam", ALICE),
        lambda: reader.learn(PROVEN + b"\r\nissue one", "ham", BOB),
        lambda: teacher.learn(mail.ham(100), "spam", ALICE),
        lambda: tables.fold(teacher.db),
        lambda: reader.learn(NEWS, "ham", ALICE),
        lambda: teacher.forget(PROVEN + b"\r\nissue one"),
        lambda: teacher.app.maintenance.rebuild(ADMINISTRATOR),
        lambda: teacher.undo(reporter=ALICE),
    ]
    for number, change in enumerate(changes * 2):
        change()
        if number % 3 != 1:
            publish(publisher)
        assert scores(reader) == scores(teacher) == scores(here()), number


@pytest.mark.parametrize("damage", ["cut", "flipped", "emptied", "another store's"])
def test_a_file_that_does_not_fit_is_not_used(engines, start_redis, damage):
    here, teacher = engines
    publish(first := here())
    data = bytearray((path := first.local.file.path).read_bytes())
    if damage == "flipped":
        data[len(data) // 2] ^= 1
    elif damage == "another store's":
        (other := here(redis=start_redis().url)).learn(NEWS, "spam")
        publish(other)
        data = other.local.file.path.read_bytes()
        assert not path.exists()  # Nothing uses it, so `erase` would never reach it.
    path.unlink(missing_ok=True)
    path.write_bytes({"cut": data[:-100], "emptied": b""}.get(damage, data))
    reader = here()
    assert scores(reader) == scores(teacher) and not reader.local.copy.source

    # A command leaves the checksum to a writer, which replaces the file.
    (publisher := here()).publisher._tend(is_last=False)
    assert scores(reader := here()) == scores(teacher) and reader.local.copy.source
    publisher.local.file.resign()


@pytest.mark.parametrize("is_taught_again", [False, True])
def test_an_old_file_speaks_only_against_an_empty_store(engines, open_engine, tmp_path, is_taught_again):
    here, teacher = engines
    publish(first := here())
    with teacher.db.client() as client:
        client.flushall()
    if is_taught_again:
        open_engine(state_dir=tmp_path / "elsewhere").learn(NEWS, "spam")
    local = LocalModel(first.db, first.config, first.local.file)
    local.make_do_with_file()
    with nullcontext() if is_taught_again else pytest.raises(StoreLost):
        local.catch_up()
    assert local.model.labels == (["spam"] if is_taught_again else ["ham", "spam"])
    assert read_head(first.db).lost != is_taught_again


def test_the_first_lessons_after_a_file_of_the_empty_store_are_no_sign_of_loss(open_engine, tmp_path):
    publish(first := open_engine(state_dir=tmp_path))
    for label in "ham", "spam":
        first.learn(mail.message(label, 1), label)
    later = open_engine(state_dir=tmp_path)
    assert later.local.copy.source and scores(later) == scores(first) and not read_head(first.db).lost


def test_after_a_failover_the_present_file_serves_again(engines, monkeypatch):
    here, teacher = engines
    publish(here())
    worker, before = here(), scores(teacher)
    with teacher.db.client() as client:
        replica = {key: client.dump(key) for key in client.scan_iter()}
        worker.learn(NEWS, "spam", ALICE)
        client.flushall()
        for key, value in replica.items():
            client.restore(key, 0, value)
    monkeypatch.setattr(tables, "load", refuse)
    assert scores(worker) == before


def test_personal_models_stay_in_the_file_when_a_fold_overtakes_the_publisher(engines, monkeypatch):
    here, teacher = engines
    teacher.learn(NEWS, "spam", ALICE)
    publish(publisher := here())

    def overtake():
        teacher.learn(mail.spam(50), "spam")
        tables.fold(teacher.db)

    monkeypatch.setattr(publisher.writer, "fold_if_due", lambda head: overtake())
    publisher.publisher._tend(is_last=False)
    assert not here().local.personal.lacks(ALICE) and here().local.copy.source


def test_the_file_leaves_room_on_the_disk_and_erase_finds_it_under_another_url(engines, monkeypatch):
    here, teacher = engines
    teacher.learn(NEWS, "spam", ALICE)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "LEFT_FREE", 1 << 60)
        publish(cramped := here())
    assert not cramped.local.file.stamp()
    publish(here())
    assert ALICE.encode() in cramped.local.file.path.read_bytes()
    here(redis=teacher.config.redis + "/0").app.erasure.erase(ADMINISTRATOR, ALICE)
    assert not cramped.local.file.stamp()


def test_a_command_writes_nothing_of_an_outside_store(start_redis, tmp_path):
    with OpenEngine.open(
        load(os.devnull, {}, redis=start_redis().url, state_dir=tmp_path / "none")
    ) as engine:
        engine.learn(NEWS, "spam", ALICE)
    assert not (tmp_path / "none").exists()


def test_a_lesson_that_is_not_stored_never_touches_the_model(engines):
    here, teacher = engines
    engine, before = here(), scores(teacher)

    def plan(draft):
        sample = engine.sample(NEWS)
        run = engine.teacher._run(draft, [sample], engine.reporter(None), "")
        run.teach("spam", sample)
        assert run.book.model.score(sample.features) > engine.check(NEWS).score == before[0]
        raise KeyError

    with pytest.raises(KeyError):
        engine.writer.change(plan)
    assert scores(engine) == before


def maps_the_file(pid, site):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [line.split()[1] for line in lines if f"{site.folder}/state/model/" in line] == ["r--s"]


def test_a_daemon_that_restarts_without_redis_goes_by_its_file(shared_site, redis, sink):
    shared_site.configure(workers=2, reject_at=5)
    daemon = shared_site.serve()
    eventually(lambda: all(maps_the_file(pid, shared_site) for pid in daemon.workers))
    assert daemon.report(mail.attached(NEWS)).startswith("250")
    shared_site.run("block", "pest@example.net")
    personal = eventually(lambda: (score := daemon.score(NEWS, ALICE)) > 5 and score)
    assert daemon.stop() == 0

    redis.kill()
    daemon = shared_site.serve()
    assert daemon.send(mail.spam(100)).startswith("550") and daemon.score(NEWS, ALICE) == personal
    assert daemon.send(mail.ham(100)).startswith("250")
    assert daemon.send(mail.ham(100), sender="pest@example.net").startswith("550")
    assert "cannot be scored" not in daemon.log
    assert daemon.report(mail.attached(NEWS)).startswith("451") and daemon.metric("store_up") == 0
    redis.start()
    eventually(lambda: daemon.metric("store_up") == 1)
    shared_site.run("block", "pest@example.net", "--remove")
    eventually(lambda: daemon.send(mail.ham(100), sender="pest@example.net").startswith("250"))


def test_erase_reaches_the_file_and_a_killed_publisher_is_replaced(site):
    site.run("train", "--spam", "-", "--user", ALICE, stdin=NEWS)
    daemon, folder = site.serve(), site.folder / "state" / "model"

    def filed():
        return b"".join(path.read_bytes() for path in folder.glob("?" * 16))

    eventually(lambda: b"features spam" in filed() and ALICE.encode() in filed())
    os.kill(daemon.publisher, signal.SIGKILL)
    site.run("erase", ALICE, "--yes")
    assert ALICE.encode() not in filed()
    eventually(lambda: "the publisher ended" in daemon.log and daemon.publisher)
    eventually(lambda: filed() and maps_the_file(daemon.workers[0], site))
    assert ALICE.encode() not in filed() and daemon.score(NEWS, ALICE) == daemon.score(NEWS)


def test_workers_hold_their_own_copies_where_no_file_can_be_written(shared_site):
    (shared_site.folder / "state").write_text("not a folder")
    daemon = shared_site.serve()
    assert "each worker holds its own copy" in daemon.log and daemon.score(mail.spam(100)) > 5
    shared_site.run("reset", "--yes")
    eventually(lambda: daemon.score(mail.spam(100)) == 0)
