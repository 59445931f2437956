"""The tables are the sum of the lessons, whatever is done to them."""

import multiprocessing
import os
import random
import time
from collections import Counter

import pytest

from filterd import InputError, TemporaryError
from filterd.config import load
from filterd.learning import resizing
from filterd.learning.selection import Selection
from filterd.learning.teacher import AGREED_QUOTAS
from filterd.learning.teaching_rules import ADMINISTRATOR
from filterd.mail.envelope import Envelope
from filterd.store import columns, lessons, maintenance, tables
from tests.support import mail
from tests.support.engine import OpenEngine

USERS = [None, "alice@example.org", "bob@example.org"]
POOL = [mail.message(topic, number, words=20) for topic in ("spam", "ham") for number in range(6)]


def cells(columns):
    return {
        (label, feature, plane): count
        for label, (features, counts) in columns.items()
        for feature, row in zip(features.tolist(), counts.tolist(), strict=True)
        for plane, count in enumerate(row)
        if count
    }


def sum_of_lessons(db):
    total = Counter()
    for lesson in Selection().find(db):
        for feature in lesson.features.tolist():
            total[lesson.now.label, feature, 0] += lesson.now.plain
            total[lesson.now.label, feature, 1] += lesson.now.hard
    return dict(+total)


def state(engine):
    engine.local.catch_up()
    return cells(engine.local.model.columns()), [
        engine.check(raw, user).score for raw in POOL for user in USERS
    ]


def teach_at_random(url, seed, finished, results):
    rng = random.Random(seed)
    with OpenEngine.open(load(os.devnull, {}, redis=url, user_quota=4)) as engine:
        for _ in range(250):
            raw, user, dice = rng.choice(POOL), rng.choice(USERS), rng.random()
            if dice < 0.6:
                engine.learn(raw, rng.choice(["spam", "ham"]), user)
            elif dice < 0.7:
                batch = [(rng.choice(["spam", "ham"]), engine.sample(rng.choice(POOL))) for _ in range(4)]
                engine.teacher.learn(batch, engine.reporter(user))
            elif dice < 0.9:
                engine.forget(raw, user)
            elif dice < 0.97:
                engine.check(raw, user)
            else:
                tables.fold(engine.db)
        finished.wait(60)
        results.put(state(engine))


@pytest.mark.parametrize("seed", [1, 2])
def test_random_teaching_from_several_processes_leaves_every_copy_equal(open_engine, seed):
    url = open_engine().config.redis
    context = multiprocessing.get_context("spawn")
    finished, results = context.Barrier(4), context.Queue()
    processes = [
        context.Process(target=teach_at_random, args=(url, 10 * seed + n, finished, results))
        for n in range(4)
    ]
    for process in processes:
        process.start()
    states = [results.get(timeout=90) for _ in processes]
    for process in processes:
        process.join()

    fresh = open_engine()
    assert sum_of_lessons(fresh.db) == cells(tables.load(fresh.db)[1]) == state(fresh)[0] != {}
    assert states == [state(fresh)] * 4
    assert maintenance.verify(fresh.db)[1] == []
    counted = Counter(
        (x.reporter, x.now.label) for x in Selection(source="user").find(fresh.db) if x.now.plain
    )
    assert max(counted.values()) <= 4 * AGREED_QUOTAS


def train(engine, numbers, batch=""):
    taught = [
        (label, engine.sample(mail.message(label, number))) for number in numbers for label in ("spam", "ham")
    ]
    engine.teacher.learn(taught, ADMINISTRATOR, batch)


