"""What wrong reports, personal lessons, a full budget and a long history do, on real mail and a real Redis.

python -m benchmarks.feedback CORPORA
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

from benchmarks.rig import mail
from filterd import Engine
from filterd.app import erasure
from filterd.config import load
from filterd.evaluation.roc import Roc
from filterd.learning.selection import Selection
from filterd.learning.teacher import ADMINISTRATOR
from filterd.store import columns, records, tables
from tests.support.processes import Redis, Site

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
    before, mallory = tables.load(engine.db)[1], Selection(reporter="mallory@example.org")
    for source, pool in ("new mail", rest), ("the administrator's own mail", taught):
        for truth in "ham", "spam":
            for raw in [raw for label, raw in pool if label == truth][:500]:
                engine.learn(raw, OTHER[truth], mallory.reporter)
            harm = rates(engine, rest)
            erasure.undo(engine, mallory, [lesson.key for lesson in mallory.find(engine.db)])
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
        head, shares = engine.writer.head, engine.writer.shares(engine.writer.head)
        size = int(
            engine.writer.limit(head) * sum(s.used for s in shares) / sum(s.allowed for s in shares) / 10
        )
    with open_engine(redis_prefix=f"{name}-bounded", budget=size) as engine:
        loss, peak = online(engine, redis, pairs)
        held = f"{sum(engine.writer.head.by_share('count').values())} of {len(pairs):,} lessons"
        print(
            f"{name} in {size / 2**20:.1f} MB, which holds {held}: (1-ROCA)% {loss:.3f}, at most {peak:.1f} MB"
        )
    with open_engine(redis_prefix=f"{name}-user", reports_per_hour=len(pairs)) as engine:
        loss, _ = online(engine, redis, pairs, "alice@example.org")
        print(f"{name} taught by one user alone, for that user: (1-ROCA)% {loss:.3f}")


def history(engine, redis, site, pairs):
    rng, samples = random.Random(1), [engine.check(raw, "a@example.org") for _, raw in pairs[:500]]
    made = [(engine.checker.record(checked), checked.reading.features) for checked in samples]
    for _ in range(100_000 // len(made)):
        fresh = [
            ({**r, "id": records.new_id(), "users": [f"u{rng.randrange(100)}@example.org"]}, f)
            for r, f in made
        ]
        records.add(engine.db, fresh, 1 << 40)
    count, size = records.size(engine.db)
    print(f"history: {count:,} records, charged {size / 2**20:.0f} MB")
    redis.client.config_set("slowlog-log-slower-than", 0)
    redis.client.config_set("slowlog-max-len", 10_000)
    for query in ["--recipient", "u7@example.org"], ["--sender", "nobody@example.net"]:
        redis.client.slowlog_reset()
        started = time.perf_counter()
        found = len(site.json("history", *query))
        took, longest = (
            time.perf_counter() - started,
            max(x["duration"] for x in redis.client.slowlog_get(10_000)),
        )
        print(
            f"`filterd history {query[0]}`: {found:,} found in {took:.2f} s;",
            f"Redis's longest command {longest / 1000:.1f} ms",
        )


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
            return Engine.open(load(os.devnull, {}, redis=redis.url, **settings), follow=False)

        try:
            with open_engine() as engine:
                wrong_reports(engine, redis, pairs)
                for name in "spamassassin", "enron1":
                    replays(open_engine, redis, name, mail.read(corpora, name))
                history(engine, redis, Site(Path(folder), redis=redis.url), pairs)
        finally:
            redis.kill()


if __name__ == "__main__":
    main()
