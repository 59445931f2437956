"""What wrong reports, personal lessons, a full budget and a long history do, on real mail and a real Redis.

python -m benchmarks.feedback CORPORA
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.rig import mail
from filterd.config import load
from filterd.evaluation.roc import Roc
from filterd.learning import budget
from filterd.learning.teaching_rules import ADMINISTRATOR
from filterd.store import columns, tables
from tests.support.engine import OpenEngine
from tests.support.processes import Redis

OTHER = {"spam": "ham", "ham": "spam"}


def tagged(engine, pairs, label, user="bob@example.org"):
    verdicts = [engine.check(raw, user).verdict == "spam" for truth, raw in pairs if truth == label]
    return 100 * sum(verdicts) / len(verdicts)


def rates(engine, pairs):
    return (
        f"{tagged(engine, pairs, 'ham'):.2f}% of ham and {tagged(engine, pairs, 'spam'):.2f}% of spam tagged"
    )


def wrong_reports(engine, redis, pairs):
    taught, rest = pairs[: mail.TAUGHT], pairs[mail.TAUGHT :]
    engine.teacher.learn([(label, engine.sample(raw)) for label, raw in taught], ADMINISTRATOR)
    tables.fold(engine.db)
    print(
        f"{len(taught):,} lessons: Redis uses {redis.client.info()['used_memory'] / 2**20:.1f} MB;",
        rates(engine, rest),
    )
    before = tables.load(engine.db)[1]
    for source, pool in ("new mail", rest), ("the administrator's own mail", taught):
        for truth in "ham", "spam":
            for raw in [raw for label, raw in pool if label == truth][:500]:
                engine.learn(raw, OTHER[truth], "mallory@example.org")
            harm = rates(engine, rest)
            engine.undo(reporter="mallory@example.org")
            exact = columns.equal(before, tables.load(engine.db)[1])
            print(
                f"one user calls 500 {truth} of {source} {OTHER[truth]}: for others {harm}; undone exactly: {exact}"
            )


def online(engine, redis, pairs, user=None):
    """Score, then learn. Returns (1-ROCA)%, and the most that the store's keys took."""
    scores, peak = {"ham": [], "spam": []}, 0
    for number, (label, raw) in enumerate(pairs):
        scores[label].append(engine.check(raw, user).model_score)
        engine.learn(raw, label, user)
        if number % 50 == 0:
            keys = redis.client.scan_iter(f"{engine.config.redis_prefix}:*")
            peak = max(peak, sum(redis.client.memory_usage(key, samples=0) for key in keys))
        engine.writer.fold_if_due(engine.writer.head)
    return Roc(**scores).area().percent, peak / 2**20


def replays(open_engine, redis, name, pairs):
    with open_engine(redis_prefix=f"{name}-unbounded") as engine:
        print(name, "unbounded: (1-ROCA)% {:.3f}, at most {:.1f} MB".format(*online(engine, redis, pairs)))
        size = budget.needed(engine.writer.head) // 10
    with open_engine(redis_prefix=f"{name}-bounded", budget=size) as engine:
        loss, peak = online(engine, redis, pairs)
        held = f"{sum(engine.writer.head.by_share('count').values())} of {len(pairs):,} lessons"
        print(
            f"{name} in {size / 2**20:.1f} MB, which holds {held}: (1-ROCA)% {loss:.3f}, at most {peak:.1f} MB"
        )
    with open_engine(redis_prefix=f"{name}-user", reports_per_hour=len(pairs)) as engine:
        loss, _ = online(engine, redis, pairs, "alice@example.org")
        print(f"{name} taught by one user alone, for that user: (1-ROCA)% {loss:.3f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", help="a folder that holds spamassassin/index and enron1/index")
    corpora = parser.parse_args().corpora
    pairs = mail.read(corpora, "spamassassin")
    with tempfile.TemporaryDirectory() as folder:
        redis = Redis(Path(folder, "redis"))

        def open_engine(**settings):
            return OpenEngine.open(load(os.devnull, {}, redis=redis.url, **settings), follow=False)

        try:
            with open_engine() as engine:
                wrong_reports(engine, redis, pairs)
                for name in "spamassassin", "enron1":
                    replays(open_engine, redis, name, mail.read(corpora, name))
        finally:
            redis.kill()


if __name__ == "__main__":
    main()