@pytest.mark.parametrize(("topic", "label"), [("ham", "spam"), ("spam", "ham")])
def test_one_users_wrong_reports_are_bounded_and_can_be_undone(open_engine, topic, label):
    engine = open_engine()
    train(engine, range(300))
    before = state(engine)
    for number in range(1000, 1500):
        engine.learn(mail.message(topic, number), label, "mallory@example.org")
    assert (
        sum(lesson.now.plain > 0 for lesson in Selection(source="user").find(engine.db))
        == engine.config.user_quota
    )
    assert all(engine.check(mail.ham(n), "bob@example.org").verdict != "spam" for n in range(2000, 2100))
    assert all(engine.check(mail.spam(n), "bob@example.org").score > 0 for n in range(2000, 2100))
    assert engine.undo(reporter="mallory@example.org") == 500
    assert state(engine) == state(open_engine()) == before


def test_undoing_an_import_brings_back_the_labels_it_replaced(open_engine):
    engine = open_engine()
    train(engine, range(30), "good")
    before = state(engine)
    engine.teacher.learn([("spam", engine.sample(mail.ham(n))) for n in range(10, 50)], ADMINISTRATOR, "bad")
    assert engine.undo(import_id="bad") == 40
    assert state(engine) == before and maintenance.verify(engine.db) == (60, [])


def test_an_undone_import_stays_undone_even_where_it_had_been_overruled(open_engine):
    engine = open_engine()
    for label, batch in ("spam", "first"), ("ham", "second"):
        engine.teacher.learn([(label, engine.sample(mail.spam(1)))], ADMINISTRATOR, batch)
    assert engine.undo(import_id="first") == 1 and [x.now.label for x in Selection().find(engine.db)] == [
        "ham"
    ]
    assert engine.undo(import_id="second") == 1 and maintenance.verify(engine.db) == (0, [])


def test_a_flood_evicts_only_its_own_oldest_and_the_store_stays_in_budget(open_engine):
    engine = open_engine(budget="1MB")
    train(engine, range(40))
    administrators = {lesson.revision for lesson in Selection(source="administrator").find(engine.db)}
    engine.learn(mail.spam(500), "spam", "alice@example.org")
    for number in range(1000, 1600):
        engine.learn(mail.message(f"topic{number}", 0), "spam", "mallory@example.org")
        engine.writer.fold_if_due(engine.writer.head)

    assert {lesson.revision for lesson in Selection(source="administrator").find(engine.db)} == administrators
    assert (
        len(administrators) == 80 and len([*Selection(reporters={"alice@example.org"}).find(engine.db)]) == 1
    )
    kept = len([*Selection(reporters={"mallory@example.org"}).find(engine.db)])
    assert 0 < kept == 600 - engine.writer.evicted < 200
    assert engine.forget(mail.message("topic1000", 0)) == "unknown"
    assert engine.forget(mail.message("topic1599", 0)) == "forgotten"
    with engine.db.client() as client:
        assert sum(client.memory_usage(key, samples=0) for key in client.scan_iter()) < 1 << 20
    assert maintenance.verify(engine.db)[1] == []
    assert open_engine().writer.limit(engine.writer.head) == 1 << 20


