"""A search through the summary finds just what a scan of the store finds, whatever has changed since."""

import random
import time

import pytest

from filterd.app import ADMINISTRATOR, Actor, HistoryQuery, history_summary, paging, summaries
from filterd.app.access.actors import Role
from filterd.store import history
from tests.support import mail

USERS = "ann@one.example", "al@one.example", "joann@one.example", "cat@two.example", "eve@sub.one.example"
SENDERS = (
    "Shop+x@Bücher.example",
    "shop@xn--bcher-kva.example",
    "srs0=h=t=b.example=bo@c.example",
    "",
    "bo@b.example",
)
SUBJECTS = "Big  SALE", "发票 sale", "", "spam=\tann@one.example>", "a\nb"
ALIASES = {"al@one.example": "ann@one.example"}
ACTORS = ADMINISTRATOR, Actor(Role.HELP_DESK, ("@one.example", "@three.example")), Actor.user(USERS[0])


def test_a_record_is_found_that_came_as_another_expired(open_engine):
    engine, now = open_engine(), time.time()
    model, features = engine.record(engine.check(mail.ham(1), USERS[0]))

    def add(age, subject):
        record = model._replace(id=history.id_at(now - age) + "0" * 20, subject=subject)
        history.add(engine.db, [(record, features)], 1 << 30)

    add(500, "old"), add(10, "recent")
    engine.app.history.summarize()
    add(1, "new")
    history.expire(engine.db, 1 << 30, 100)
    assert len(engine.app.history.search(ADMINISTRATOR, HistoryQuery(subject="new")).items) == 1


@pytest.mark.parametrize("reading_seconds", [60, 0.001])
def test_it_agrees_with_a_scan(open_engine, monkeypatch, reading_seconds):
    monkeypatch.setattr(summaries, "STRETCH", 7)
    monkeypatch.setattr(history_summary, "FEW", 1)
    monkeypatch.setattr(history_summary, "READ_SECONDS", reading_seconds)
    engine, plain, rng = open_engine(aliases=ALIASES), open_engine(aliases=ALIASES), random.Random(1)
    model, features = engine.record(engine.check(mail.ham(1), USERS[0]))
    start = time.time() - 1000

    def record():
        return model._replace(
            id=history.id_at(start + rng.randrange(1000)) + rng.randbytes(10).hex(),
            users=rng.sample(USERS, rng.randint(1, 2)),
            verdict=rng.choice(["ham", "spam"]),
            sender=rng.choice(SENDERS),
            author=rng.choice(SENDERS),
            subject=rng.choice(SUBJECTS),
        )

    def sometimes(*choices):
        return rng.choice(choices) if rng.random() < 0.4 else None

    found = 0
    for turn in range(6):
        history.add(engine.db, [(record(), features) for _ in range(25)], 1 << 30)
        if turn == 3:
            engine.app.erasure.erase(ADMINISTRATOR, "bo@b.example")
        history.expire(engine.db, 1 << 30, 1000 - 40 * turn)
        if turn % 2 == 0:
            engine.app.history.summarize()
        for _ in range(25):
            actor, size, seconds = rng.choice(ACTORS), rng.choice([3, 1000]), rng.choice([-1, 60, 60])
            query = HistoryQuery(
                recipient=sometimes(USERS[1], USERS[0] if actor.role is Role.USER else "@one.example"),
                sender=sometimes("shop@bücher.example", "b.example", "@example"),
                subject=sometimes("big sale", "票", "a b", "=", " "),
                verdict=sometimes("spam"),
                since=sometimes(start + 300),
                until=sometimes(start + 700),
            )
            expected = plain.app.history.search(actor, query).items
            pages = paging.every(lambda at: engine.app.history.search(actor, query, at, size, seconds))  # noqa: B023
            assert list(pages) == expected, query
            found += len(expected)
    assert found > 500
    while not engine.app.history.summarize():
        pass
    assert engine.app.history.traffic(ADMINISTRATOR).counts.total() == history.size(engine.db).records


def test_what_is_erased_leaves_the_summary(open_engine):
    engine = open_engine()
    record, features = engine.record(engine.check(mail.ham(1), USERS[0]))
    history.add(engine.db, [(record._replace(users=[USERS[0], USERS[3]]), features)], 1 << 30)

    def remembered():
        return engine.app.history._summary._summaries.current(60)[0].summary.lines

    assert b"cat@" in remembered()
    engine.app.erasure.erase(ADMINISTRATOR, USERS[3])
    assert b"cat@" not in remembered() and b"ann@" in remembered()
