"""Send mail and reports while workers, Redis and the next hop are killed at random, then count.

    python -m benchmarks.faults [--messages 20000] [--reports 2000] [--seed 1]

Clients retry until they get a 250, as a mail server does. The run fails if anything is lost, changed,
counted twice or refused for good.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

from filterd.mail.identity import identity
from tests.support import mail
from tests.support.processes import Site, eventually, free_port, listens, processes_in
from tests.support.smtp import Sink

CLIENTS = 8
GIVE_UP_SECONDS = 120


def next_hop(port, ledger):
    """Notes each message in a file before its 250, so that being killed loses nothing that it accepted."""
    sink, file = Sink(port), os.open(ledger, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    class Ledger:
        def append(self, delivery):
            os.write(file, sha256(mail.unstamped(delivery.raw)).hexdigest().encode() + b"\n")

    sink.deliveries = Ledger()
    signal.pause()


class Run:
    def __init__(self, folder, seed):
        self.random, self.port, self.ledger = random.Random(seed), free_port(), folder / "ledger"
        self.kills, self.retries, self.permanent = Counter(), [], []
        self.site = Site(folder, relay=f"127.0.0.1:{self.port}", workers=2)
        for label in "spam", "ham":
            self.site.run(
                "train",
                f"--{label}",
                mail.write_folder(folder / label, (mail.message(label, -n) for n in range(1, 30))),
            )
        self.start_next_hop()
        self.daemon = self.site.serve()

    def start_next_hop(self):
        self.hop = multiprocessing.get_context("spawn").Process(
            target=next_hop, args=(self.port, self.ledger), daemon=True
        )
        self.hop.start()
        eventually(lambda: listens(self.port))

    def kill(self, victim):
        if victim == "next hop":
            self.hop.kill(), self.hop.join()
            self.start_next_hop()
        elif victim == "worker":
            os.kill(self.random.choice(self.daemon.workers), signal.SIGKILL)
        else:
            servers = [
                p for p in processes_in(self.site.folder) if b"keeper" not in (p / "cmdline").read_bytes()
            ]
            os.kill(int(servers[0].name), signal.SIGKILL)
        self.kills[victim] += 1

    def havoc(self, done):
        while True:
            for victim in self.random.sample(["worker", "Redis", "next hop"], 3):
                if done.wait(self.random.uniform(0.05, 0.6)):
                    return
                with suppress(IndexError, OSError):  # It is not back yet from the last time.
                    self.kill(victim)

    def until_accepted(self, send, *args):
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while time.monotonic() < deadline:
            try:
                reply = send(*args)
            except OSError:
                reply = ""
            if reply.startswith("250"):
                return
            (self.permanent if reply.startswith("5") else self.retries).append(reply)
            time.sleep(0.05)
        raise TimeoutError(f"never accepted; the last reply was {reply!r}")

    def close(self):
        self.site.close()
        self.hop.kill()


def fault_run(folder, messages, reports, seed):
    letters = [mail.message(("ham", "spam")[n % 2], n) + b".dot\r\n" * (n % 3) for n in range(messages)]
    lessons = [
        (mail.message(label := ("ham", "spam")[n % 2], messages + n), label, f"u{n % 50}@example.org")
        for n in range(reports)
    ]
    with closing(Run(folder, seed)) as run, ThreadPoolExecutor(CLIENTS) as clients:
        jobs = [(run.daemon.send, raw) for raw in letters]
        jobs += [(run.daemon.report, mail.attached(raw), label, user) for raw, label, user in lessons]
        run.random.shuffle(jobs)
        done = threading.Event()
        havoc = threading.Thread(target=run.havoc, args=(done,))
        havoc.start()
        try:
            list(clients.map(lambda job: run.until_accepted(*job), jobs))
        finally:
            done.set()
            havoc.join()

        arrived = Counter(run.ledger.read_text().split())
        sent = {sha256(raw).hexdigest() for raw in letters}
        stored = Counter(
            (x["message"], x["label"], x["reporter"]) for x in run.site.json("lessons", "--source", "user")
        )
        reported = Counter((identity(raw), label, user) for raw, label, user in lessons)
        run.site.run("verify")
        probe = run.site.score(letters[0])
        eventually(lambda: {run.daemon.score(letters[0]) for _ in range(10)} == {probe})
        faults = {
            "messages lost": len(sent - arrived.keys()),
            "messages changed": len(arrived.keys() - sent),
            "reports lost": (reported - stored).total(),
            "reports counted twice": (stored - reported).total(),
            "5xx replies": len(run.permanent),
        }
        facts = {
            "kills": dict(run.kills),
            "retries": len(run.retries),
            "duplicates": arrived.total() - len(arrived),
        }
        return faults, facts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name, default in ("--messages", 20_000), ("--reports", 2000), ("--seed", 1):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        faults, facts = fault_run(Path(folder), options.messages, options.reports, options.seed)
    for name, value in (faults | facts).items():
        print(f"{name}: {value}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