def test_forgetting_and_eviction_work_when_redis_is_full(open_engine):
    engine = open_engine()
    for first in range(0, 1500, 100):
        train(engine, range(first, first + 100))
    tables.fold(engine.db)
    with engine.db.client() as client:
        client.config_set("maxmemory", client.info()["used_memory"] // 2)
    with pytest.raises(TemporaryError, match="is full"):
        engine.learn(mail.spam(9000), "spam")
    assert columns.equal(engine.local.model.columns(), tables.load(engine.db)[1])
    assert engine.forget(mail.spam(0)) == "forgotten"
    resizing.carry_out(engine.db, engine.writer, resizing.plan(engine.local.head, engine.config, 1 << 20))
    assert engine.learn(mail.spam(9000), "spam") == "learned"


def test_a_user_costs_nothing_until_they_teach_and_nothing_after(open_engine):
    engine = open_engine()
    train(engine, range(10))
    for number in range(50):
        engine.check(mail.spam(100), f"user{number}@example.org")
    engine.learn(mail.spam(100), "spam", "alice@example.org")
    assert lessons.personal_users(engine.db) == {"alice@example.org"}
    engine.forget(mail.spam(100), "alice@example.org")
    assert lessons.personal_users(engine.db) == set()


def test_prefixes_keep_models_apart(open_engine):
    open_engine(redis_prefix="one").learn(mail.spam(1), "spam")
    other = open_engine(redis_prefix="two")
    assert other.forget(mail.spam(1)) == "unknown"
    with other.db.client() as client:
        assert all(key.startswith(b"one:{one}:") for key in client.scan_iter())


def test_an_unknown_class_or_an_empty_message_is_refused(open_engine):
    with pytest.raises(InputError, match="unknown class 'eggs'"):
        open_engine().learn(mail.spam(1), "eggs")
    with pytest.raises(InputError, match="empty"):
        open_engine().learn(b"\r\n", "spam")


def test_past_their_quota_a_users_lessons_count_for_them_as_if_they_were_shared(open_engine):
    bounded, unbounded = open_engine(user_quota=2), open_engine(user_quota=1000, redis_prefix="unbounded")
    for engine in bounded, unbounded:
        for number in range(40):
            for label in "spam", "ham":
                engine.learn(mail.message(label, number), label, "alice@example.org")
    for raw in mail.spam(100), mail.ham(100), mail.spam(100)[:400] + mail.ham(100)[400:]:
        scores = [engine.check(raw, "alice@example.org").score for engine in (bounded, unbounded)]
        assert scores[0] == pytest.approx(scores[1], abs=0.5)
    assert bounded.check(mail.spam(100), "bob@example.org").score < unbounded.check(mail.spam(100)).score / 2


def test_a_lesson_that_a_failover_loses_before_it_is_followed_leaves_the_copy(open_engine):
    engine = open_engine()
    train(engine, range(5))
    before = state(engine)
    with engine.db.client() as client:
        replica = {key: client.dump(key) for key in client.scan_iter()}
        engine.learn(mail.spam(100), "spam", "alice@example.org")
        client.flushall()
        for key, value in replica.items():
            client.restore(key, 0, value)
    assert state(engine) == before


def test_a_class_keeps_its_side_without_the_config_and_never_contradicts_the_verdict(open_engine):
    engine, elsewhere = open_engine(classes={"phishing": "spam"}), open_engine()
    for number in range(40):
        for label in "ham", "spam", "phishing":
            engine.learn(mail.message(label, number), label)
    elsewhere.local.catch_up()
    checked = engine.check(raw := mail.message("phishing", 100))
    assert (checked.verdict, checked.category) == ("spam", "phishing")
    assert elsewhere.check(raw).score == open_engine().check(raw).score == checked.score
    allowed = open_engine(
        classes={"phishing": "spam"}, rules=[{"name": "a", "recipient": "a@", "action": "allow"}]
    )
    assert allowed.check(raw, "a@example.org").category == "ham"


def test_messages_scored_together_get_the_scores_that_they_get_alone(open_engine):
    engine = open_engine()
    train(engine, range(20))
    engine.learn(POOL[0], "ham", USERS[1])
    raws = [*POOL, b"", "Subject: 代开发票".encode()]
    filtering = engine.app.filtering
    mails = [filtering.mail(raw, Envelope("", [user])) for raw in raws for user in USERS[1:]]
    together = [one for [one] in filtering.copies(mails)]
    alone = [engine.check(raw, user) for raw in raws for user in USERS[1:]]
    assert [one.model_score for one in together] == pytest.approx(
        [one.model_score for one in alone], abs=1e-4
    )
    assert [one.tokens(3) for one in together] == [one.tokens(3) for one in alone]


def test_lessons_get_right_dates_again_once_the_clock_is_set_back(open_engine, monkeypatch):
    engine, real = open_engine(), time.time_ns
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: real() + 400 * 86400 * 10**9)
        engine.learn(mail.spam(1), "spam")
    train(engine, range(2, 5))
    *after, _ = Selection().find(engine.db)
    assert len(after) == 6 and all(abs(lesson.now.time / 1e6 - time.time()) < 600 for lesson in after)
