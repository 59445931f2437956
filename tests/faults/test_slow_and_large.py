"""Peers that drip, and envelopes and headers of a size that no honest mail has."""

import select
import socket
import time
from contextlib import ExitStack, suppress

import pytest

from filterd.listeners.milter import packet
from filterd.mail import stamp
from filterd.net import dots
from filterd.policy import given_verdicts, marking
from filterd.policy.decision import Action, Decision, Policy, Verdict
from tests.support import mail
from tests.support.clients import OPTIONS, exchange, milter_message
from tests.support.processes import TOKEN, eventually

LINE = b"x" * 998 + b"\r\n"
BURST = LINE * 600
SMTP = b"EHLO a\r\nMAIL FROM:<a@example.net>\r\nRCPT TO:<spam@example.org>\r\nDATA\r\n"
OPENINGS = {
    "smtp": SMTP + BURST,
    "feedback": SMTP + BURST,
    "http": b"POST /v1/check HTTP/1.1\r\nAuthorization: Bearer %s\r\nContent-Length: 999999\r\n\r\n%s"
    % (TOKEN.encode(), BURST),
    "spamd": b"CHECK SPAMC/1.5\r\n\r\n" + BURST,
    "milter": OPTIONS + packet(b"M", b"<a>\0") + packet(b"B", BURST) + packet(b"B", BURST)[:9],
}


def test_five_dripping_clients_are_cut_off_and_large_mail_goes_on(site):
    site.configure(max_message_size="3MB", max_in_flight="3MB", idle_timeout="3s")
    daemon = site.serve("--spamd-listen", "127.0.0.1:0", "--milter-listen", "127.0.0.1:0")
    with ExitStack() as stack:
        drippers = []
        for name, opening in OPENINGS.items():
            drippers.append(stack.enter_context(socket.create_connection(("127.0.0.1", daemon.ports[name]))))
            drippers[-1].sendall(opening)

        def drip():
            for dripper in drippers:
                with suppress(OSError):
                    dripper.send(b"x")
            return daemon.metric("refusals_total", limit="idle") == len(drippers)

        eventually(drip, 30)  # Less than the 36 s that a steady sender has.
        assert daemon.send(LINE * 3000).startswith("250")
    eventually(lambda: daemon.metric("in_flight_bytes") == 0)


def test_a_slow_steady_sender_outlasts_the_idle_timeout(site, sink):
    site.configure(idle_timeout="2s")
    with site.serve().connect() as client:
        client.begin()
        for _ in range(30):
            client.socket.sendall(LINE * 20)
            time.sleep(0.1)
        assert client.finish(b"").startswith("250")
    assert mail.unstamped(sink.deliveries[0].raw) == LINE * 600


@pytest.mark.parametrize("stage", [b"RCPT", b"."])
def test_a_reply_that_drips_has_a_deadline(site, sink, stage):
    def drip(line):
        hop = sink.connections[-1]
        while line.startswith(stage) and not select.select([hop], [], [], 0.1)[0]:
            hop.sendall(b"250-one moment\r\n")

    site.configure(relay_timeout="1s", relay_data_timeout="1s")
    sink.answer = drip
    assert site.serve().send(mail.ham(100)).startswith("451")


def test_addresses_count_as_mail_in_flight_and_have_a_limit(site, sink):
    daemon, long = site.serve("--milter-listen", "127.0.0.1:0"), "x" * 15_000 + "@example.org"
    with daemon.connect() as client:
        assert client.say(f"XFORWARD HELO={long}").startswith("501")
        client.say("MAIL FROM:<a@example.net>")
        replies = [client.say(f"RCPT TO:<{long}>")[:3] for _ in range(40)]
        assert replies == ["250"] * 35 + ["452"] * 5
        eventually(lambda: 500_000 < daemon.metric("in_flight_bytes") < 520_000)
        client.say("RSET")
        eventually(lambda: daemon.metric("in_flight_bytes") == 0)
        # As many as may be, each as long as RFC 5321 allows.
        assert client.send(mail.ham(100), [f"{n:0242}@example.org" for n in range(1000)]).startswith("250")

    many = milter_message(mail.ham(100))[:-5] + packet(b"R", f"<{long}>\0".encode()) * 40 + packet(b"E")
    assert b"451 4.3.0 too many recipients" in exchange(daemon.ports["milter"], OPTIONS + many)
    forged = milter_message(b"X-Spam-Flag: NO\r\n" * 1001 + mail.ham(100))
    assert b"552 5.3.4 more than 1000 headers" in exchange(daemon.ports["milter"], OPTIONS + forged)
    eventually(lambda: daemon.metric("in_flight_bytes") == 0)


class Watched:
    """A pattern that notes how many bytes each call could go through, without letting other threads run."""

    def __init__(self, pattern, spans):
        self._pattern, self._spans = pattern, spans

    def sub(self, new, data):
        self._spans.append(len(data))
        return self._pattern.sub(new, data)

    def search(self, data, start=0, end=1 << 60):
        self._spans.append(min(end, len(data)) - start)
        return self._pattern.search(data, start, end)

    def match(self, data, start=0, end=1 << 60):
        self._spans.append(min(end, len(data)) - start)
        return self._pattern.match(data, start, end)


@pytest.mark.parametrize(
    ("head", "stays"),
    [
        (b".a:\r\n" * 600_000, True),
        (b"A: b\r\n" + b" \r\n" * 1_000_000, True),
        (b"X-Spam-Flag: YES\r\n" + b" \r\n" * 1_000_000, False),
        (b"X-Spam: \r\n" * 300_000, False),
    ],
    ids=["many", "folded", "forged folded", "many forged"],
)
def test_a_huge_header_is_gone_through_in_slices(monkeypatch, head, stays):
    spans, raw = [], head + b"Subject: last\r\n\r\nbody\r\n"
    for module in stamp, marking, dots:
        for name, value in list(vars(module).items()):
            if hasattr(value, "fullmatch") and hasattr(value, "pattern"):
                monkeypatch.setattr(module, name, Watched(value, spans))
    policy = Policy(None, subject_tag="[SPAM]")
    marked = marking.mark(policy, Decision(Verdict.SPAM, Action.TAG, 9, 5, []), [], raw)
    sent = b"".join(dots.stuffed(*marked))
    assert sent == head.replace(b".a", b"..a") * stays + b"Subject: [SPAM] last\r\n\r\nbody\r\n.\r\n"
    assert given_verdicts.other_verdict(raw) in ("spam", "ham") and stamp.without_bare_cr(head, b"\n") == head
    assert max(spans) < 300_000
