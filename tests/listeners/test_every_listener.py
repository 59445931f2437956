"""What must hold across the listeners, and the milter's own errors. Postfix drives it in tests/pipelines."""

import base64
import os
import re

from filterd import Engine
from filterd.config import load
from filterd.listeners.milter import packet
from tests.support import mail
from tests.support.clients import OPTIONS, exchange, milter_message

USER = "alice@example.org"


def test_the_same_bytes_for_the_same_recipient_get_the_same_score(site, sink):
    rules = [{"name": "word", "keywords": ["\u53d1\u7968"], "score": 1.5}]
    site.configure(spamd_listen="127.0.0.1:0", milter_listen="127.0.0.1:0", rules=rules)
    daemon = site.serve()
    daemon.report(mail.attached(mail.message("newsletter", 1)))
    html = mail.part(b"text/html; charset=gb2312", "<p>\u4ee3\u5f00\u53d1\u7968</p>".encode("gbk"))
    attachment = mail.part(b"application/pdf", base64.encodebytes(bytes(900_000)).replace(b"\n", b"\r\n"))
    folded = b"X-Spam-Flag: NO\r\nList-Id: one\r\n\ttwo\r\n" + mail.spam(100)

    def stamped(data):
        return float(re.search(rb"X-Spam-Score[:\0] (-?[\d.]+)", data)[1])

    with Engine.open(load(site.config, {})) as engine:
        for raw in (
            mail.ham(100),
            folded,
            mail.message("newsletter", 1, copy=1),
            mail.multipart(html, attachment),
        ):
            daemon.send(raw, USER)
            scores = {
                "smtp": stamped(sink.deliveries[-1].raw),
                "milter": stamped(exchange(daemon.ports["milter"], OPTIONS + milter_message(raw, USER))),
                "spamd": stamped(
                    exchange(
                        daemon.ports["spamd"],
                        b"HEADERS SPAMC/1.5\r\nUser: %s\r\n\r\n%s" % (USER.encode(), raw),
                    )
                ),
                "http": daemon.score(raw, USER),
                "command": site.score(raw, "--user", USER),
                "delivered copy": site.score(
                    b"Received: later\r\n" + sink.deliveries[-1].raw, "--user", USER
                ),
                "library": engine.check(raw, USER).score,
            }
            assert len(set(scores.values())) == 1, scores


def test_bad_milter_requests_get_clear_errors_and_the_daemon_serves_on(site):
    site.configure(milter_listen="127.0.0.1:0", max_message_size="100KB", relay=None)
    daemon = site.serve()
    assert "smtp" not in daemon.ports
    for request, cause in [
        (b"GET / HTTP/1.1\r\n\r\n", b"451 4.5.0 Malformed milter request: a packet of"),
        (packet(b"E"), b"must negotiate"),
        (packet(b"O", b"abc"), b"cut short"),
        (OPTIONS + packet(b"?"), b"unknown command 0x3f"),
        (OPTIONS + bytes(4), b"unknown command"),
        (OPTIONS + packet(b"L", b"no value"), b"without a value"),
        (OPTIONS + milter_message(mail.spam(1) + b"x" * 200_000), b"552 5.3.4 message is larger"),
        (OPTIONS + milter_message(mail.spam(1))[:-20], b"cut short"),
    ]:
        assert cause in exchange(daemon.ports["milter"], request)
    assert b"X-Spam-Flag" in exchange(daemon.ports["milter"], OPTIONS + milter_message(mail.spam(100)))


def test_the_library_checks_and_learns(tmp_path, monkeypatch):
    monkeypatch.setenv("FILTERD_CONFIG", os.devnull)
    with Engine.open(state_dir=tmp_path / "state") as engine:
        assert engine.check(mail.spam(100)).verdict == "unscored"
        for number in range(40):
            assert (
                engine.learn(mail.spam(number), "spam") == engine.learn(mail.ham(number), "ham") == "learned"
            )
        assert engine.check(mail.spam(100)).score > 0 > engine.check(mail.ham(100)).score
        assert engine.forget(mail.spam(0)) == "forgotten"
