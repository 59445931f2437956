"""The budget is what Redis really takes, and a full store gives up what matters least."""

from collections import Counter

from filterd.learning.evidence import Evidence
from filterd.learning.teaching_rules import ADMINISTRATOR
from filterd.store import maintenance
from tests.support import mail

BUDGET = 2 << 20


def in_redis(engine):
    with engine.db.client() as client:
        return sum(client.memory_usage(key, samples=0) for key in client.scan_iter())


def counts(engine):
    return Counter({share[:2]: share.lessons for share in engine.writer.shares(engine.writer.head)})


def teach(engine, label, numbers):
    engine.teacher.learn([(label, engine.sample(mail.message(label, n))) for n in numbers], ADMINISTRATOR)
    engine.writer.fold_if_due(engine.writer.head)


def test_nothing_is_evicted_until_redis_holds_most_of_the_budget(open_engine):
    engine, first = open_engine(budget=BUDGET), 0
    while not engine.writer.evicted:
        teach(engine, "spam", range(first, first := first + 20))
    assert 0.7 * BUDGET < in_redis(engine) < BUDGET

    # What it borrowed, it gives back to those who have less than their part.
    teach(engine, "ham", range(60))
    for number in range(20):
        engine.learn(mail.spam(5000 + number), "spam", "alice@example.org")
    assert counts(engine)["administrator", "ham"] == 60 and counts(engine)["user", "spam"] == 20
    assert in_redis(engine) < BUDGET


def test_endless_evidence_leaves_the_reports_and_the_model_follows_the_mail(open_engine):
    engine = open_engine(budget=BUDGET)
    teach(engine, "spam", range(60)), teach(engine, "ham", range(60))
    for season in range(8):
        engine.learn(mail.spam(1000 + season), "spam", "alice@example.org")
        for first in range(0, 90, 30):
            kept = [engine.sample(mail.message(f"season {season}", n)) for n in range(first, first + 30)]
            engine.teacher.learn_evidence([(Evidence.KEPT, one) for one in kept], "bob@example.org", "", 5000)
            engine.writer.fold_if_due(engine.writer.head)
        assert engine.check(mail.message(f"season {season}", 999)).score < -5
    held = counts(engine)
    assert 20 < held.pop(("mailbox", "ham")) < 100 and sum(held.values()) == 128
    assert in_redis(engine) < BUDGET and maintenance.verify(engine.db)[1] == []
