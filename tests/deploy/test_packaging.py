"""Installed away from the checkout, filterd has every file that it needs."""

import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import closing

import pytest

from tests.support import mail
from tests.support.processes import Site
from tests.support.servers import DEPLOY

ROOT = DEPLOY.parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def repository(folder):
    """A git repository of the working files, so that what .gitignore hides is missed here too."""
    shutil.copytree(ROOT / "filterd", folder / "filterd")
    for name in "pyproject.toml", "README.md", ".gitignore":
        shutil.copy(ROOT / name, folder)
    settings = {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": os.environ["PATH"]}
    for words in ["init"], ["add", "."], ["commit", "-m", "All"]:
        run(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.org",
            *words,
            cwd=folder,
            env=settings,
        )
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_learns_and_reports(tmp_path, sink, trained_state, source):
    folder, target = repository(tmp_path / "source"), tmp_path / "installed"
    if source == "wheel":
        run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, folder)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{folder}"
    run(*PIP, "install", *OFFLINE, "--target", target, package)
    shutil.rmtree(folder)
    # With -S the dependencies come by this path, and the link to the checkout is never read.
    path = f"PYTHONPATH={target}:{sysconfig.get_path('purelib')}"
    python = [shutil.which("env"), path, sys.executable, "-S", "-P"]
    assert run(*python, "-c", "import filterd; print(filterd.__file__)").startswith(str(target))

    class Installed(Site):
        def command(self, name, *args):
            return [*python, target / "bin/filterd", name, "--config", self.config, *args]

    with closing(Installed(tmp_path / "site", relay=sink.address)) as site:
        daemon = site.serve()
        for label in "spam", "ham":
            assert daemon.report(mail.attached(mail.message(label, 0)), label).startswith("250")
        assert daemon.send(mail.GTUBE).startswith("250") and b"X-Spam-Flag: YES" in sink.deliveries[0].raw
        assert site.status()["lessons"] == {"ham": 1, "spam": 1}
        corpus = "--spam", trained_state / "spam", "--ham", trained_state / "ham"
        site.run("evaluate", *corpus, "--report", tmp_path / "report.html")
    style = (ROOT / "filterd/evaluation/report/style.css").read_text()
    assert style in (tmp_path / "report.html").read_text()
    for data in *ROOT.glob("filterd/**/*.lua"), *ROOT.glob("filterd/**/*.css"):
        assert (target / data.relative_to(ROOT)).is_file()
