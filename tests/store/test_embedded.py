import shutil
import stat
import subprocess
from contextlib import closing

from tests.support import mail
from tests.support.processes import Site, environment, eventually, processes_in
from tests.support.servers import DEPLOY, open_folder


def test_train_and_serve_started_together_lose_no_lesson(new_site, tmp_path):
    folders = [
        mail.write_folder(tmp_path / f"m{n}", map(mail.spam, range(50 * n, 50 * n + 50))) for n in range(4)
    ]
    trains = [subprocess.Popen(new_site.command("train", "--spam", f), env=environment()) for f in folders]
    daemon = new_site.serve()
    assert daemon.report(mail.attached(mail.ham(1)), "ham").startswith("250")
    assert [train.wait() for train in trains] == [0] * 4
    assert len(processes_in(new_site.folder)) == 2  # one Redis, and its keeper
    assert daemon.stop() == 0 and processes_in(new_site.folder) == []
    assert new_site.status()["lessons"] == {"spam": 200, "ham": 1}


def test_commands_that_come_and_go_share_one_server(new_site, tmp_path):
    files = sorted(mail.write_folder(tmp_path / "m", map(mail.spam, range(12))).iterdir())
    script = 'for file; do "$0" -m filterd train --spam "$file" || exit 1; done'
    env = environment(FILTERD_CONFIG=str(new_site.config))
    loops = [
        subprocess.Popen(["sh", "-c", script, new_site.command("")[0], *files[n::3]], env=env)
        for n in range(3)
    ]
    assert [loop.wait() for loop in loops] == [0] * 3
    assert new_site.status()["lessons"]["spam"] == 12


def test_the_server_is_private_and_runs_as_the_folders_owner():
    folder = open_folder()
    (folder / "state").mkdir()
    shutil.chown(folder / "state", "nobody", "nogroup")
    with closing(Site(folder, relay=f"maildir:{folder}/Maildir")) as site:
        site.serve()
        site.run("train", "--spam", "-", stdin=mail.spam(1))
        for path in folder / "state", *(folder / "state").rglob("*"):
            assert path.owner() == "nobody" and not stat.S_IMODE(path.stat().st_mode) & 0o077, path
    shutil.rmtree(folder)


def test_a_long_or_odd_path_is_fine(tmp_path):
    site = Site(tmp_path / ("long #?% " * 20))
    site.run("train", "--spam", "-", stdin=mail.spam(1))
    assert site.status()["lessons"]["spam"] == 1


def test_without_a_redis_program_it_says_how_to_get_one(new_site):
    done = subprocess.run(
        new_site.command("serve"), env=environment(PATH="/nowhere"), capture_output=True, text=True
    )
    assert done.returncode == 2 and "apt-get install redis-server" in done.stderr.splitlines()[-1]


def pretended_redis(folder, version):
    """A PATH whose redis-server has this version, and never starts."""
    (program := folder / "redis-server").write_text(
        f"#!/bin/sh\necho Redis server v={version} bits=64\nexit 1\n"
    )
    program.chmod(0o755)
    for tool in "sed", "dirname":
        (folder / tool).symlink_to(shutil.which(tool))
    return str(folder)


def test_a_server_that_cannot_start_is_explained_and_mail_flows(site, sink, tmp_path):
    path = pretended_redis(tmp_path, "7.2.0")
    done = subprocess.run(site.command("status"), env=environment(PATH=path), capture_output=True, text=True)
    assert done.returncode == 1 and "did not start" in done.stderr
    daemon = site.serve(PATH=path)
    assert daemon.send(mail.spam(1)).startswith("250") and len(sink.deliveries) == 1
    assert daemon.report(mail.attached(mail.spam(1))).startswith("451") and daemon.metric("store_up") == 0
    (tmp_path / "redis-server").unlink()
    (tmp_path / "redis-server").symlink_to(shutil.which("redis-server") or shutil.which("valkey-server"))
    eventually(lambda: daemon.metric("model_trained") == 1)


def test_redis_6_is_refused_by_the_store_and_the_installers(new_site, tmp_path):
    old = environment(PATH=pretended_redis(tmp_path, "6.2.14"))
    for command in new_site.command("serve"), [DEPLOY / "need-redis"]:
        done = subprocess.run(command, env=old, capture_output=True, text=True)
        assert done.returncode and "6.2.14" in done.stderr and "needs Redis 7 or later" in done.stderr
    subprocess.run([DEPLOY / "need-redis"], check=True)


def test_the_server_starts_in_a_locale_that_is_not_installed(site):
    site.serve(LANG="xx_YY.UTF-8", LC_ALL="xx_YY.UTF-8")
    assert site.status()["trained"]
