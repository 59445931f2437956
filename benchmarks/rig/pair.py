"""filterd and Rspamd side by side, and the measurements that are made of them."""

import json
import resource
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig import load, mail, usage
from benchmarks.rig.rspamd import WORKERS, Rspamd
from benchmarks.rig.sink import sink
from filterd.store.embedded.server import Embedded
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


class Cost(NamedTuple):
    rate: float  # messages a second
    micros: float  # of CPU for each

    @classmethod
    def median(cls, costs):
        return cls(*map(statistics.median, zip(*costs, strict=True)))


def rows(name, ours, theirs, note=""):
    row(name, ours.rate, theirs.rate, note=note)
    row("  CPU for each message", ours.micros, theirs.micros, "µs", lower_is_better=True)


def figure(name, value, unit, digits=0):
    print(f"  {name:44}{value:9,.{digits}f}{'':9} {unit}", flush=True)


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

        # Each filter's Redis is running before it is taught.
        self.daemon = None
        stack.enter_context(closing(Embedded(self.site.folder / "state"))).start()
        rows(
            f"training on {len(taught):,} messages",
            self.train(taught),
            self.teach_rspamd(taught, CONNECTIONS),
        )
        eventually(lambda: not self.redis.client.info()["aof_rewrite_in_progress"], 300)
        self.daemon = self.site.serve()

    def cpu_seconds(self, port=None):
        """Of the filter that listens there, and its Redis."""
        if port in (self.rspamd.scan, self.rspamd.milter, self.rspamd.learn):
            return usage.cpu_seconds(*self.rspamd.pids, self.redis.process.pid)
        daemon = [self.daemon.process.pid, *self.daemon.processes] if self.daemon else []
        while True:
            # Redis forks for a moment to rewrite its log. Neither filter is charged for that process.
            with suppress(OSError):
                store = [
                    one for one in processes_in(self.site.folder) if b"redis-aof-rewrite" not in _name(one)
                ]
                return usage.cpu_seconds(*daemon, *(int(one.name) for one in store))

    def train(self, taught):
        """The whole command, from its start to its end."""
        index = mail.write_index(self.folder / "taught", taught)

        def used():
            return self.cpu_seconds() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

        before, started = used(), time.perf_counter()
        self.site.run("train", "--index", index)
        return Cost(len(taught) / (time.perf_counter() - started), 1e6 * (used() - before) / len(taught))

    def cost(self, port, send, settle=0.15):
        """What is put off until after the reply, such as the history, is waited for and counted."""
        before = self.cpu_seconds(port)
        outcome = send()
        time.sleep(settle)
        return Cost(outcome.rate, 1e6 * (self.cpu_seconds(port) - before) / len(outcome.latencies))

    def teach(self, port, protocol, steps, connections=1):
        how = {"connections": connections, "reuse": False, "count": len(steps)}
        return self.cost(port, lambda: load.run(port, protocol, steps, **how), settle=3)

    def teach_rspamd(self, pairs, connections):
        # It answers 404 to what it will not learn, such as a duplicate. That counts as work done.
        steps = [load.http(f"/learn{label}", "[24]0").steps(raw) for label, raw in pairs]
        return self.teach(self.rspamd.learn, SCAN, steps, connections)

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
        costs = {name: [] for name in runs}
        for _ in range(self.options.rounds):
            for name, run in runs.items():
                costs[name].append(self.send_cost(*run, messages, **how))
        costs = {name: Cost.median(each) for name, each in costs.items()}
        for name, cost in costs.items():
            if name not in ("scan", "their milter"):
                rows(name, cost, costs["their milter" if name.startswith("milter") else "scan"])
        return {name: cost.rate for name, cost in costs.items()}

    def send_cost(self, port, protocol, reuse, messages, **how):
        return self.cost(port, lambda: self.send(port, protocol, messages, reuse, **how))

    def first_sight(self, messages, others):
        """Each message once, after other mail. In `compare` they come round again, and find the caches warm."""
        runs = (self.daemon.ports["smtp"], load.smtp(), True), (self.rspamd.scan, SCAN, False)
        for run in runs:
            self.send_cost(*run, others, seconds=None, count=len(others))
        costs = [self.send_cost(*run, messages, seconds=None, count=len(messages)) for run in runs]
        rows("SMTP proxy, reused, each message new", *costs)

    def many_recipients(self, messages):
        fifty = " ".join(f"user{number}@example.org" for number in range(50))
        ports = self.daemon.ports
        for name, run in (
            ("proxy", (ports["smtp"], load.smtp(), True)),
            ("milter", (ports["milter"], load.milter(), False)),
        ):
            rounds = [
                [self.send_cost(*run, messages, users=[to]) for to in (load.USER, fifty)]
                for _ in range(self.options.rounds)
            ]
            one, many = (Cost.median(each).micros for each in zip(*rounds, strict=True))
            figure(f"{name}, 50 recipients: {many:,.0f} µs against {one:,.0f}", many / one, "x", 1)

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
        half, ports, protocol = len(pairs) // 2, self.daemon.ports, load.smtp()
        steps = [load.http(f"/v1/learn/{label}").steps(raw) for label, raw in pairs[:half]]
        ours = self.teach(ports["http"], CHECK, steps)
        rows("feedback by HTTP, from the administrator", ours, self.teach_rspamd(pairs[:half], 1))
        steps = [
            protocol.steps(attached(raw), f"{label}@example.org", REPORTERS[number % len(REPORTERS)])
            for number, (label, raw) in enumerate(pairs[half:])
        ]
        ours = self.teach(ports["feedback"], protocol, steps)
        rows("feedback by SMTP, from users", ours, self.teach_rspamd(pairs[half:], 1))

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
        figure("a report reaches every worker, at most", 1000 * max(times), "ms")

    def megabytes(self):
        keeper = [p.name for p in processes_in(self.site.folder) if b"keeper" in _name(p)]
        return usage.megabytes(self.daemon.process.pid, *self.daemon.processes, *keeper)

    def footprint(self):
        theirs = usage.megabytes(*self.rspamd.pids)
        row("memory without Redis (PSS)", self.megabytes(), theirs, "MB", lower_is_better=True)

    def further_worker(self, messages):
        """Each daemon starts afresh, and gets all of this mail once for each worker."""
        sizes = []
        for workers in WORKERS + 2, WORKERS:
            self.daemon.stop()
            self.site.configure(workers=workers)
            self.daemon = self.site.serve()
            how = {"seconds": None, "count": workers * len(messages)}
            self.send(self.daemon.ports["smtp"], load.smtp(), messages, True, **how)
            sizes.append(self.megabytes())
        figure("each further worker", (sizes[0] - sizes[1]) / 2, "MB")

    def check_seconds(self, raw):
        started = time.perf_counter()
        command = self.site.command("check", "-")
        subprocess.run(command, input=raw, capture_output=True, env=environment(), check=True)
        return time.perf_counter() - started

    def longest_delay(self, name, messages, *command):
        """Of 200 messages a second through the proxy, while the command runs and for three seconds more."""
        ended = None

        def is_over():
            nonlocal ended
            ended = ended or (process.poll() is not None and time.perf_counter())
            return ended and time.perf_counter() - ended > 3

        port, protocol = self.daemon.ports["smtp"], load.smtp()
        steps, quiet = (
            [*map(protocol.steps, messages)],
            dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL),
        )
        with subprocess.Popen(self.site.command(*command), env=environment(), **quiet) as process:
            outcome = load.run(
                port, protocol, steps, connections=CONNECTIONS, reuse=True, rate=200, until=is_over
            )
        assert process.returncode == 0, command
        figure(f"longest delay: {name}", 1000 * max(outcome.latencies), "ms")


def _name(process):
    return (process / "cmdline").read_bytes()


@contextmanager
def pair(title, taught, options):
    print(f"{title:46}{'filterd':>9}{'Rspamd':>9}")
    with ExitStack() as stack:
        yield Pair(stack, taught, options)
