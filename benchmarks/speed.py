"""Run filterd and Rspamd in turn on the same mail, training and concurrency, and print the ratios.

    sudo .venv/bin/python -m benchmarks.speed CORPORA [--only SECTION ...]

CORPORA holds the folders spamassassin, modern-spam and zh-sms, each with an `index`.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from benchmarks.rig import load, mail, usage
from benchmarks.rig.rspamd import WORKERS, Rspamd
from benchmarks.rig.sink import sink
from tests.support.mail import attached
from tests.support.processes import Redis, Site, environment, eventually, processes_in

CONNECTIONS = 16
DURABLE = "appendonly yes", "appendfsync always"
SCAN = load.http("/checkv2")
CHECK = load.http("/v1/check?user={user}")


def row(name, ours, theirs, unit="/s", note="", lower_is_better=False):
    ratio = theirs / ours if lower_is_better else ours / theirs
    digits = 0 if min(ours, theirs) >= 50 else 2
    print(f"  {name:44}{ours:9,.{digits}f}{theirs:9,.{digits}f} {unit:3}{ratio:7.1f}x  {note}", flush=True)


class Pair:
    """Both filters, taught the same mail. filterd has its defaults: the embedded store, logging, history."""

    def __init__(self, stack, taught, options):
        self.options, self.folder = options, Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.sink_port, self.sink_pid = stack.enter_context(sink())
        self.redis = Redis(self.folder / "redis", *DURABLE)
        stack.callback(self.redis.kill)
        self.rspamd = stack.enter_context(closing(Rspamd(self.redis)))
        listeners = dict.fromkeys(("spamd_listen", "milter_listen"), "127.0.0.1:0")
        self.site = Site(
            self.folder / "filterd", relay=f"127.0.0.1:{self.sink_port}", workers=WORKERS, **listeners
        )
        stack.callback(self.site.close)

        index = mail.write_index(self.folder / "taught", taught)
        started = time.perf_counter()
        self.site.run("train", "--index", index)
        self.training = (
            len(taught) / (time.perf_counter() - started),
            self.teach_rspamd(taught, CONNECTIONS).rate,
        )
        eventually(lambda: not self.redis.client.info()["aof_rewrite_in_progress"], 300)
        self.daemon = self.site.serve()

    def teach_rspamd(self, pairs, connections):
        # It answers 404 to what it will not learn, such as a duplicate. That counts as work done.
        steps = [load.http(f"/learn{label}", "[24]0").steps(raw) for label, raw in pairs]
        return load.run(
            self.rspamd.learn, SCAN, steps, connections=connections, reuse=False, count=len(steps)
        )

    def send(self, port, protocol, messages, reuse=False, users=(load.USER,), **how):
        steps = [protocol.steps(raw, users[number % len(users)]) for number, raw in enumerate(messages)]
        how = {"connections": CONNECTIONS, "seconds": self.options.seconds} | how
        return load.run(port, protocol, steps, reuse=reuse, **how)

    def compare(self, messages, doors=None, **how):
        """The median of several rounds, with the two filters taking turns in each."""
        ports = self.daemon.ports
        runs = {
            "scan": (self.rspamd.scan, SCAN, False),
            "SMTP proxy, connections reused": (ports["smtp"], load.smtp(), True),
            "SMTP proxy, reused, no pipelining": (ports["smtp"], load.smtp(pipelined=False), True),
            "SMTP proxy, a connection per message": (ports["smtp"], load.smtp(), False),
            "HTTP check, connections reused": (ports["http"], CHECK, True),
            "HTTP check, a connection per message": (ports["http"], CHECK, False),
            "spamd CHECK": (ports["spamd"], load.spamd(), False),
            "their milter": (self.rspamd.milter, load.milter(), False),
            "milter, against Rspamd's milter": (ports["milter"], load.milter(), False),
        }
        runs = {name: run for name, run in runs.items() if not doors or name.startswith(("scan", *doors))}
        rates, shares = {name: [] for name in runs}, {}
        for _ in range(self.options.rounds):
            for name, (port, protocol, reuse) in runs.items():
                before = usage.cpu_seconds(self.sink_pid)
                outcome = self.send(port, protocol, messages, reuse, **how)
                rates[name].append(outcome.rate)
                whole = outcome.seconds * len(os.sched_getaffinity(0))
                in_sink = usage.cpu_seconds(self.sink_pid) - before
                shares[name] = f"CPU: load {outcome.cpu / whole:.0%}, sink {in_sink / whole:.0%}"
        rates = {name: statistics.median(each) for name, each in rates.items()}
        for name, rate in rates.items():
            if name not in ("scan", "their milter"):
                row(
                    name,
                    rate,
                    rates["their milter" if name.startswith("milter") else "scan"],
                    note=shares[name],
                )
        return rates

    def latency(self, messages, rates):
        """Each at half of its own full load."""
        proxy = {"reuse": True, "rate": rates["SMTP proxy, connections reused"] / 2}
        added, theirs = [], []
        for _ in range(self.options.rounds):
            through = self.send(self.daemon.ports["smtp"], load.smtp(), messages, **proxy).p99
            added.append(through - self.send(self.sink_port, load.smtp(), messages, **proxy).p99)
            theirs.append(self.send(self.rspamd.scan, SCAN, messages, rate=rates["scan"] / 2).p99)
        times = (1000 * statistics.median(each) for each in (added, theirs))
        row("99th percentile added at half load", *times, "ms", lower_is_better=True)

    def feedback(self, pairs):
        """One at a time, from twenty users."""
        protocol = load.smtp()
        steps = [
            protocol.steps(attached(raw), f"{label}@example.org", f"reporter{number % 20}@example.org")
            for number, (label, raw) in enumerate(pairs)
        ]
        ours = load.run(
            self.daemon.ports["feedback"], protocol, steps, connections=1, reuse=False, count=len(steps)
        )
        row("feedback by SMTP, one at a time", ours.rate, self.teach_rspamd(pairs, 1).rate)

    def footprint(self, raw):
        keeper = [p.name for p in processes_in(self.site.folder) if b"keeper" in (p / "cmdline").read_bytes()]
        ours = usage.megabytes(self.daemon.process.pid, *self.daemon.workers, *keeper)
        row(
            "memory without Redis (PSS)", ours, usage.megabytes(*self.rspamd.pids), "MB", lower_is_better=True
        )
        self.time_check(raw)

    def time_check(self, raw):
        times = []
        for _ in range(5):
            started = time.perf_counter()
            subprocess.run(
                self.site.command("check", "-"), input=raw, capture_output=True, env=environment(), check=True
            )
            times.append(time.perf_counter() - started)
        print(f"  {'`filterd check` on one message':44}{statistics.median(times):9.2f}{'':9} s")


@contextmanager
def pair(title, taught, options):
    print(f"{title:46}{'filterd':>9}{'Rspamd':>9}")
    with ExitStack() as stack:
        both = Pair(stack, taught, options)
        row(f"training on {len(taught):,} messages", *both.training)
        yield both


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora")
    sections = ["spamassassin", "modern-spam", "attachments", "personal", "chinese", "large"]
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--seconds", type=float, default=3, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"{usage.machine()}; {WORKERS} workers each; {CONNECTIONS} connections")
    everything = mail.read(options.corpora, "spamassassin")
    taught, rest = everything[: mail.TAUGHT], everything[mail.TAUGHT :]
    unseen, some_doors = [raw for _, raw in rest], ("SMTP proxy, conn", "HTTP check, a")

    if {*sections[:4]} & {*options.only}:
        with pair("spamassassin", taught, options) as both:
            if "spamassassin" in options.only:
                ours, theirs = both.site.status()["redis_bytes"], both.redis.client.info()["used_memory"]
                row("Redis after training", ours / 2**20, theirs / 2**20, "MB", lower_is_better=True)
                both.latency(unseen, both.compare(unseen))
                both.footprint(unseen[0])
            if "modern-spam" in options.only:
                print("modern-spam, on the same model")
                modern = mail.read(options.corpora, "modern-spam")
                messages = [raw for _, raw in modern]
                both.latency(messages, both.compare(messages))
                both.footprint(messages[0])
            if "attachments" in options.only:
                print("10 MB attachments")
                both.compare(
                    [mail.with_attachment(unseen[n], 10 << 20, n) for n in range(8)],
                    some_doors,
                    connections=4,
                )
            if "personal" in options.only:
                print("2,000 reports from 20 users, then mail to those users")
                both.feedback(rest[:2000])
                both.compare(unseen[2000:], some_doors, users=[f"reporter{n}@example.org" for n in range(20)])
    if "modern-spam" in options.only:
        modern = mail.read(options.corpora, "modern-spam")
        with pair(
            "learning modern-spam", modern[:700] + [p for p in taught if p[0] == "ham"][:700], options
        ) as both:
            both.feedback(modern[700:])
    if "chinese" in options.only:
        chinese = mail.read(options.corpora, "zh-sms")
        with pair("zh-sms", chinese[: mail.TAUGHT], options) as both:
            both.compare([raw for _, raw in chinese[mail.TAUGHT :]], some_doors)
            both.footprint(chinese[-1][1])
    if "large" in options.only:
        more = [one for seed in range(9) for one in mail.in_other_words(taught, seed)]
        with pair("a model ten times the size", taught + more, options) as both:
            both.compare(unseen, some_doors)
            both.footprint(unseen[0])


if __name__ == "__main__":
    main()
