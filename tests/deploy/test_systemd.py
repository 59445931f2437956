"""The units, as far as they can be tried without a running systemd."""

import pwd
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from filterd.daemon import supervisor, worker
from tests.support import mail
from tests.support.maildirs import Maildirs, stamped
from tests.support.processes import FILTERD, Site, environment, eventually, processes_in
from tests.support.servers import DEPLOY, open_folder

SYSTEMD = DEPLOY.parent / "systemd"
SERVICE, BACKUP = SYSTEMD / "filterd.service", SYSTEMD / "filterd-backup.service"
DIGEST = SYSTEMD / "filterd-digest.service"
SYNC = SYSTEMD / "filterd-sync.service"
NOBODY = pwd.getpwnam("nobody")


def values(unit, key):
    return re.findall(rf"(?m)^{key}=(.*)", relocated(unit))


def relocated(unit):
    return unit.read_text().replace("/opt/filterd/bin/filterd", " ".join(FILTERD))


def confined(unit, command):
    """The one capability kept is for reading, since this Python may lie where `nobody` cannot look."""
    user = [f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups", "--no-new-privs"]
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return [
        "setpriv",
        *user,
        *reading,
        sys.executable,
        Path(__file__).with_name("sandbox.py"),
        unit,
        *command,
    ]


@pytest.fixture
def service_site(sink, trained_state):
    """A trained site whose state belongs to `nobody`. Its daemons run as the unit would run them."""

    class ServiceSite(Site):
        def command(self, name, *args):
            command = super().command(name, *args)
            return confined(SERVICE, command) if name == "serve" else command

    folder = open_folder()
    shutil.copytree(trained_state / "state", folder / "state")
    subprocess.run(["chown", "-R", "nobody:", folder], check=True)
    with closing(ServiceSite(folder, relay=sink.address)) as site:
        yield site
    shutil.rmtree(folder)


@pytest.mark.parametrize("drop_in", [None, "outside-redis.conf"])
def test_the_units_verify_and_rate_two_or_better(tmp_path, drop_in):
    units = [tmp_path / unit.name for unit in (SERVICE, BACKUP, DIGEST, SYNC, *SYSTEMD.glob("*.timer"))]
    for unit in units:
        unit.write_text(relocated(SYSTEMD / unit.name))
    if drop_in:
        (tmp_path / "filterd.service.d").mkdir()
        shutil.copy(SYSTEMD / drop_in, tmp_path / "filterd.service.d")
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert done.returncode == 0 and "filterd" not in done.stderr, done.stderr
    for unit in units[:3]:
        subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True)


def test_the_unit_gives_the_daemon_the_time_it_takes():
    [stop], [watchdog] = values(SERVICE, "TimeoutStopSec"), values(SERVICE, "WatchdogSec")
    assert int(stop[:-1]) > worker.DRAIN_SECONDS + 30 and int(watchdog[:-1]) > supervisor.HUNG_SECONDS
    assert values(SERVICE, "KillMode") == ["mixed"]


def test_the_user_can_be_made(tmp_path):
    (tmp_path / "etc").mkdir()
    subprocess.run(["systemd-sysusers", f"--root={tmp_path}", SYSTEMD / "filterd.sysusers"], check=True)
    assert [(tmp_path / "etc/passwd").read_text().partition(":")[0]] == values(SERVICE, "User")


@pytest.mark.parametrize("forbidden", ["import os; os.nice(1)", "import mmap; mmap.mmap(-1, 1, prot=7)"])
def test_the_sandbox_bites(forbidden):
    assert subprocess.run(confined(SERVICE, [sys.executable, "-c", forbidden])).returncode == -signal.SIGSYS


