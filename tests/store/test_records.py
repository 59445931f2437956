import time

from filterd.store import records
from tests.support import mail


def record(engine, number, user="alice@example.org"):
    checked = engine.check(mail.spam(number), user)
    return engine.checker.record(checked), checked.reading.features


def test_records_stay_inside_their_cap_and_the_oldest_go(open_engine):
    engine = open_engine()
    made = [record(engine, number) for number in range(1000)]
    for at in range(0, 1000, 100):
        records.add(engine.db, made[at : at + 100], 500_000)
    with engine.db.client() as client:
        assert 250_000 < sum(client.memory_usage(key, samples=0) for key in client.scan_iter()) <= 500_000
    kept = [found["id"] for found in records.search(engine.db, "alice@example.org")]
    assert kept == sorted((one["id"] for one, _ in made), reverse=True)[: len(kept)]


def test_records_expire_by_age_and_leave_nothing(open_engine):
    engine = open_engine()
    records.add(engine.db, [record(engine, 1)], 1 << 20)
    records.expire(engine.db, 1 << 20, 60)
    assert records.size(engine.db)[0] == 1
    time.sleep(0.02)
    records.expire(engine.db, 1 << 20, 0.01)
    records.expire(engine.db, 1 << 20, 0.01)
    with engine.db.client() as client:
        assert client.keys() == []
