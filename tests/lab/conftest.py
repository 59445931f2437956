import json
import os

import pytest

from filterd.cli.main import run


@pytest.fixture
def command(new_site, start_redis, capsys, monkeypatch):
    """Runs a command in this process, which spares each one the import of scikit-learn."""
    new_site.configure(redis=start_redis().url)
    monkeypatch.chdir(new_site.folder)
    for name in [name for name in os.environ if name.startswith("FILTERD_")]:
        monkeypatch.delenv(name)

    def command(line, status=0):
        assert run([*line.split(), "--config", str(new_site.config)]) == status
        out = capsys.readouterr().out
        return [json.loads(one) for one in out.splitlines()] if "--json" in line else out

    return command
