"""Run filterd and Rspamd in turn on the same mail, training and concurrency, and print the ratios.

    tests/debian13 python -m benchmarks.speed CORPORA [--only SECTION ...]

CORPORA holds the folders spamassassin, modern-spam, enron1 to enron3 and zh-sms, each with an `index`.
It must lie in the checkout, or under /srv of the Debian 13 root.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.rig import mail, usage
from benchmarks.rig.pair import CONNECTIONS, REPORTERS, figure, pair, row
from benchmarks.rig.rspamd import WORKERS
from tests.support.processes import Site

SECTIONS = ["spamassassin", "modern-spam", "attachments", "personal", "chinese", "large"]
SOME_DOORS = "SMTP proxy, conn", "HTTP check, a"


def scanning(both, messages, others):
    both.first_sight(messages, others)
    both.latency(messages, both.compare(messages))
    both.many_recipients(messages)
    both.footprint()


def large_model(options, taught, unseen):
    """All the real mail that there is, beside the usual 3,000."""
    names = "modern-spam", "enron1", "enron2", "enron3", "zh-sms"
    more = [one for name in names for one in mail.read(options.corpora, name)]
    mixed = unseen[:1000] + [raw for _, raw in more[:1000] + more[-1000:]]
    random.Random(0).shuffle(mixed)
    lessons = [*mail.read(options.corpora, "spamassassin"), *more]
    random.Random(0).shuffle(lessons)
    with pair("a small model", taught, options) as small, pair("a large model", lessons, options) as both:
        figure("lessons", sum(both.site.status()["lessons"].values()), "")
        both.compare(unseen, SOME_DOORS)
        both.footprint()
        times = [[one.check_seconds(unseen[0]) for one in (small, both)] for _ in range(15)]
        for name, each in zip(("small", "large"), zip(*times, strict=True), strict=True):
            figure(f"`filterd check`, {name} model", statistics.median(each), "s", 3)
        both.further_worker(mixed)

        both.site.run("backup", backup := both.folder / "backup")
        both.longest_delay("nothing but `status`", unseen, "status")
        both.longest_delay("undoing all", unseen, "undo", "--until", time.strftime("%FT%T"), "--yes")
        both.longest_delay("importing all", unseen, "train", "--index", both.folder / "taught" / "index")
        both.longest_delay("restoring all", unseen, "restore", "--replace", backup)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--seconds", type=float, default=3, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as compiled:
        # An installed filterd has its modules compiled, and this checkout may be read-only.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = compiled
        site, some = Site(Path(compiled, "site")), mail.read(options.corpora, "spamassassin")[: mail.TAUGHT]
        site.run("train", "--index", mail.write_index(site.folder / "mail", some))
        measure(options)


def measure(options):
    print(subprocess.check_output(["rspamd", "--version"], text=True).partition("\n")[0])
    print(f"{usage.machine()}; {WORKERS} workers each; {CONNECTIONS} connections")
    everything = mail.read(options.corpora, "spamassassin")
    taught, rest = everything[: mail.TAUGHT], everything[mail.TAUGHT :]
    unseen, seen = [raw for _, raw in rest], [raw for _, raw in taught]

    if {*SECTIONS[:4]} & {*options.only}:
        with pair("spamassassin", taught, options) as both:
            if "spamassassin" in options.only:
                ours, theirs = both.site.status()["redis_bytes"], both.redis.client.info()["used_memory"]
                row("Redis after training", ours / 2**20, theirs / 2**20, "MB", lower_is_better=True)
                scanning(both, unseen, seen)
            if "modern-spam" in options.only:
                print("modern-spam, on the same model")
                scanning(both, [raw for _, raw in mail.read(options.corpora, "modern-spam")], seen)
            if "attachments" in options.only:
                print("10 MB attachments")
                both.compare([mail.with_attachment(unseen[n], 10 << 20, n) for n in range(8)], SOME_DOORS)
            if "personal" in options.only:
                print("2,000 reports, then mail to the 20 users who sent half of them")
                both.feedback(rest[:2000])
                both.compare(unseen[2000:], SOME_DOORS, users=REPORTERS)
                both.spread(unseen[2000:2200])
    if "modern-spam" in options.only:
        modern = mail.read(options.corpora, "modern-spam")
        with pair(
            "learning modern-spam", modern[:700] + [p for p in taught if p[0] == "ham"][:700], options
        ) as both:
            both.feedback(modern[700:])
    if "chinese" in options.only:
        chinese = mail.read(options.corpora, "zh-sms")
        with pair("zh-sms", chinese[: mail.TAUGHT], options) as both:
            both.compare([raw for _, raw in chinese[mail.TAUGHT :]], SOME_DOORS)
            both.footprint()
    if "large" in options.only:
        large_model(options, taught, unseen)


if __name__ == "__main__":
    main()