def test_the_life_of_the_service(service_site, sink):
    site = service_site
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(site.folder / "notify"))
        shutil.chown(address, "nobody")
        systemd.settimeout(60)

        def hears(notice):
            return eventually(lambda: systemd.recv(999).startswith(notice))

        daemon = site.serve(NOTIFY_SOCKET=address)
        assert hears(b"READY=1") and hears(b"WATCHDOG=1")
        store = sorted(processes_in(site.folder))
        for process in *store, *(Path(f"/proc/{pid}") for pid in (daemon.process.pid, *daemon.processes)):
            assert f"\nUid:\t{NOBODY.pw_uid}\t{NOBODY.pw_uid}\t" in (process / "status").read_text()
        assert daemon.send(mail.inline("<b>免费领取大奖</b>" * 40_000)).startswith("250")

        # Root teaches beside the service, and has Redis fork to rewrite its log.
        site.run("train", "--spam", "-", stdin=mail.spam(100))
        eventually(lambda: daemon.metric("model_lessons") == 121)
        site.run("erase", "carol@example.org", "--yes")
        eventually(lambda: list(site.folder.glob("state/redis/*/*.2.base.*")))

        hears(b"WATCHDOG=1")
        systemd.setblocking(False)
        with pytest.raises(BlockingIOError):  # A full queue would drop the next notices.
            while True:
                systemd.recv(999)
        systemd.settimeout(60)
        [reload] = values(SERVICE, "ExecReload")
        subprocess.run(shlex.split(reload), env={"MAINPID": str(daemon.process.pid)}, check=True)
        assert hears(b"RELOADING=1") and hears(b"READY=1")
        assert sorted(processes_in(site.folder)) == store and daemon.metric("worker_restarts_total") == 0

        with daemon.connect("feedback") as client:
            assert client.begin("spam@example.org", "alice@example.org").startswith("354")
            daemon.process.terminate()
            assert hears(b"STOPPING=1") and hears(b"WATCHDOG=1")
            assert client.finish(mail.attached(mail.spam(101))).startswith("250")
        assert daemon.process.wait(60) == 0
    eventually(lambda: not processes_in(site.folder))
    assert site.status()["lessons"] == {"ham": 60, "spam": 62}
    assert {path.owner() for path in (site.folder / "state").rglob("*")} == {"nobody"}


def test_mail_is_held_and_its_digest_sent_inside_the_sandbox(service_site, sink):
    site = service_site
    site.configure(hold_at=5, domains=["example.org"], console_url="https://mail.example.org")
    assert site.serve().send(mail.GTUBE).startswith("250") and not sink.deliveries
    [command] = values(DIGEST, "ExecStart")
    subprocess.run(confined(DIGEST, [*shlex.split(command), "--config", site.config]), check=True)
    assert [delivery.recipients for delivery in sink.deliveries] == [["alice@example.org"]]


def test_the_backup_keeps_the_newest_and_removes_nothing_when_it_fails(service_site):
    folder = service_site.folder
    old = [folder / f"202601{day:02d}T030000Z.backup" for day in range(1, 6)]
    for file in *old, folder / "before-upgrade.backup":
        file.touch()

    def back_up(**more):
        env = environment(FILTERD_CONFIG=str(service_site.config), KEEP="3", BACKUPS=str(folder), **more)
        lines = [
            shlex.split(line.replace("$$", "$").replace("%%", "%")) for line in values(BACKUP, "ExecStart")
        ]
        return all(subprocess.run(confined(BACKUP, line), env=env).returncode == 0 for line in lines)

    assert not back_up(FILTERD_REDIS_PREFIX="empty") and all(file.exists() for file in old)
    assert back_up()
    *kept, new, other = sorted(folder.glob("*.backup"))
    assert kept == old[-2:] and other.name == "before-upgrade.backup" and not new.stat().st_mode & 0o077
    assert "120" in service_site.run("restore", new, "--replace").out


def test_a_pass_as_its_unit_runs_it_leaves_nothing_to_root(service_site):
    boxes = Maildirs(service_site.folder / "mail")
    for copy, user in enumerate(["ann", "bob", "cat"]):
        boxes.put(user, stamped(mail.ham(500, copy=copy), "ham"), ".Junk")
    boxes.put("dan", stamped(mail.ham(500, copy=9), "ham"))
    subprocess.run(["chown", "-R", "mail:", boxes.top], check=True)
    subprocess.run(["chmod", "-R", "go=", boxes.top], check=True)
    service_site.configure(maildirs=boxes.pattern, sweep=True)
    kept = "".join(f",+{name[4:].lower()}" for name in values(SYNC, "CapabilityBoundingSet")[0].split())
    limits = ["setpriv", "--no-new-privs", f"--bounding-set=-all{kept}", "--inh-caps=-all"]
    sandbox = [sys.executable, Path(__file__).with_name("sandbox.py"), SYNC]
    env = environment(FILTERD_CONFIG=str(service_site.config))
    subprocess.run([*limits, *sandbox, *shlex.split(values(SYNC, "ExecStart")[0])], env=env, check=True)
    assert len(boxes.held("dan", ".Junk")) == 1 and {path.owner() for path in boxes.top.rglob("*")} == {
        "mail"
    }
    assert {path.owner() for path in (service_site.folder / "state").rglob("*")} == {"nobody"}
