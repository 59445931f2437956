"""The example config and the reference pages say what the code does."""

import re
import runpy

from filterd.config import load
from filterd.daemon import sockets
from tests.support.servers import DEPLOY

DOCS = DEPLOY.parent / "docs"


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(DOCS / "generate.py")["pages"]().items():
        assert page.read_text() == text, "run `python docs/generate.py`"


def test_the_example_config_stays_on_loopback_and_rejects_nothing():
    config = load(DEPLOY / "filterd.toml", {})
    assert all(endpoint.is_loopback for endpoint in sockets.wanted(config).values())
    assert config.reject_at is None and config.api_token is None
    assert f"\n{config.relay.target} inet" in (DEPLOY / "postfix/return.master.cf").read_text()


def test_each_of_its_examples_can_be_switched_on(tmp_path):
    file = tmp_path / "filterd.toml"
    file.write_text(re.sub(r"(?m)^#(?=\S)", "", (DEPLOY / "filterd.toml").read_text()))
    config = load(file, {})
    assert len(sockets.wanted(config)) == 6 and len(config.rules) == 2 and config.thresholds


def test_every_alert_is_documented_and_has_a_remedy_and_a_test():
    rules = (DEPLOY / "prometheus/filterd.rules.yml").read_text()
    alerts = re.findall(r"alert: (\w+)", rules)
    assert len(alerts) == rules.count("  action: ") > 0
    assert alerts == re.findall(r"(?m)^\| `(Filterd\w+)`", (DOCS / "monitoring.md").read_text())
    assert alerts == re.findall(r'alertname="(\w+)"', (DEPLOY.parent / "tests/deploy/alerts.yml").read_text())
