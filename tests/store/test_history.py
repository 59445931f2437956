import time

from filterd.store import history
from tests.support import mail


def record(engine, number, user="alice@example.org"):
    return engine.record(engine.check(mail.spam(number), user))


def test_features_go_first_then_the_oldest_records_and_all_stays_inside_the_cap(open_engine):
    engine = open_engine()
    made = sorted((record(engine, number) for number in range(1000)), key=lambda one: one[0].id)
    for at in range(0, 1000, 100):
        history.add(engine.db, made[at : at + 100], 500_000)
    with engine.db.client() as client:
        assert 350_000 < sum(client.memory_usage(key, samples=0) for key in client.scan_iter()) <= 500_000
    kept = [found.id for found in history.search(engine.db, "alice@example.org")]
    assert kept == [one.id for one, _ in reversed(made)][: len(kept)]
    has_features = [history.features(engine.db, one) is not None for one in kept]
    assert has_features == sorted(has_features, reverse=True) and 0 < 5 * sum(has_features) < len(kept)


def test_records_expire_by_age_and_leave_nothing(open_engine):
    engine = open_engine()
    history.add(engine.db, [record(engine, 1)], 1 << 20)
    history.expire(engine.db, 1 << 20, 60)
    assert history.size(engine.db).records == 1
    time.sleep(0.02)
    history.expire(engine.db, 1 << 20, 0.01)
    with engine.db.client() as client:
        assert client.keys() == []


def test_any_name_and_any_text_is_stored_and_found(open_engine):
    engine = open_engine()
    names = ["a@b],", '"],\\"x"@c', "d@\u4f8b", *(f"{number}@example.org" for number in range(5000))]
    plain, features = record(engine, 1)
    odd = plain._replace(users=names, addressed=["e@],"], subject="half \ud83d a pair")
    history.add(engine.db, [(odd, features)], 1 << 30)
    for name in *names[:3], names[-1], "e@],":
        assert [found.subject for found in history.search(engine.db, name)] == ["half ? a pair"]
    history.rewrite(engine.db, [odd._replace(users=[])])
    assert history.size(engine.db) == (0, 0)
