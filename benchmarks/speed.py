"""Run filterd and Rspamd in turn on the same mail, training and concurrency, and print the ratios.

    tests/debian13 python -m benchmarks.speed CORPORA [--only SECTION ...]

CORPORA holds the folders spamassassin, modern-spam and zh-sms, each with an `index`. It must lie
in the checkout, or under /srv of the Debian 13 root.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.rig import load, mail, usage
from benchmarks.rig.rspamd import WORKERS, Rspamd
from benchmarks.rig.sink import sink
from tests.support.mail import attached
from tests.support.processes import TOKEN, Redis, Site, environment, eventually, processes_in

CONNECTIONS = 16
DURABLE = "appendonly yes", "appendfsync always"
REPORTERS = [f"reporter{number}@example.org" for number in range(20)]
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

    def cpu_seconds(self, port):
        """Of the filter that listens there, and its Redis."""
        if port in (self.rspamd.scan, self.rspamd.milter):
            return usage.cpu_seconds(*self.rspamd.pids, self.redis.process.pid)
        redis = (int(process.name) for process in processes_in(self.site.folder))
        with suppress(FileNotFoundError, ProcessLookupError):  # Redis forks for a moment to rewrite its log.
            return usage.cpu_seconds(*{self.daemon.process.pid, *self.daemon.workers, *redis})
        return self.cpu_seconds(port)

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
        rates, costs, shares = {name: [] for name in runs}, {name: [] for name in runs}, {}
        for _ in range(self.options.rounds):
            for name, (port, protocol, reuse) in runs.items():
                before, used = usage.cpu_seconds(self.sink_pid), self.cpu_seconds(port)
                outcome = self.send(port, protocol, messages, reuse, **how)
                rates[name].append(outcome.rate)
                costs[name].append(1e6 * (self.cpu_seconds(port) - used) / len(outcome.latencies))
                whole = outcome.seconds * len(os.sched_getaffinity(0))
                in_sink = usage.cpu_seconds(self.sink_pid) - before
                shares[name] = f"CPU: load {outcome.cpu / whole:.0%}, sink {in_sink / whole:.0%}"
        rates = {name: statistics.median(each) for name, each in rates.items()}
        costs = {name: statistics.median(each) for name, each in costs.items()}
        for name, rate in rates.items():
            if name not in ("scan", "their milter"):
                peer = "their milter" if name.startswith("milter") else "scan"
                row(name, rate, rates[peer], note=shares[name])
                row("  CPU for each message", costs[name], costs[peer], "µs", lower_is_better=True)
        return rates

    def latency(self, messages, rates):
        """Rspamd at half of its full load. filterd at half of its own, and at Rspamd's."""

        def added(rate):
            ports = self.daemon.ports["smtp"], self.sink_port
            through, direct = (self.send(port, load.smtp(), messages, True, rate=rate).p99 for port in ports)
            return through - direct

        their_half, our_half = rates["scan"] / 2, rates["SMTP proxy, connections reused"] / 2
        rounds = [
            (
                added(our_half),
                added(their_half),
                self.send(self.rspamd.scan, SCAN, messages, rate=their_half).p99,
            )
            for _ in range(self.options.rounds)
        ]
        own, same, theirs = (1000 * statistics.median(each) for each in zip(*rounds, strict=True))
        row("99th percentile, each at its own half load", own, theirs, "ms", lower_is_better=True)
        row("99th percentile, both at Rspamd's half load", same, theirs, "ms", lower_is_better=True)

    def feedback(self, pairs):
        """One at a time: half from the administrator, as Rspamd's are, and half from twenty users."""
        half, one_by_one = len(pairs) // 2, {"connections": 1, "reuse": False}
        steps = [load.http(f"/v1/learn/{label}").steps(raw) for label, raw in pairs[:half]]
        ours = load.run(self.daemon.ports["http"], CHECK, steps, count=len(steps), **one_by_one)
        row("feedback by HTTP, from the administrator", ours.rate, self.teach_rspamd(pairs[:half], 1).rate)
        protocol = load.smtp()
        steps = [
            protocol.steps(attached(raw), f"{label}@example.org", REPORTERS[number % len(REPORTERS)])
            for number, (label, raw) in enumerate(pairs[half:])
        ]
        ours = load.run(self.daemon.ports["feedback"], protocol, steps, count=len(steps), **one_by_one)
        row("feedback by SMTP, from users", ours.rate, self.teach_rspamd(pairs[half:], 1).rate)

    def spread(self, messages):
        """From a report's 250 until every worker scores by it. Ten connections all but surely reach both."""
        with ExitStack() as stack:
            doors = [HTTPConnection("127.0.0.1", self.daemon.ports["http"]) for _ in range(10)]
            times = []

            def score(door, raw):
                door.request(
                    "POST", f"/v1/check?user={REPORTERS[0]}", raw, {"Authorization": f"Bearer {TOKEN}"}
                )
                return json.load(door.getresponse())["score"]

            for door in doors:
                stack.callback(door.close)
            for raw in [raw for raw in messages if score(doors[0], raw) < 0][:50]:
                self.daemon.report(attached(raw), "spam", REPORTERS[0])
                started = time.perf_counter()
                for door in doors:
                    while score(door, raw) < 0 and time.perf_counter() - started < 1:
                        pass
                times.append(time.perf_counter() - started)
        print(f"  {'a report reaches every worker, at most':44}{1000 * max(times):9.0f}{'':9} ms")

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
    print(subprocess.check_output(["rspamd", "--version"], text=True).partition("\n")[0])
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
                both.compare([mail.with_attachment(unseen[n], 10 << 20, n) for n in range(8)], some_doors)
            if "personal" in options.only:
                print("2,000 reports, then mail to the 20 users who sent half of them")
                both.feedback(rest[:2000])
                both.compare(unseen[2000:], some_doors, users=REPORTERS)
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
            both.compare([raw for _, raw in chinese[mail.TAUGHT :]], some_doors)
            both.footprint(chinese[-1][1])
    if "large" in options.only:
        more = [one for seed in range(9) for one in mail.in_other_words(taught, seed)]
        with pair("a model ten times the size", taught + more, options) as both:
            both.compare(unseen, some_doors)
            both.footprint(unseen[0])


if __name__ == "__main__":
    main()
