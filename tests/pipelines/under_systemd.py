"""The units under a real systemd, booted in the Debian 13 root. tests/run-systemd runs this."""

import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import mail, manual
from tests.support.host import CHECKOUT, NAME, Host
from tests.support.mail_site import ALICE, OUTSIDER, MailSite
from tests.support.processes import children, eventually

ROOT = Path("/var/cache/filterd-tests/debian13")
CONFIG = "/etc/filterd/filterd.toml"


class BootedHost(Host):
    """Whatever it writes goes to memory, and its network is only loopback."""

    checkout = "/src"

    def __init__(self):
        self._process = subprocess.Popen(
            [
                *("systemd-nspawn", "--boot", "--quiet", "--directory", ROOT, "--volatile=overlay"),
                *("--private-network", "--register=no", "--keep-unit", "--console=pipe", "--link-journal=no"),
                *(f"--machine={NAME}", f"--bind-ro={CHECKOUT}:/src"),
            ],
            stdin=subprocess.DEVNULL,
        )
        [self.pid] = eventually(self._systemd)
        eventually(self.path("/run/systemd/private").exists)
        assert self.run("systemctl is-system-running --wait || true") in ("running\n", "degraded\n")

    def _systemd(self):
        assert self._process.poll() is None, "systemd-nspawn cannot boot here"
        try:
            return [
                pid
                for pid in children(self._process.pid)
                if Path(f"/proc/{pid}/comm").read_text() == "systemd\n"
            ]
        except OSError:
            return []  # One of its helpers has just ended.

    def close(self):
        self._process.terminate()
        self._process.wait()


class BootedSite(MailSite):
    def _start_servers(self):
        self.host.run("systemctl restart dovecot postfix")

    def start_filterd(self):
        self.host.run("systemctl start filterd")

    def stop_filterd(self):
        self.host.run("systemctl stop filterd")

    def log(self, name):
        if name == "filterd":
            return self.host.run("journalctl --sync; journalctl --unit filterd --output cat")
        return super().log(name)

    def unit(self, name, key):
        return self.host.run(f"systemctl show --value --property {key} {name}").strip()


@pytest.fixture
def site():
    with closing(BootedHost()) as host, closing(BootedSite(host)) as site:
        yield site


def install(site):
    host = site.host
    host.write("/etc/pip.conf", "[global]\nno-index = true\nfind-links = /srv/wheels\n")
    for folder, make in ("", mail.ham), (".Junk", mail.spam):
        maildir = host.path(f"/home/alice/Maildir/{folder}")
        for name in "new", "tmp":
            (maildir / name).mkdir(parents=True)
        mail.write_folder(maildir / "cur", map(make, range(60)))
    _, lines = manual.blocks("install.md", "With systemd")[0]
    return host.run(f"export SUDO_EDITOR=true\n{lines}")


def test_the_units_start_reload_back_up_and_stop(site):
    host = site.host
    site.start()
    assert "learned 60 ham, 60 spam" in install(site)
    assert [site.unit(name, "ActiveState") for name in ("filterd", "filterd-backup.timer")] == ["active"] * 2
    assert set(host.run("ps -o user= -C filterd,redis-server").split()) == {"filterd"}

    # The arrangement that asks most of the sandbox: it reaches for Dovecot's socket.
    site.follow("arrangements.md", "In front of Dovecot")
    site.follow("arrangements.md", "Virtual users")
    site.follow("dovecot.md", "Set it up")
    site.follow("reports-by-mail.md", "Set it up")
    site.receive(mail.spam(100))
    site.wait_for("Junk")
    site.move("Junk", "INBOX")
    site.submit(mail.attached(mail.spam(101)), "spam@filterd.internal")
    site.wait_for_empty_queue()
    taught = [(ALICE, "ham"), (ALICE, "spam")]
    assert site.lessons() == taught and f"client={OUTSIDER}" in site.log("filterd")
    host.run(f"filterd doctor --send-to {ALICE}")
    junked = len(site.messages("Junk"))

    # A reload applies a new threshold in the same process.
    pid = site.unit("filterd", "MainPID")
    host.run(f"sed -i 's/^tag_at = .*/tag_at = 400.0/' {CONFIG}; systemctl reload filterd")
    eventually(lambda: "reloaded" in site.log("filterd"))
    site.receive(mail.spam(102))
    assert b"required=400.0" in site.wait_for("INBOX", 2)[-1] and len(site.messages("Junk")) == junked
    assert site.unit("filterd", "MainPID") == pid

    host.run("systemctl start filterd-backup")
    [backup] = host.run("ls /var/lib/filterd-backups/*.backup").split()

    # systemd brings back a daemon that was killed.
    host.run(f"kill -KILL {pid}")
    eventually(
        lambda: site.unit("filterd", "NRestarts") == "1" and site.unit("filterd", "ActiveState") == "active"
    )
    assert site.lessons() == taught

    host.run("systemctl stop filterd")
    assert [site.unit("filterd", key) for key in ("ActiveState", "Result")] == ["inactive", "success"]
    host.run("pgrep --uid filterd", status=1)

    # Root's commands work without the service, and leave the store fit for it. So does an upgrade.
    host.run(f"filterd undo --reporter {ALICE} --yes")
    assert site.lessons() == []
    host.run(f"filterd restore --replace {backup}; systemd/install; systemctl start filterd")
    site.receive(mail.ham(100))
    site.wait_for("INBOX", 3)
    assert site.lessons() == taught and site.complaints() == []
    assert "filterd" not in host.run("systemctl --failed")
