"""Backup, restore, verify and the format version."""

import io
import random
import threading

import pytest

from filterd import InputError
from filterd.store import journal, lessons, maintenance, tables
from filterd.store.head import read_head
from tests.support import mail
from tests.support.processes import eventually


def test_the_move_from_the_embedded_store_to_a_shared_redis_loses_no_lesson(site, daemon, redis):
    news = mail.message("newsletter", 1)
    daemon.report(mail.attached(news))
    daemon.stop()

    def everything():
        return (
            site.json("lessons"),
            site.score(mail.spam(100)),
            site.score(news, "--user", "alice@example.org"),
        )

    before = everything()
    backup = site.run("backup", "-").stdout
    site.configure(redis=redis.url)
    assert site.run("restore", "-", stdin=backup).out == "restored 121 lessons\n"
    assert everything() == before and site.run("verify").out.startswith("ok")
    assert all(redis.client.ttl(key) == -1 and b"staged" not in key for key in redis.client.scan_iter())


def test_restore_refuses_a_store_in_use_unless_told_and_daemons_follow(shared_site, trained_state):
    daemon, news = shared_site.serve(), mail.message("newsletter", 1)
    before = daemon.score(news, "alice@example.org")
    daemon.report(mail.attached(news))
    assert "--replace" in shared_site.run("restore", trained_state / "backup", status=2).err
    assert daemon.score(news, "alice@example.org") != before
    shared_site.run("restore", trained_state / "backup", "--replace")
    eventually(lambda: daemon.score(news, "alice@example.org") == before)


def test_a_cut_damaged_or_foreign_file_changes_nothing(open_engine, trained_state):
    engine, whole, rng = open_engine(), (trained_state / "backup").read_bytes(), random.Random(1)
    engine.learn(mail.spam(1), "spam")
    before = read_head(engine.db)
    files = [b"", b"REDIS0010", whole[:-1], whole + b"x", whole.replace(b"backup 2", b"backup 9", 1)]
    for at in [*range(17, 140, 3), *rng.sample(range(len(whole)), 10)]:
        files += whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    for data in files:
        with pytest.raises(InputError, match=r"not a filterd backup|cut short or damaged|upgrade filterd"):
            maintenance.restore(engine.db, io.BytesIO(data), "file", replace=True)
    assert read_head(engine.db) == before
    with engine.db.client() as client:
        assert not client.keys("*staged*")


@pytest.mark.parametrize("folds", [False, True])
def test_a_backup_is_of_one_moment_while_learning_goes_on(open_engine, monkeypatch, folds):
    monkeypatch.setattr(lessons, "PAGE", 5)
    engine, teacher, moves = open_engine(), open_engine(), iter(range(30))
    for number in range(60):
        teacher.learn(mail.spam(number), "spam")

    class Slow(io.BytesIO):
        def write(self, data):
            if (number := next(moves, None)) is not None:
                teacher.forget(mail.spam(number)), teacher.learn(mail.spam(59 - number), "ham")
                if folds and number == 5:
                    tables.fold(teacher.db)
            return super().write(data)

    maintenance.backup(engine.db, file := Slow())
    copy = open_engine(redis_prefix="copy")
    assert maintenance.restore(copy.db, io.BytesIO(file.getvalue()), "file", replace=False) == 30
    revisions = [{x.revision for page in lessons.scan(db) for x in page} for db in (engine.db, copy.db)]
    assert revisions[0] == revisions[1]


def test_a_rebuild_loses_no_lesson_that_arrives_meanwhile(open_engine):
    engine, teacher = open_engine(), open_engine()
    teacher.learn(mail.spam(0), "spam")
    thread = threading.Thread(target=lambda: [teacher.learn(mail.spam(n), "spam") for n in range(300)])
    thread.start()
    while thread.is_alive():
        maintenance.rebuild(engine.db)
    assert maintenance.verify(engine.db) == (300, [])


@pytest.mark.parametrize("damage", [("HDEL", "tables", "shard3"), ("DEL", "tables"), ("ZPOPMIN", "catalog")])
def test_verify_finds_damage_and_rebuild_mends_it(shared_site, redis, damage):
    before = shared_site.score(mail.spam(100))
    redis.client.execute_command(damage[0], "filterd:{filterd}:" + damage[1], *damage[2:])
    assert "fault:" in shared_site.run("verify", status=1).out
    assert "ok:" in shared_site.run("verify", "--rebuild").out
    assert shared_site.score(mail.spam(100)) == before


def test_tables_load_whole_in_the_middle_of_a_fold(open_engine, monkeypatch):
    engine = open_engine()
    for number in range(20):
        engine.learn(mail.spam(number), "spam")
    run = engine.db.run
    monkeypatch.setattr(tables, "BYTES_PER_CALL", 0)
    monkeypatch.setattr(
        engine.db, "run", lambda *a, **k: 0 if a[0] == "fold" and a[3] == 30 else run(*a, **k)
    )
    tables.fold(engine.db)
    stale = engine.local.position
    engine.forget(mail.spam(0))
    assert maintenance.verify(engine.db) == (19, [])
    monkeypatch.undo()
    tables.fold(engine.db)
    assert maintenance.verify(engine.db) == (19, [])
    with pytest.raises(journal.Gap):
        list(journal.since(engine.db, stale))


def test_a_store_of_a_newer_format_is_refused(shared_site, redis, trained_state):
    redis.client.hset("filterd:{filterd}:meta", "format", 99)
    for command in (
        ["status"],
        ["reset", "--yes"],
        ["restore", trained_state / "backup", "--replace"],
        ["pause"],
    ):
        assert "upgrade filterd" in shared_site.run(*command, status=1).err
    daemon = shared_site.serve()
    assert daemon.post("/v1/check", mail.spam(100))["verdict"] == "unscored"
    assert daemon.report(mail.attached(mail.spam(100))).startswith("451")
    assert not redis.client.hget("filterd:{filterd}:meta", "paused")
