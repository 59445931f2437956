"""The milter in a real Postfix, as sites have set that up."""

import re
import socketserver
import struct
import subprocess
import threading

import pytest

from filterd.listeners.milter import CONTINUE, packet
from filterd.mail import stamp
from tests.support import mail
from tests.support.processes import eventually
from tests.support.smtp import Client

SIGNATURE = b"DKIM-Signature: v=1; d=other.example\r\n"
RESULTS = b"Authentication-Results: mx.example.org; none\r\n"


class Inserter(socketserver.StreamRequestHandler):
    """Another milter. It puts one header on top, and one second, as OpenDKIM and OpenDMARC do."""

    def handle(self):
        while size := int.from_bytes(self.rfile.read(4)):
            command = self.rfile.read(size)[:1]
            if command == b"O":
                self.wfile.write(packet(b"O", struct.pack("!III", 6, 1, 0)))
            for index, field in enumerate([SIGNATURE, RESULTS] if command == b"E" else []):
                self.wfile.write(packet(b"i", index.to_bytes(4) + field[:-2].replace(b": ", b"\0") + b"\0"))
            if command not in b"ODAQK":
                self.wfile.write(CONTINUE)


@pytest.fixture
def inserter():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Inserter) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"inet:127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@pytest.fixture
def start(site, postfix):
    def start(main="", **settings):
        site.configure(milter_listen="127.0.0.1:0", **settings)
        daemon = site.serve()
        ours = f"inet:127.0.0.1:{daemon.ports['milter']}"
        postfix.start(daemon, main=f"smtpd_milters = {ours}\n{main.replace('FILTERD', ours)}")
        return daemon

    return start


def delivered(postfix, sink, raw, to="alice@example.org"):
    before = len(sink.deliveries)
    with Client(postfix.port) as client:
        reply = client.send(raw, to)
    assert reply.startswith("250"), reply
    return reply.split()[-1], eventually(lambda: sink.deliveries[before:])[0]


def logged(daemon, queue_id):
    return eventually(lambda: re.search(f"(?m)^message .* queue_id={queue_id}\\b.*", daemon.log))[0]


@pytest.mark.parametrize("version", [2, 3, 4, 6])
def test_every_protocol_version_stamps_cleans_rejects_and_logs(postfix, sink, start, version):
    daemon = start(f"milter_protocol = {version}", reject_at=500)
    forged = b"X-Spam: Yes\r\nX-Spam-Flag: NO\r\nX-Rspamd-Action: reject\r\nX-Spamd-Result: default: True\r\n"
    queue_id, delivery = delivered(postfix, sink, forged + mail.spam(100))
    assert mail.headers(delivery.raw).get_all("X-Spam-Flag") == ["YES"]
    assert stamp.as_received(delivery.raw) == mail.spam(100)
    assert f"id={stamp.stamp_id(delivery.raw)} " in logged(daemon, queue_id)
    with Client(postfix.port) as client:
        assert client.send(mail.GTUBE).startswith("550 5.7.1 Message refused as spam")


def test_mail_from_the_sendmail_command_gets_no_verdict(postfix, sink, start):
    daemon = start("non_smtpd_milters = FILTERD", reject_at=5)
    command = ["sendmail", "-C", postfix.folder / "etc", "-f", "alice@example.org", "friend@example.net"]
    subprocess.run(command, input=b"X-Spam-Flag: NO\n" + mail.GTUBE.replace(b"\r", b""), check=True)
    [delivery] = eventually(lambda: sink.deliveries)
    assert delivery.recipients == ["friend@example.net"]
    assert not any(stamp.is_verdict_header(name.encode()) for name in mail.headers(delivery.raw))
    assert re.search(r"\noutgoing door=milter size=\d+ queue_id=\w+\n", daemon.log)
    with Client(postfix.port) as client:
        assert client.send(mail.GTUBE).startswith("550")


PREPENDS = (
    "smtpd_client_restrictions = check_client_access static:{PREPEND X-Originating-IP: 192.0.2.1}\n"
    "smtpd_recipient_restrictions = check_client_access static:{PREPEND Received-SPF: Pass}\n"
)
PREPENDED = b"X-Originating-IP: 192.0.2.1\r\nReceived-SPF: Pass\r\n"


@pytest.mark.parametrize(
    ("main", "added"),
    [
        (PREPENDS, PREPENDED),
        ("smtpd_milters = OTHER FILTERD", SIGNATURE + RESULTS),
        (PREPENDS + "smtpd_milters = FILTERD OTHER", PREPENDED),
        (
            r"header_checks = regexp:{{/^Received: from client.* id ([0-9A-F]+)/ REPLACE Received: by mx id $$1}}",
            b"",
        ),
    ],
    ids=["prepend", "milter before", "milter after", "rewritten received"],
)
def test_a_report_learns_what_was_scored(postfix, sink, start, inserter, main, added):
    daemon = start(main.replace("OTHER", inserter))
    queue_id, delivery = delivered(postfix, sink, mail.spam(100))
    assert len(mail.headers(delivery.raw).get_all("Received")) == 2
    copy = b"Received: by the mail store\r\n" + delivery.raw
    assert stamp.as_received(copy) == added + mail.spam(100)
    assert f" size={len(added + mail.spam(100))} " in logged(daemon, queue_id)
    explained = [
        daemon.post("/v1/check?explain=all", raw)["tokens"] for raw in (copy, added + mail.spam(100))
    ]
    assert explained[0] == explained[1]


def test_no_way_of_writing_a_recipient_escapes_quarantine(postfix, sink, start):
    daemon = start(quarantine="held@example.org")
    long_route = ",".join(f"@relay{number}.example" for number in range(80))
    for path in (
        "@relay.example:alice@example.org",
        "@a.example,@b.example:alice@example.org",
        f"{long_route}:alice@example.org",
        "<alice@example.org>",
        "Alice <alice@example.org>",
        "alice@example.org (a comment)",
    ):
        queue_id, delivery = delivered(postfix, sink, mail.GTUBE, path)
        assert delivery.recipients == ["held@example.org"], path
        assert " to=alice@example.org " in logged(daemon, queue_id)
