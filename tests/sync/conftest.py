import json
import os
import shlex

import pytest

from filterd import Engine
from filterd.cli.main import run
from filterd.config import load
from tests.support.maildirs import Maildirs


@pytest.fixture
def boxes(tmp_path):
    return Maildirs(tmp_path / "mail")


@pytest.fixture
def command(new_site, start_redis, trained_state, boxes, capsys, monkeypatch):
    """Runs a command in this process, on a trained site whose config names the Maildirs."""
    new_site.configure(redis=start_redis().url, maildirs=boxes.pattern)
    for name in [name for name in os.environ if name.startswith("FILTERD_")]:
        monkeypatch.delenv(name)

    def command(line, status=0):
        assert run([*shlex.split(line), "--config", str(new_site.config)]) == status
        out, command.err = capsys.readouterr()
        return [json.loads(one) for one in out.splitlines()] if "--json" in line else out

    command(f"restore {trained_state / 'backup'}")
    return command


@pytest.fixture
def learned(command):
    """The source, reporter and label of each lesson but the administrator's."""
    return lambda: sorted(
        (one["source"], one["reporter"], one["label"])
        for one in command("lessons --json")
        if one["source"] != "administrator"
    )


@pytest.fixture
def engine(command, new_site):
    with Engine.open(load(new_site.config, {}), follow=False) as opened:
        yield opened
