"""Start and stop filterd and Redis."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress
from pathlib import Path

import redis
from prometheus_client.parser import text_string_to_metric_families

from tests.support.smtp import Client

TOKEN = "s3cret-token"
FILTERD = [sys.executable, "-m", "filterd"]
_ports = iter(range(1 << 30))


def environment(**more):
    """Neither the caller's settings nor the system's config file reach a test."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("FILTERD_")}
    return clean | {"FILTERD_CONFIG": os.devnull} | more


def free_port():
    """Below the range of outgoing connections, so that it stays free while its server is down."""
    while True:
        port = 11000 + (os.getpid() * 397 + next(_ports)) % 9000
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(process)
    return found


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


class Site:
    """A config file, and the commands and daemons that use it."""

    def __init__(self, folder, **settings):
        self.folder, self.settings, self.daemons = folder, {}, []
        folder.mkdir(parents=True, exist_ok=True)
        self.config = folder / "filterd.toml"
        self.configure(state_dir=folder / "state", **settings)

    def configure(self, **settings):
        self.settings = {key: value for key, value in (self.settings | settings).items() if value is not None}
        self.config.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in self.settings.items()))

    def command(self, name, *args):
        return [*FILTERD, name, "--config", str(self.config), *map(str, args)]

    def run(self, name, *args, status=0, stdin=b""):
        done = subprocess.run(self.command(name, *args), input=stdin, capture_output=True, env=environment())
        done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode()
        assert done.returncode == status and "Traceback" not in done.err, done.err
        return done

    def json(self, name, *args, stdin=b""):
        return [json.loads(line) for line in self.run(name, *args, "--json", stdin=stdin).out.splitlines()]

    def status(self):
        return self.json("status")[0]

    def score(self, raw, *args):
        return self.json("check", "-", *args, stdin=raw)[0]["score"]

    def serve(self, *args, wait=True, **env):
        self.daemons.append(daemon := Daemon(self, args, env))
        return daemon.wait() if wait else daemon

    def close(self):
        for daemon in self.daemons:
            daemon.stop()


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


class Daemon:
    def __init__(self, site, args, env):
        self._log = site.folder / f"daemon{len(site.daemons)}.log"
        defaults = dict.fromkeys(("listen", "feedback_listen", "http_listen"), "127.0.0.1:0")
        defaults |= {"workers": "1", "api_token": TOKEN}
        env = {f"FILTERD_{key.upper()}": v for key, v in defaults.items() if key not in site.settings} | env
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(site.command("serve", *args), stderr=log, env=environment(**env))

    def wait(self):
        def ready():
            assert self.process.poll() is None, self.log
            return re.search(r"^ready .*\n", self.log, re.MULTILINE)

        self.ports = {
            name: int(port) for name, port in re.findall(r"(\w+)=[\d.]+:(\d+)", eventually(ready, 60)[0])
        }
        return self

    @property
    def log(self):
        return self._log.read_text()

    @property
    def processes(self):
        """Those that the supervisor has forked."""
        return [
            pid
            for pid in children(self.process.pid)
            if is_running(pid) and b"\0serve\0" in Path(f"/proc/{pid}/cmdline").read_bytes()
        ]

    @property
    def publisher(self):
        names = {Path(f"/proc/{pid}/comm").read_text(): pid for pid in self.processes}
        return names.get("filterd-model\n")

    @property
    def workers(self):
        """And last the console, if there is one."""
        publisher = self.publisher
        return [pid for pid in self.processes if pid != publisher]

    def connect(self, door="smtp", **options):
        return Client(self.ports[door], **options)

    def send(self, raw, to="alice@example.org", sender="someone@example.net"):
        with self.connect() as client:
            return client.send(raw, to, sender)

    def report(self, raw, to="spam", sender="alice@example.org"):
        with self.connect("feedback") as client:
            return client.send(raw, to if "@" in to else f"{to}@example.org", sender)

    def http(self, path, body=None, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(f"http://127.0.0.1:{self.ports['http']}{path}", body, headers)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=60
            ) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def post(self, path, raw):
        status, body = self.http(path, raw)
        assert status == 200, body
        return json.loads(body)

    def score(self, raw, user=None):
        return self.post("/v1/check" + (f"?user={user}" if user else ""), raw)["score"]

    def metric(self, name, **labels):
        samples = (
            s
            for family in text_string_to_metric_families(self.http("/metrics")[1].decode())
            for s in family.samples
        )
        values = [
            s.value for s in samples if s.name == f"filterd_{name}" and labels.items() <= s.labels.items()
        ]
        assert values, f"no metric {name} {labels}"
        return sum(values)

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise


class Redis:
    """A Redis of the test's own, on loopback. `lines` are more of its config file."""

    def __init__(self, folder, *lines, sentinel=False, port=None):
        folder.mkdir(parents=True)
        self.port, self._file = port or free_port(), folder / "redis.conf"
        self.url = f"redis://127.0.0.1:{self.port}"
        base = ["bind 127.0.0.1", f"port {self.port}", f"dir {folder}", "logfile redis.log"]
        self._file.write_text("\n".join([*base, *([] if sentinel else ['save ""']), *lines, ""]))
        self._mode = ["--sentinel"] if sentinel else []
        self.client = redis.Redis("127.0.0.1", self.port, protocol=2)
        self.start()

    def start(self):
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        self.process = subprocess.Popen([program, self._file, *self._mode], stdout=subprocess.DEVNULL)
        eventually(lambda: listens(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def hang(self):
        self.process.send_signal(signal.SIGSTOP)

    def wake(self):
        self.process.send_signal(signal.SIGCONT)
