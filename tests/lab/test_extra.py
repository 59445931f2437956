"""filterd without scikit-learn."""

import subprocess

import pytest

from filterd.cli.main import COMMANDS
from tests.support import mail
from tests.support.processes import FILTERD, environment

EVERY_HELP = """
import contextlib, sys
from filterd.cli import main
for name in main.COMMANDS:
    with contextlib.suppress(SystemExit):
        main.run([name, "--help"])
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "sklearn.py").write_text("raise ModuleNotFoundError('sklearn')")
    (tmp_path / "one.eml").write_bytes(mail.spam(1))
    settings = environment(PYTHONPATH=str(tmp_path), FILTERD_STATE_DIR=str(tmp_path / "state"))
    return lambda *words: subprocess.run(words, cwd=tmp_path, env=settings, capture_output=True, text=True)


@pytest.mark.parametrize("line", ["compare --spam one.eml", "topics one.eml"])
def test_one_line_says_how_to_get_it(run, line):
    done = run(*FILTERD, *line.split())
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "deploy/install lab" in done.stderr


def test_help_and_plain_training_do_without(run):
    done = run(FILTERD[0], "-c", EVERY_HELP)
    assert done.returncode == 0 and done.stdout.count("usage:") == len(COMMANDS)
    assert "learned 1 spam" in run(*FILTERD, "train", "--spam", "one.eml").stdout
