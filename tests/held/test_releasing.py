"""A release delivers once, unchanged, and teaches."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from filterd.app import ADMINISTRATOR, LessonQuery, NotHeld
from filterd.app.held import releasing
from filterd.errors import TemporaryError
from filterd.store import claims, held
from tests.support import mail
from tests.support.processes import environment, eventually

ANN, BOB = "ann@example.org", "bob@example.org"


def lessons(holder):
    found = holder.app.lessons.search(ADMINISTRATOR, LessonQuery()).items
    return [(one.reporter, one.label) for one in found]


def test_it_goes_clean_and_whole_to_that_recipient_and_is_learned(open_holder, sink, plain_redis):
    holder, raw = open_holder(subject_tag="[SPAM]"), mail.spam(1) + ".dot\r\n你好\r\n".encode()
    holder.hold(b"X-Spam-Flag: YES\r\n" + raw, ["Ann+shop@example.org", BOB], sender="É@spam.example")
    [one] = holder.listed(recipient=ANN)
    holder.app.held.release(ADMINISTRATOR, one.id)
    [delivery] = sink.deliveries
    mail_from = "MAIL FROM:<É@spam.example> BODY=8BITMIME SMTPUTF8".encode()
    assert delivery.commands == [mail_from, b"RCPT TO:<Ann+shop@example.org>"]
    assert delivery.raw.endswith(b"X-Filterd-Id: %s\r\n%s" % (one.record_id.encode(), raw))
    seen = mail.headers(delivery.raw)
    assert seen["X-Spam-Status"].startswith("No, score=0.00") and not seen["X-Spam-Flag"]
    assert "[192.0.2.7]" in seen["Received"] and BOB.encode() not in delivery.raw
    assert lessons(holder) == [(ANN, "ham")]

    [other] = holder.listed()
    plain_redis.client.config_set("maxmemory", 1)
    holder.app.held.release(ADMINISTRATOR, other.id)
    assert sink.deliveries[1].raw.endswith(raw) and holder.listed() == []


def test_what_a_milter_let_in_cannot_become_a_command(holder, sink):
    raw = b"Subject: a\rX-Spam-Flag: YES\r\n\r\none\n.\r\nMAIL FROM:<>\r\nlast"
    one = holder.hold(raw, sender="a> RET=FULL\r\nRCPT TO:<b@spam.example")
    holder.app.held.release(ADMINISTRATOR, one.id)
    [delivery] = sink.deliveries
    assert delivery.commands == [
        b'MAIL FROM:<"a> ret=full  rcpt to:<b"@spam.example>',
        b"RCPT TO:<ann@example.org>",
    ]
    assert delivery.raw.endswith(b"Subject: a\r\n\r\none\r\n.\r\nMAIL FROM:<>\r\nlast\r\n")


def test_releases_at_the_same_moment_deliver_once_however_slow_the_next_hop(holder, sink, monkeypatch):
    one, start = holder.hold(mail.spam(1)), threading.Barrier(4)
    monkeypatch.setattr(claims, "LIFE_SECONDS", 1.0)
    sink.answer = lambda line: time.sleep(1.5) if line == b"." else None

    def release(_):
        start.wait()
        try:
            return holder.app.held.release(ADMINISTRATOR, one.id)
        except (NotHeld, claims.Claimed):
            return None

    with ThreadPoolExecutor(4) as pool:
        assert [*filter(None, pool.map(release, range(4)))] == [one]
    assert len(sink.deliveries) == 1


@pytest.mark.parametrize("at", [b"MAIL", b"RCPT", b"DATA", b"."])
def test_it_stays_held_if_the_next_hop_does_not_take_it(holder, sink, at):
    one = holder.hold(mail.spam(1))
    for answer in "451 4.3.0 later", "550 5.1.1 no", sink.CUT:
        sink.answer = lambda line, answer=answer: answer if line.startswith(at) else None
        with pytest.raises(TemporaryError, match=r"is still held$"):
            holder.app.held.release(holder.as_user(ANN), one.id)
    assert holder.listed() == [one] and lessons(holder) == []


def test_a_kill_half_way_loses_nothing(holder, new_site, plain_redis, sink):
    one = holder.hold(mail.spam(1))
    new_site.configure(redis=plain_redis.url)
    sink.answer = lambda line: process.kill() if line == b"DATA" else None
    with subprocess.Popen(new_site.command("release", one.id), env=environment()) as process:
        assert process.wait(60) < 0
    sink.answer = lambda line: None
    [claim] = plain_redis.client.keys("*:claim:*")
    assert plain_redis.client.pexpire(claim, 300, lt=True)  # Rather than wait the whole time.
    holder.app.held.release(ADMINISTRATOR, one.id)
    assert sink.deliveries[-1].raw.endswith(mail.spam(1))


@pytest.mark.parametrize("obstacle", ["pause", "rate"])
def test_a_report_that_must_wait_is_learned_later(open_holder, sink, monkeypatch, obstacle):
    monkeypatch.setattr(releasing, "REPORT_RETRY_SECONDS", 0)
    holder = open_holder(reports_per_hour=1)
    first, second = holder.hold(mail.spam(1)), holder.hold(mail.spam(2))
    holder.app.maintenance.set_paused(ADMINISTRATOR, obstacle == "pause")
    for one in first, second:
        holder.app.held.release(ADMINISTRATOR, one.id)
    holder.app.held_upkeep.tidy()
    assert len(sink.deliveries) == 2 and holder.listed() == [] and len(lessons(holder)) < 2

    holder.app.maintenance.set_paused(ADMINISTRATOR, False)
    daemon = open_holder()
    daemon.app.start_upkeep()
    eventually(lambda: held.size(holder.db) == (0, 0, 0))
    assert lessons(holder) == [(ANN, "ham")] * 2


def test_a_pass_lets_only_that_message_through_to_that_recipient(holder, sink, monkeypatch):
    holder.app.held.release(ADMINISTRATOR, holder.hold(mail.spam(1)).id)
    released = b"Received: by the mail server\r\n" + sink.deliveries[0].raw

    def passes(raw, to=ANN):
        kept, delivered = holder.offer(raw, to)
        return not kept and [(copy.action, copy.score) for copy in delivered] == [("pass", 0)]

    assert passes(released)
    until = mail.headers(released)["X-Filterd-Pass"].partition(".")[0].encode()
    assert not passes(released, BOB) and not passes(released, [ANN, BOB])
    assert not passes(released + b"more\r\n") and not passes(released.replace(b"Subject:", b"Subject: Win"))
    assert not passes(released.replace(until, b"9" + until))
    monkeypatch.setattr(time, "time", lambda: int(until))
    assert not passes(released)
