"""The next hop, the workers and the parser failing, and stopping."""

import os
import signal
import threading
import time

import pytest

from tests.support import mail
from tests.support.processes import children, eventually, is_running, listens
from tests.support.smtp import Sink

STEPS = [b"", b"EHLO", b"XFORWARD", b"MAIL", b"RCPT", b"DATA", b"."]


@pytest.mark.parametrize("fault", ["cut", "slow", "421", "nonsense"])
def test_a_next_hop_that_fails_at_any_step_gives_4xx(site, sink, fault):
    site.configure(relay_timeout="0.3s", relay_data_timeout="0.3s")
    daemon = site.serve()
    answers = {"cut": sink.CUT, "421": "421 going down", "nonsense": "what?", "slow": None}

    def fail_at(step):
        def answer(line):
            if line.split(b" ")[0] == step:
                time.sleep(0.6 if fault == "slow" else 0)
                return answers[fault]
            return None

        return answer

    for step in STEPS:
        sink.answer = fail_at(step)
        sink.hang_up()
        with daemon.connect() as client:
            client.say("XFORWARD ADDR=192.0.2.7")
            client.socket.sendall(b"MAIL FROM:<a@example.net>\r\nRCPT TO:<b@example.org>\r\nDATA\r\n")
            replies = [client.reply() for _ in range(3)]
            last = client.finish(mail.ham(100)) if replies[2].startswith("354") else replies[2]
        assert last.startswith("451") and not any(reply.startswith("5") for reply in replies), step
    assert len(sink.deliveries) == 1  # The one that failed after its dot was not sent again.
    sink.answer = lambda line: None
    assert daemon.send(mail.ham(100)).startswith("250")


def test_a_next_hop_that_is_down_or_refuses_filterd_gives_4xx_and_recovers(daemon, sink):
    sink.answer = lambda line: "554 not you" if line == b"" else None
    assert daemon.send(mail.ham(100)).startswith("451")
    sink.close()
    assert daemon.send(mail.ham(100)).startswith("451")
    back = Sink(sink.port)
    assert daemon.send(mail.ham(100)).startswith("250")
    back.hang_up()
    assert daemon.send(mail.ham(100)).startswith("250")
    back.close()
    assert daemon.metric("errors_total", stage="relay") == 2


def test_a_killed_worker_is_replaced_and_its_counts_stay(site):
    daemon = site.serve("--workers", "2")
    daemon.send(mail.ham(100))
    eventually(lambda: daemon.metric("messages_total") == 1)
    for worker in (old := daemon.workers):
        os.kill(worker, signal.SIGKILL)
    eventually(lambda: not any(map(is_running, old)))
    assert daemon.send(mail.spam(100)).startswith("250")
    eventually(lambda: daemon.metric("workers") == 2 == daemon.metric("messages_total"))
    assert daemon.metric("worker_restarts_total") == 2


def test_a_message_that_crashes_the_parser_is_relayed_unscored(site, sink, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "from filterd.mail import mime\n"
        "parse = mime.parse\n"
        "mime.parse = lambda head: 1 / 0 if b'poison' in head.raw else parse(head)\n"
    )
    site.expects_bugs = True
    daemon, raw = site.serve(PYTHONPATH=str(tmp_path)), mail.spam(100) + b"poison\r\n"
    assert daemon.send(raw).startswith("250")
    assert b"verdict=unscored" in sink.deliveries[0].raw and mail.unstamped(sink.deliveries[0].raw) == raw
    assert daemon.metric("errors_total", stage="score") == 1
    assert daemon.report(mail.attached(raw)).startswith("451")


def test_sigterm_finishes_the_mail_in_flight_and_leaves_no_orphan(site, sink):
    daemon, release = site.serve("--workers", "2"), threading.Event()
    family = children(daemon.process.pid)
    family += [grandchild for child in family for grandchild in children(child)]
    sink.answer = lambda line: release.wait(20) and None if line == b"." else None
    with daemon.connect() as idle, daemon.connect() as sending, daemon.connect() as waiting:
        sending.begin(), waiting.begin()
        waiting.socket.sendall(mail.ham(100) + b".\r\n")
        eventually(lambda: sink.deliveries)
        daemon.process.terminate()
        assert idle.reply().startswith("421")
        eventually(lambda: not listens(daemon.ports["smtp"]))
        release.set()
        assert waiting.reply().startswith("250") and sending.finish(mail.ham(101)).startswith("250")
        assert daemon.process.wait(20) == 0
    assert len(family) == 5 and not any(map(is_running, family))
    assert len(site.json("history")) == 2


def test_workers_and_redis_end_when_the_supervisor_is_killed(site):
    daemon = site.serve("--workers", "2")
    family = children(daemon.process.pid)
    daemon.process.kill()
    eventually(lambda: not any(map(is_running, family)))


def test_a_second_daemon_cannot_share_the_port_by_accident(site, daemon):
    taken = f"127.0.0.1:{daemon.ports['smtp']}"
    assert "Address already in use" in site.run("serve", "--listen", taken, status=2).err
