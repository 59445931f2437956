"""What full lists, a million correspondents and proof add to a check, and the memory that they take.

python -m benchmarks.senders CORPORA
"""

import argparse
import os
import random
import tempfile
import time
import tracemalloc
from contextlib import ExitStack
from pathlib import Path

from benchmarks.rig import mail
from filterd.app import ADMINISTRATOR
from filterd.config import load
from filterd.mail.addresses import Address
from filterd.senders.correspondents import Correspondents, day_of
from filterd.senders.local_tables import LocalTables
from filterd.store import senders
from filterd.store.senders import Table, Write
from tests.support.engine import OpenEngine
from tests.support.processes import Redis

USERS = [f"person{number}@example.org" for number in range(2000)]
LISTED_EACH, CORRESPONDENTS_EACH = 50, 500
US, ROUNDS, MB = "mx.example.org", 5, 1 << 20


def fill(engine):
    rng, today = random.Random(1), day_of(time.time())

    def someone():
        return Address(f"contact{rng.randrange(10**6)}", f"{rng.randbytes(4).hex()}.example")

    for user in USERS:
        engine.app.lists.add_all(ADMINISTRATOR, "block", [str(someone()) for _ in range(LISTED_EACH)], user)
        known = Correspondents(user, b"", today)
        # The worst case: each is at another domain, and was sent a message that can still be answered.
        entries = [
            entry
            for number in range(CORRESPONDENTS_EACH)
            for entry in known.entries_for(f"{number}@example.org", [someone()], today, 365)
        ]
        senders.write_all(engine.db, Table.CORRESPONDENTS, [Write(user, known.with_entries(entries))])


def worker_bytes(engine):
    tracemalloc.start()
    tables = LocalTables(engine.db)
    tables.follow()
    tables.stop()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return size


def with_results(engine, raw):
    domain = engine.check(raw).mail.author.address.domain.encode()
    return (
        b"Authentication-Results: %s; dmarc=pass (p=none dis=none) header.from=%s\r\n"
        b'Authentication-Results: %s;\r\n\tdkim=pass (2048-bit key) header.d=%s header.s=a header.b="%s"\r\n%s'
        % (US.encode(), domain, US.encode(), domain, os.urandom(4).hex().encode(), raw)
    )


def seconds(engine, raws):
    started = time.process_time()
    for number, raw in enumerate(raws):
        engine.check(raw, USERS[number % len(USERS)])
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", help="a folder that holds spamassassin/index and modern-spam/index")
    corpora = parser.parse_args().corpora
    pairs = mail.read(corpora, "spamassassin")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        redis = Redis(Path(folder, "redis"))
        stack.callback(redis.kill)

        def engine(prefix, **settings):
            config = load(os.devnull, {}, redis=redis.url, redis_prefix=prefix, **settings)
            return stack.enter_context(OpenEngine.open(config, follow=True))

        empty, full = engine("empty"), engine("full")
        for label, raw in pairs[:1000]:
            empty.learn(raw, label), full.learn(raw, label)
        before = redis.client.info()["used_memory"]
        fill(full)
        stored = redis.client.info()["used_memory"] - before
        print(f"Redis grew by {stored / MB:.0f} MB, and a worker holds {worker_bytes(full) / MB:.0f} MB")

        engines = {"empty": empty, "full": full, "full, with proof": engine("full", authserv_ids=[US])}
        for name, sample in (
            ("spamassassin", pairs[1000:2000]),
            ("modern-spam", mail.read(corpora, "modern-spam")),
        ):
            raws = [with_results(empty, raw) for _, raw in sample[:1000]]
            rounds = [{kind: seconds(one, raws) for kind, one in engines.items()} for _ in range(ROUNDS)]
            least = {kind: min(times[kind] for times in rounds) for kind in engines}
            print(name, *(f"{kind}: {least[kind] / least['empty']:.3f}x" for kind in engines), sep="; ")


if __name__ == "__main__":
    main()
