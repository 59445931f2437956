"""Every listener, and the next hop, on a Unix socket."""

import os
import signal
import socket
import stat
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import clients, mail
from tests.support.processes import TOKEN, Site, eventually, is_running
from tests.support.smtp import stuffed

LISTENERS = {name: f"{name}_listen" for name in ("feedback", "http", "milter", "spamd")} | {"smtp": "listen"}


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as name:  # pytest's own paths can be too long for a socket.
        yield Path(name)


def exchange(path, request):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(30)
        connection.connect(str(path))
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def send(path, raw, to=b"alice@example.org"):
    envelope = b"EHLO a\r\nMAIL FROM:<bob@example.org>\r\nRCPT TO:<%s>\r\nDATA\r\n" % to
    return exchange(path, envelope + stuffed(raw)).splitlines()[-1]


def test_every_listener_serves_and_doctor_finds_it(site, sink, folder):
    site.configure(api_token=TOKEN, **{key: f"unix:{folder}/{name}" for name, key in LISTENERS.items()})
    daemon = site.serve("--workers", "2")
    for name in LISTENERS:
        assert f" {name}=unix:{folder}/{name} " in daemon.log
        assert stat.S_IMODE((folder / name).stat().st_mode) == 0o666
    assert send(folder / "smtp", mail.spam(100)).startswith(b"250")
    eventually(lambda: " client=127.0.0.1 " in daemon.log)
    assert send(folder / "feedback", mail.attached(mail.spam(101)), b"spam@example.org").startswith(b"250")
    milter_said = exchange(folder / "milter", clients.OPTIONS + clients.milter_message(mail.spam(100)))
    assert b"X-Spam-Flag" in milter_said
    said = site.run("doctor", "--send-to", "alice@example.org").out
    assert "through the daemon's API" in said and "through the daemon's spamd listener" in said
    assert len(sink.deliveries) == 2


@pytest.mark.parametrize(("scheme", "protocol"), [("unix", "ESMTP"), ("lmtp:unix", "LMTP")])
def test_the_next_hop(site, sink, folder, scheme, protocol):
    site.configure(relay=f"{scheme}:{folder}/hop")
    daemon = site.serve()
    assert f"relay={scheme}:{folder}/hop\n" in daemon.log
    assert daemon.send(mail.ham(100)).startswith("451")
    with closing(Site(folder / "site", listen=f"unix:{folder}/hop", relay=sink.address)) as hop:
        hop.serve()
        assert daemon.send(mail.ham(100)).startswith("250")
    assert f"(filterd) with {protocol}\r\n".encode() in sink.deliveries[0].raw.partition(b"X-Filterd-Id")[0]


def test_a_socket_is_taken_over_only_once_its_daemon_has_ended(shared_site, folder):
    shared_site.configure(listen=f"unix:{folder}/smtp")
    first = shared_site.serve()
    assert "Address already in use" in shared_site.run("serve", "--workers", "1", status=2).err

    [worker] = first.workers
    os.kill(worker, signal.SIGTERM)
    eventually(lambda: not is_running(worker))
    assert send(folder / "smtp", mail.ham(100)).startswith(b"250")

    [worker] = first.workers
    first.process.kill()
    eventually(lambda: not is_running(worker))
    assert (folder / "smtp").is_socket()
    shared_site.serve()
    assert send(folder / "smtp", mail.ham(100)).startswith(b"250")


def test_a_path_that_cannot_serve_is_refused(new_site, folder):
    (folder / "file").write_text("precious")
    for flags, cause in [
        (["--listen", f"unix:{folder}/file"], "not a socket"),
        (["--listen", f"unix:{folder}/missing/smtp"], "No such file or directory"),
        (["--relay", f"lmtp:unix:{folder}/{'x' * 100}"], "may have 107 bytes"),
        (["--listen", f"unix:{folder}/a", "--relay", f"unix:{folder}/a"], "own smtp listener"),
    ]:
        assert cause in new_site.run("serve", *flags, status=2).err
    assert (folder / "file").read_text() == "precious"
