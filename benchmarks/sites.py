"""Reproduce the figures in docs/site-figures.md: what filterd achieves when nobody labels the mail.

    python -m benchmarks.sites CORPORA [--only SECTION ...] [--seeds N]

CORPORA holds the folders spamassassin, enron1, enron2 and enron3, each with an `index`.
"""

import argparse
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean, mean

from benchmarks.rig import mail, usage
from benchmarks.rig.habits import BUSY, CARELESS, USUAL, Life
from filterd.app import ADMINISTRATOR, App, LessonQuery
from filterd.config import load
from filterd.evaluation.roc import Roc
from tests.support import mail as made_up
from tests.support.maildirs import Maildirs
from tests.support.processes import FILTERD, Redis, environment

ENGLISH = "spamassassin", "enron1", "enron2", "enron3"
UNCOUNTED = 1000  # With no first training: the first ten days.
TRIES = 150  # Of each kind of report, on each corpus.
MAILBOXES, EACH = 2000, 500
LIVES = {
    "Reports alone": {"syncs": False},
    "sync": {},
    "sync, no first training": {"taught": 0},
    "sync, twice the mistakes": {"habits": CARELESS},
    "sync, busy users": {"habits": BUSY},
    "sync, one user": {"users": 1},
}


@contextmanager
def new_site(first=()):
    with tempfile.TemporaryDirectory() as folder:
        redis, boxes = Redis(Path(folder, "redis")), Maildirs(Path(folder, "mail"))
        try:
            with App.open(load(os.devnull, {}, redis=redis.url, maildirs=boxes.pattern)) as app:
                app.load_model()
                app.imports.start(ADMINISTRATOR).learn(app.imports.read(first))
                yield app, boxes
        finally:
            redis.kill()


def one_life(pairs, seed, taught=300, users=20, habits=USUAL, syncs=True):
    with new_site(pairs[:taught]) as (app, boxes):
        results = Life(app, boxes, habits, users, syncs, seed).live(pairs[taught:])
    results = results if taught else results[UNCOUNTED:]
    ham, spam = ([score for label, score in results if label == side] for side in ("ham", "spam"))
    tagged = (100 * mean(score >= app.config.tag_at for score in side) for side in (spam, ham))
    return *tagged, Roc(ham, spam).area().percent


def life(args):
    print("| Taught by | Spam tagged | Ham tagged | (1-ROCA)% |")
    for title, options in LIVES.items():
        runs = [
            one_life(mail.read(args.corpora, name), f"{name} {seed}", **options)
            for name in ENGLISH
            for seed in range(args.seeds)
        ]
        spam, ham, areas = zip(*runs, strict=True)
        print(f"| {title} | {mean(spam):.1f}% | {mean(ham):.2f}% | {geometric_mean(areas):.3f} |", flush=True)


def copy_for(user, raw):
    """It has another route, recipient and Message-ID."""
    head, gap, body = re.split(rb"(\r?\n\r?\n|\Z)", raw, maxsplit=1)
    head = re.sub(rb"(?im)^(to|message-id):.*\n?(?:[ \t].*\n?)*", b"", head).rstrip()
    name = user.encode()
    ours = b"Received: from relay.example.net by mx.example.org for <%s>\r\nTo: %s\r\nMessage-ID: <1.%s>\r\n"
    return ours % (name, name, name) + head + gap + body


def agreement(args):
    print("| Lessons | Reports | Of | Copies whose verdict turns for another user |")
    for taught in 300, 3000:
        turned, tried = Counter(), Counter()
        for name in ENGLISH:
            pairs = mail.read(args.corpora, name)
            with new_site(pairs[:taught]) as (app, _):
                for case, outcome in _reports(app, random.Random(0).sample(pairs[taught:], 2000)):
                    turned[case] += outcome
                    tried[case] += 1
        for case in sorted(tried):
            print(
                f"| {taught} | {case} | {100 * turned[case] / tried[case]:.1f}% of {tried[case]} |",
                flush=True,
            )


def _reports(app, pairs):
    def score(raw):
        return app.filtering.check(
            ADMINISTRATOR, copy_for("other@example.org", raw), "other@example.org"
        ).score

    scored, tag_at = [(label, raw, score(raw)) for label, raw in pairs], app.config.tag_at
    for case, users, label, chosen in (
        ("One | spam that scored 7 or more", 1, "ham", [r for x, r, s in scored if x == "spam" and s >= 7]),
        ("One | ham that scored 0 or less", 1, "spam", [r for x, r, s in scored if x == "ham" and s <= 0]),
        ("Three | missed spam", 3, "spam", [r for x, r, s in scored if x == "spam" and s < tag_at]),
    ):
        for raw in chosen[:TRIES]:
            for user in (f"user{number}@example.org" for number in range(users)):
                app.teaching.learn(ADMINISTRATOR, copy_for(user, raw), label, user)
            yield case, (score(raw) >= tag_at) == (label == "spam")
            app.lessons.undo(ADMINISTRATOR, app.lessons.plan_undo(ADMINISTRATOR, LessonQuery(source="user")))


def large(args):
    first = [(label, made_up.message(label, number)) for number in range(100) for label in ("ham", "spam")]
    with new_site(first) as (app, boxes):
        chance = random.Random(0)
        for user in range(MAILBOXES):
            for number in range(EACH):
                folder = chance.choices(["", ".Archive", ".Junk", ".Sent"], [60, 20, 10, 10])[0]
                raw = made_up.message("spam" if folder == ".Junk" else "ham", user * EACH + number, words=10)
                flags = chance.choices(["S", "RS", None], [70, 5, 25])[0]
                boxes.put(f"user{user}@example.org", raw, folder, flags, days=chance.uniform(2, 365))
        print(f"{MAILBOXES:,} Maildirs with {MAILBOXES * EACH:,} messages, on {usage.machine()}")
        flags = "--config", os.devnull, "--redis", app.config.redis, "--maildirs", boxes.pattern
        for title in "The first pass", "A pass with nothing new":
            started = time.monotonic()
            process = subprocess.Popen([*FILTERD, "sync", *flags], env=environment())
            _, status, used = os.wait4(process.pid, 0)
            seconds = f"{time.monotonic() - started:.0f} s, {used.ru_utime + used.ru_stime:.0f} s of CPU"
            print(f"{title}: {seconds}, {used.ru_maxrss / 1024:.0f} MB, exit status {status}", flush=True)
        print(f"The ledgers take {app.overview.status(ADMINISTRATOR).ledger_bytes / 2**20:.0f} MB in Redis")


def main():
    sections = {section.__name__: section for section in (life, agreement, large)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--seeds", type=int, default=1, help="lives of each kind on each corpus")
    args = parser.parse_args()
    for name in args.only:
        sections[name](args)


if __name__ == "__main__":
    main()
