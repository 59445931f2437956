"""Fill the history as 14 days at 50,000 messages a day would, with default settings, and search it.

python -m benchmarks.history CORPORA
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

from benchmarks.rig import mail
from filterd.config import load
from filterd.store import history
from tests.support.engine import OpenEngine
from tests.support.processes import Redis, Site

DAYS, PER_DAY, USERS = 14, 50_000, 2000
MB = 1 << 20


def fill(engine, pairs):
    for label, raw in pairs[:500]:
        engine.learn(raw, label)
    made = [engine.record(engine.check(raw, "a@example.org")) for _, raw in pairs[500:1000]]
    rng, start = random.Random(1), time.time() - DAYS * 86400

    def varied(record, number):
        return record._replace(
            id=history.id_at(start + number * 86400 / PER_DAY) + rng.randbytes(10).hex(),
            users=[f"person{rng.randrange(USERS)}@example.org"],
            sender=record.author,
            client="203.0.113.117",
            queue_id=rng.randbytes(6).hex(),
        )

    for first in range(0, DAYS * PER_DAY, len(made)):
        batch = [(varied(record, number), features) for number, (record, features) in enumerate(made, first)]
        history.add(engine.db, batch, engine.config.history_size)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", help="a folder that holds spamassassin/index")
    pairs = mail.read(parser.parse_args().corpora, "spamassassin")
    with tempfile.TemporaryDirectory() as folder:
        redis = Redis(Path(folder, "redis"))
        try:
            with OpenEngine.open(load(os.devnull, {}, redis=redis.url), follow=False) as engine:
                fill(engine, pairs)
                size, whole = history.size(engine.db), redis.client.hlen(engine.db.keys.history_features)
            used = redis.client.info()["used_memory"]
            print(f"{size.records:,} records, {whole:,} with features;", end=" ")
            print(f"charged {size.bytes / MB:.0f} MB; Redis uses {used / MB:.0f} MB")
            site = Site(Path(folder), redis=redis.url)
            for query in ["--recipient", "person7@example.org"], ["--sender", "nobody@example.net"]:
                started = time.perf_counter()
                found = len(site.json("history", *query))
                print(
                    f"`filterd history {query[0]}`: {found:,} found in {time.perf_counter() - started:.1f} s"
                )
        finally:
            redis.kill()


if __name__ == "__main__":
    main()
