"""The metrics, the alerts and the dashboard, with a real Prometheus."""

import itertools
import json
import math
import os
import re
import signal
import subprocess
import urllib.parse
from collections import defaultdict
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support import mail
from tests.support.maildirs import Maildirs, stamped
from tests.support.processes import eventually, free_port, listens
from tests.support.servers import DEPLOY, with_ports

RULES = DEPLOY / "prometheus/filterd.rules.yml"
VARIABLES = {"$instance": ".*", "$__rate_interval": "1m", "$__range": "1h"}


def test_promtool_passes_the_config_and_each_alert_fires_when_it_should():
    subprocess.run(["promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", Path(__file__).with_name("alerts.yml")], check=True)


@contextmanager
def prometheus(folder, daemon):
    """Runs the shipped config, only faster. Yields a function that calls its API."""
    text = with_ports((DEPLOY / "prometheus/prometheus.yml").read_text(), {10028: daemon.ports["http"]})
    (folder / "prometheus.yml").write_text(text.replace("15s", "1s").replace(RULES.name, str(RULES)))
    port = free_port()
    flags = [
        f"--web.listen-address=127.0.0.1:{port}",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=tsdb",
    ]

    def get(path):
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def ask(path, **query):
        status, body = get(f"/api/v1/{path}?{urllib.parse.urlencode(query)}")
        assert status == 200, body
        return json.loads(body)["data"]

    with subprocess.Popen(["prometheus", *flags], cwd=folder) as process:
        try:
            eventually(lambda: listens(port) and get("/-/ready")[0] == 200)
            yield ask
        finally:
            process.kill()


def test_every_dashboard_query_returns_data_under_load(site, tmp_path):
    daemon = site.serve("--observe", "--workers", "2")
    dashboard = json.loads((DEPLOY / "grafana/dashboards/filterd.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]
    queries = [re.sub(r"\$\w+", lambda found: VARIABLES[found[0]], query) for query in queries]
    numbers = itertools.count(100)

    with prometheus(tmp_path, daemon) as ask:

        def has_data(query):
            return any(math.isfinite(float(one["value"][1])) for one in ask("query", query=query)["result"])

        def load_until_scraped():
            for number in itertools.islice(numbers, 3):
                assert daemon.send(mail.spam(number))[0] == daemon.send(mail.ham(number))[0] == "2"
            return has_data("sum(rate(filterd_messages_total[1m])) > 0")

        eventually(load_until_scraped, 60)
        assert queries and [query for query in queries if not has_data(query)] == []

        # The rules' unit tests make up their series, so only this shows a misspelt name or label.
        for selector in set(re.findall(r"filterd_\w+(?:\{.*?\})?", RULES.read_text())):
            assert has_data(selector), selector
        assert ask("query", query='ALERTS{alertstate="firing"}')["result"] == []

    page = daemon.http("/metrics")[1]
    subprocess.run(["promtool", "check", "metrics"], input=page, check=True)


def test_every_documented_metric_exists_and_moves(new_site, redis, trained_state):
    site, seen = new_site, defaultdict(set)

    def look(when=lambda: True):
        eventually(when)
        for family in text_string_to_metric_families(daemon.http("/metrics")[1].decode()):
            name = family.name + "_total" * (family.type == "counter")
            seen[name].add(sum(sample.value for sample in family.samples))

    site.configure(redis=redis.url, budget="3MB", observe=True)
    daemon = site.serve("--workers", "2")
    look()
    daemon.stop()
    site.configure(redis=None)
    site.run("train", "--spam", "-", stdin=mail.spam(1))
    (site.folder / "state/redis/appendonlydir/appendonly.aof.manifest").write_text("garbage")
    daemon = site.serve(FILTERD_EVENTS="bernoulli")
    look(lambda: daemon.metric("store_damaged") and daemon.metric("settings_differ"))
    daemon.stop()
    site.configure(observe=None, hold_at=5, held_message_size=500)
    daemon = site.serve()
    daemon.send(mail.GTUBE), daemon.send(mail.GTUBE * 5)
    look(lambda: daemon.metric("held_used_ratio"))
    daemon.stop()
    site.configure(redis=redis.url, observe=True)
    daemon = site.serve()
    site.run("restore", trained_state / "backup", "--replace")
    look(lambda: daemon.metric("model_trained"))

    daemon.send(mail.spam(100))
    daemon.report(mail.attached(mail.spam(100)), "ham")
    daemon.http("/v1/check", b"x", token="wrong")
    boxes = Maildirs(site.folder / "boxes")
    boxes.put("bob@example.org", stamped(mail.ham(101), "ham"), ".Junk")
    site.run("sync", "--maildirs", boxes.pattern)
    look(lambda: daemon.metric("sync_last_pass_timestamp_seconds"))
    for number in range(400):
        daemon.post("/v1/learn/spam", mail.message(f"topic{number}", 0, words=1000))
        if number % 20 == 0 and daemon.metric("evictions_total"):
            break
    with daemon.connect() as client:
        client.begin()
        client.socket.sendall(mail.ham(100) * 300)
        look(lambda: daemon.metric("in_flight_bytes"))
    os.kill(daemon.workers[0], signal.SIGKILL)
    site.run("pause")
    redis.client.config_set("maxmemory", "1gb")
    look(lambda: daemon.metric("paused") and daemon.metric("redis_max_bytes"))
    redis.client.flushall()
    look(lambda: daemon.metric("store_lost"))
    redis.kill()
    look(lambda: not daemon.metric("store_up") and daemon.metric("model_lag_seconds"))

    documented = re.findall(r"(?m)^\| `(filterd_\w+)`", (DEPLOY.parent / "docs/metrics.md").read_text())
    assert sorted(documented) == sorted(seen)
    assert [name for name in documented if len(seen[name]) < 2] == []
