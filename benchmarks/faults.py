"""Send, report, hold and release mail while every process involved is killed at random, then count.

    python -m benchmarks.faults [--messages 20000] [--reports 2000] [--held 2000] [--seed 1]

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

from filterd.app import ADMINISTRATOR, App, HeldQuery
from filterd.config import load
from filterd.errors import FilterdError
from filterd.mail.identity import identity
from filterd.store import held
from tests.support import mail
from tests.support.processes import Site, eventually, free_port, listens, processes_in
from tests.support.smtp import Sink

CLIENTS = 8
GIVE_UP_SECONDS = 120
RELEASERS = 2
VICTIMS = ["worker", "Redis", "next hop", "releaser"]
ALICE = "alice@example.org"
HOLDING = {
    "thresholds": {"held.example": {"hold_at": 5}},
    "rules": [{"name": "hold", "recipient": "held.example", "action": "deny"}],
}

# A fork server has the imports done, so that what was killed is back at once.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["filterd.app", "tests.support.processes"])


def next_hop(port, ledger):
    """Notes each message in a file before its 250, so that being killed loses nothing that it accepted."""
    file = os.open(ledger, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    class Ledger:
        def append(self, delivery):
            raw, way = delivery.raw, "relayed"
            if raw.startswith(b"X-Filterd-Pass:"):
                raw, way = raw.partition(b"\r\n")[2], "junked" if b"\nX-Spam-Flag:" in raw else "released"
            digest = sha256(mail.unstamped(raw)).hexdigest()
            os.write(file, "".join(f"{digest} {to} {way}\n" for to in delivery.recipients).encode())

    class RecordingSink(Sink):
        def serve_forever(self, *args):
            self.deliveries = Ledger()  # Before the first connection, or a message could go unnoted.
            super().serve_forever(*args)

    RecordingSink(port)
    signal.pause()


def releaser(config_file, log):
    """Releases whatever is held. Several of these go for the same few messages."""
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    config = load(config_file, {})
    while True:
        with suppress(FilterdError), App.open(config) as app:
            while True:
                with suppress(FilterdError):
                    if found := app.held.search(ADMINISTRATOR, HeldQuery(), size=20).items:
                        app.held.release(ADMINISTRATOR, random.choice(found).id)
                        continue
                time.sleep(0.05)


class Run:
    def __init__(self, folder, seed):
        self.random, self.port, self.ledger = random.Random(seed), free_port(), folder / "ledger"
        self.kills, self.accepted, self.retries, self.permanent = Counter(), [], [], []
        self.site = Site(folder, relay=f"127.0.0.1:{self.port}", workers=2, **HOLDING)
        for label in "spam", "ham":
            self.site.run(
                "train",
                f"--{label}",
                mail.write_folder(folder / label, (mail.message(label, -n) for n in range(1, 30))),
            )
        self.start_next_hop()
        self.daemon = self.site.serve()
        self.releasers = [self.start_releaser() for _ in range(RELEASERS)]

    def start_releaser(self):
        args = self.site.config, self.site.folder / "releasers.log"
        (process := processes.Process(target=releaser, args=args, daemon=True)).start()
        return process

    def start_next_hop(self):
        self.hop = processes.Process(target=next_hop, args=(self.port, self.ledger), daemon=True)
        self.hop.start()
        eventually(lambda: listens(self.port))

    def kill(self, victim):
        if victim == "next hop":
            self.hop.kill(), self.hop.join()
            self.start_next_hop()
        elif victim == "releaser":
            oldest = self.releasers.pop(0)
            oldest.kill(), oldest.join()
            self.releasers.append(self.start_releaser())
        elif victim == "worker":
            os.kill(self.random.choice(self.daemon.processes), signal.SIGKILL)
        else:
            servers = [
                p for p in processes_in(self.site.folder) if b"keeper" not in (p / "cmdline").read_bytes()
            ]
            os.kill(int(servers[0].name), signal.SIGKILL)
        self.kills[victim] += 1

    def havoc(self, done):
        while True:
            for victim in self.random.sample(VICTIMS, len(VICTIMS)):
                # By progress, not by the clock, or a busy machine would never get back on its feet.
                due = len(self.accepted) + self.random.randint(20, 180)
                while len(self.accepted) < due:
                    if done.wait(0.01):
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
                self.accepted.append(reply)
                return
            (self.permanent if reply.startswith("5") else self.retries).append(reply)
            time.sleep(0.05)
        raise TimeoutError(f"never accepted; the last reply was {reply!r}")

    def finish_releasing(self):
        """Until nothing is held, and the daemon has learned what killed releasers left to it."""
        with App.open(load(self.site.config, {})) as app:
            db = app._parts.db

            def is_done():
                with db.client() as client:  # Rather than wait half a minute for their turn.
                    for held_id in client.zrange(key := held.Keys.of(db).reports, 0, -1):
                        client.zadd(key, {held_id: 0}, xx=True)
                return held.size(db) == (0, 0, 0)

            eventually(is_done, 5 * GIVE_UP_SECONDS)

    def close(self):
        for process in self.releasers:
            process.kill()
        self.site.close()
        self.hop.kill()


def fault_run(folder, messages, reports, to_hold, seed):
    letters = [mail.message(("ham", "spam")[n % 2], n) + b".dot\r\n" * (n % 3) for n in range(messages)]
    lessons = [
        (mail.message(label := ("ham", "spam")[n % 2], messages + n), label, f"u{n % 50}@example.org")
        for n in range(reports)
    ]
    # Every other one also has a recipient who gets it at once.
    unwanted = [
        (mail.message("held", n), [f"h{n % 50}@held.example", ALICE][: 1 + n % 2]) for n in range(to_hold)
    ]
    envelopes = [(raw, [ALICE]) for raw in letters] + unwanted
    with closing(Run(folder, seed)) as run, ThreadPoolExecutor(CLIENTS) as clients:
        jobs = [(run.daemon.send, raw, to) for raw, to in envelopes]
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

        run.finish_releasing()
        ledger = Counter(tuple(line.split()) for line in run.ledger.read_text().splitlines())
        arrived = Counter(entry[:2] for entry in ledger.elements())
        sent = {(sha256(raw).hexdigest(), one) for raw, to in envelopes for one in to}
        released = [
            (raw, to[0]) for raw, to in unwanted if ledger[sha256(raw).hexdigest(), to[0], "released"]
        ]
        stored = Counter(
            (x["message"], x["label"], x["reporter"]) for x in run.site.json("lessons", "--source", "user")
        )
        reported = Counter((identity(raw), label, user) for raw, label, user in lessons)
        reported.update((identity(raw), "ham", user) for raw, user in released)
        run.site.run("verify")
        probe = run.site.score(letters[0])
        eventually(lambda: {run.daemon.score(letters[0]) for _ in range(10)} == {probe})
        faults = {
            "messages lost": len(sent - arrived.keys()),
            "messages changed or misdirected": len(arrived.keys() - sent),
            "released as spam": sum(way == "junked" for _, _, way in ledger),
            "reports lost": (reported - stored).total(),
            "reports counted twice": (stored - reported).total(),
            "5xx replies": len(run.permanent),
        }
        facts = {
            "kills": dict(run.kills),
            "retries": len(run.retries),
            "duplicates": arrived.total() - len(arrived),
            "held and released": len(released),
            "tagged, as they could not be held": to_hold - len(released),
            "duplicates among those to hold": sum(n - 1 for (_, to), n in arrived.items() if to != ALICE),
        }
        return faults, facts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name, default in ("--messages", 20_000), ("--reports", 2000), ("--held", 2000), ("--seed", 1):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        faults, facts = fault_run(Path(folder), options.messages, options.reports, options.held, options.seed)
    for name, value in (faults | facts).items():
        print(f"{name}: {value}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
