"""A private Exim on loopback, running the files in deploy/exim/. It only queues, and looks nothing up."""

import base64
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from filterd.mail import stamp
from tests.support import mail
from tests.support.processes import eventually, free_port, listens
from tests.support.servers import DEPLOY, open_folder
from tests.support.smtp import Client

RELAY_CLIENT = "127.0.0.9"
FORGED = (
    b"X-Spam-Flag: YES\r\nx-spam-status: Yes,\r\n\tfolded\r\nX-Spam-Flag : YES\r\nX-Spam-Odd: 1\r\n"
    b"X-Spam: YES\r\nX-Spamd-Result: default: True\r\nX-Rspamd-Action: reject\r\n"
    b"X-Filterd-Id: 0\r\nX-Filterd-Category: ${run{x}}\r\n"
)


class Exim:
    def __init__(self, spamd_port, macros):
        program = subprocess.check_output([Path(__file__).with_name("unpack-exim")], text=True).strip()
        self.folder, self.port = open_folder(), free_port()
        shutil.chown(self.folder, "Debian-exim")
        main = (DEPLOY / "exim/main.conf").read_text().replace("1783", str(spamd_port))
        (self.folder / "exim.conf").write_text(f"""
{main.replace("/etc/exim4", str(DEPLOY / "exim"))}
{macros}
exim_path = {program}
spool_directory = {self.folder}/spool
log_file_path = {self.folder}/%slog
pid_file_path = {self.folder}/pid
primary_hostname = mx.example.org
local_interfaces = 127.0.0.1.{self.port}
keep_environment =
tls_advertise_hosts =
queue_only
hostlist relay_from_hosts = {RELAY_CLIENT}
acl_smtp_rcpt = accept control = dkim_disable_verify
acl_smtp_data = data

begin acl
data:
.include CHECK_DATA_LOCAL_ACL_FILE
accept

begin authenticators
plain:
driver = plaintext
public_name = PLAIN
server_condition = yes
""")
        self._command = [program, "-C", self.folder / "exim.conf"]
        self.process = subprocess.Popen([*self._command, "-bdf"])
        eventually(lambda: listens(self.port))

    def send(self, raw, to="alice@example.org", source="127.0.0.1", login=False):
        with Client(self.port, source=source) as client:
            if login:
                assert client.say(b"AUTH PLAIN " + base64.b64encode(b"\0alice\0secret")).startswith("235")
            return client.send(raw, to)

    def queued(self, raw, **options):
        """The message as Exim would deliver it."""
        reply = self.send(raw, **options)
        assert reply.startswith("250"), reply
        return subprocess.check_output([*self._command, "-Mvc", reply.partition("id=")[2]])


@pytest.fixture
def start_exim(site):
    started = []

    def start(macros=""):
        daemon = site.serve("--spamd-listen", "127.0.0.1:0")
        started.append(exim := Exim(daemon.ports["spamd"], macros))
        return daemon, exim

    yield start
    for exim in started:
        exim.process.terminate()
        exim.process.wait()
        print(*(log.read_text() for log in exim.folder.glob("*log")))
        shutil.rmtree(exim.folder, ignore_errors=True)


def verdict_headers(raw):
    return sorted(name for name in mail.headers(raw) if stamp.is_verdict_header(name.encode()))


def test_incoming_mail_gets_our_verdict_and_no_other(site, start_exim):
    _, exim = start_exim()
    spam = exim.queued(mail.spam(100))
    assert mail.headers(spam)["X-Spam-Flag"] == "YES" and mail.headers(spam)["X-Spam-Status"][:3] == "Yes"
    assert stamp.as_received(spam).startswith(b"Received:")
    [record] = eventually(lambda: site.json("history"))
    assert record["id"] == stamp.stamp_id(spam) and record["users"] == ["alice@example.org"]
    assert float(mail.headers(spam)["X-Spam-Score"]) == pytest.approx(record["score"], abs=0.11)

    ham = exim.queued(FORGED + mail.ham(100), to=["alice@example.org", "bob@example.org"])
    assert verdict_headers(ham) == ["X-Filterd-Id", "X-Spam-Score", "X-Spam-Status"]
    assert mail.headers(ham)["X-Spam-Status"].startswith("No") and b"YES" not in ham
    assert ham.endswith(mail.ham(100).replace(b"\r\n", b"\n"))

    padding = b"X-Padding: %s\r\n" % (b"x" * 900) * 80
    assert "X-Spam-Flag" not in mail.headers(exim.queued(padding + b"X-Spam-Flag: YES\r\n" + mail.ham(101)))


def test_outgoing_mail_gets_no_verdict_and_only_incoming_waits_for_filterd(start_exim):
    daemon, exim = start_exim("FILTERD_REJECT_TENTHS = 5000")
    assert exim.send(mail.GTUBE).startswith("550 Message refused as spam (id ")
    assert exim.send(mail.spam(100)).startswith("250")
    daemon.stop()
    assert exim.send(mail.ham(100)).startswith("451")
    assert verdict_headers(exim.queued(mail.GTUBE, login=True)) == []
    assert verdict_headers(exim.queued(mail.GTUBE, source=RELAY_CLIENT)) == []


def test_observe_mode_keeps_the_other_filters_headers_and_may_be_down(site, start_exim):
    site.configure(observe=True)
    daemon, exim = start_exim("FILTERD_REJECT_TENTHS = 0\nFILTERD_PASS_WHILE_DOWN = yes")
    theirs = b"X-Spam-Flag: NO\r\nX-Spam-Status: No, score=1.0\r\nX-Spam: no\r\n"
    for raw, flag, status in (mail.spam(100), "YES", "Yes"), (mail.ham(100), None, "No"):
        queued = exim.queued(theirs + raw)
        assert queued.endswith((theirs + raw).replace(b"\r\n", b"\n"))
        headers = mail.headers(queued)
        assert headers.get_all("X-Spam-Flag") == ["NO"] and "X-Spam-Score" not in headers
        assert headers["X-Filterd-Flag"] == flag
        assert headers["X-Filterd-Status"] == f"{status}, score={headers['X-Filterd-Score']}"
        logged = f"id={stamp.stamp_id(queued)} door=spamd verdict=\\w+ score={headers['X-Filterd-Score']} "
        eventually(lambda logged=logged: re.search(logged, daemon.log))
    daemon.stop()
    assert verdict_headers(exim.queued(theirs + mail.GTUBE)) == ["X-Spam", "X-Spam-Flag", "X-Spam-Status"]
