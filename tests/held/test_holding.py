"""What is held, and what happens when it cannot be."""

import os
import random
import signal
import time

import pytest

from filterd.app import ADMINISTRATOR
from filterd.config import load
from filterd.doctor import held as doctor
from filterd.errors import InputError
from filterd.policy.findings import Effect, Finding
from filterd.store import held, replicas
from tests.support import mail
from tests.support.processes import eventually

ANN, BOB, CAT = "ann@example.org", "bob@example.org", "cat@example.org"
QUARANTINE = {"quarantine": "q@example.org"}


def bulky(seed, size=20_000):
    return b"Subject: %d\r\n\r\n%s\r\n" % (seed, random.Random(seed).randbytes(size).hex().encode())


@pytest.mark.parametrize(
    ("settings", "actions"),
    [
        ({}, "pass tag tag tag"),
        ({"hold_at": 10, "reject_at": 20}, "pass tag hold reject"),
        ({"hold_at": 3}, "hold hold hold hold"),
        ({"hold_at": 10, **QUARANTINE}, "pass quarantine hold hold"),
        ({"hold_at": 5, **QUARANTINE}, "pass hold hold hold"),
        ({"hold_at": 10, "quarantine_at": 20, **QUARANTINE}, "pass tag hold quarantine"),
        ({"hold_at": 10, "observe": True}, "pass pass pass pass"),
    ],
)
def test_the_order_of_the_thresholds(settings, actions):
    policy = load(os.devnull, {}, **settings).policy()
    decided = [policy.decide([Finding("BAYES", score, "", Effect.MODEL)]) for score in (4, 5, 10, 20)]
    assert [decision.action for decision in decided] == actions.split()


def test_a_hold_at_that_could_not_act_is_refused():
    with pytest.raises(InputError, match=r"hold_at \(3\) is below tag_at \(5\) for @example.org"):
        load(os.devnull, {}, thresholds={"example.org": {"hold_at": 3}})


def test_one_who_would_refuse_it_has_it_held_while_another_accepts(open_holder):
    holder = open_holder(reject_at=9, thresholds={BOB: {"reject_at": "off", "hold_at": "off"}})
    kept, [refused] = holder.offer(mail.spam(1), ANN)
    assert not kept and refused.action == "reject"
    _, [tagged] = holder.offer(mail.spam(1), [ANN, BOB])
    assert tagged.recipients[0].name == BOB and [one.user for one in holder.listed()] == [ANN]


def test_the_content_is_stored_once_and_a_second_try_is_not_held_again(holder):
    everyone = [f"u{number}@example.org" for number in range(20)]
    holder.hold(bulky(1, 200_000), everyone)
    size = held.size(holder.db)
    assert size.messages == 20 and 200_000 < size.bytes < 400_000
    kept, delivered = holder.offer(b"Received: by a later try\r\n" + bulky(1, 200_000), everyone)
    assert kept and not delivered and held.size(holder.db) == size
    holder.hold(bulky(1, 200_000), everyone[0], sender="other@spam.example")
    holder.hold(bulky(1, 200_000) + b" \r\n", everyone[0])
    assert held.size(holder.db).messages == 22


def test_past_a_limit_it_is_tagged_and_nothing_makes_way(open_holder, plain_redis):
    holder = open_holder(held_size="70KB", held_message_size="50KB")

    def is_tagged(raw):
        kept, delivered = holder.offer(raw)
        assert not any(copy.doubtful for copy in delivered)
        return not kept and [(copy.action, copy.rules[-1]) for copy in delivered] == [("tag", "NOT_HELD")]

    assert is_tagged(b"Subject: long\r\n\r\n" + b"a" * 52_000)
    first = [holder.hold(bulky(1)), holder.hold(bulky(2))]
    assert is_tagged(bulky(3))
    status = holder.app.overview.status(ADMINISTRATOR)
    findings = [finding.text for finding in doctor.check(status, holder.app.config) if finding.remedy]
    assert "2 held, in 8" in findings[0] and "no digest can be sent" in findings[1]
    first.append(holder.hold(mail.spam(1)))
    plain_redis.client.config_set("maxmemory", 1)
    assert is_tagged(mail.spam(2)) and sorted(holder.listed()) == sorted(first)


def test_it_expires_at_the_age_it_was_given_and_leaves_nothing(open_holder, plain_redis, monkeypatch):
    holder = open_holder(held_age="2d")
    one, discarded = holder.hold(mail.spam(1), [ANN, BOB]), holder.hold(mail.spam(2))
    holder.app.held.discard(holder.as_user(ANN), discarded.id)
    holder = open_holder(held_age="1s")
    monkeypatch.setattr(time, "time", lambda: one.expires - 2)
    holder.app.held_upkeep.tidy()
    assert len(holder.listed()) == 2 and one.expires - one.time == pytest.approx(2 * 86400, abs=1)
    monkeypatch.setattr(time, "time", lambda: discarded.expires + 1)
    assert holder.listed() == []
    holder.app.held_upkeep.tidy()
    assert plain_redis.client.keys("*held*") == []


def test_it_counts_as_held_only_once_a_replica_has_it(open_holder, plain_redis, start_redis):
    plain_redis.client.config_set("repl-diskless-sync-delay", 0)
    replica = start_redis(f"replicaof 127.0.0.1 {plain_redis.port}")
    holder = open_holder(redis_timeout="1s")
    eventually(lambda: replicas.look(holder.db).online)
    eventually(lambda: holder.offer(mail.spam(1))[0])
    [safe] = holder.listed()
    assert replica.client.hexists(held.Keys.of(holder.db).entries, safe.id)

    replica.hang()
    (_, [delivered]), (_, [retried]) = holder.offer(mail.spam(2)), holder.offer(mail.spam(3))
    assert delivered.action == retried.action == "tag"
    replica.wake()
    assert eventually(lambda: holder.offer(mail.spam(3))[0])
    holder.app.held_upkeep.withdraw_later([*delivered.doubtful, *retried.doubtful])
    holder.app.held_upkeep.tidy()
    # The 250 for the second try rests on what the first try left, so that stays.
    assert {one.id for one in holder.listed()} == {safe.id, retried.doubtful[0].id}


def test_through_the_proxy(shared_site, sink, redis):
    site = shared_site
    site.configure(redis_timeout="1s", thresholds={BOB: {"hold_at": "off"}})
    daemon = site.serve()
    site.configure(hold_at=5)
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: "reloaded" in daemon.log)

    with daemon.connect() as client:
        client.say(f"MAIL FROM:<a@example.net>\r\nRCPT TO:<{ANN}>\r\nDATA")
        assert [client.reply()[:3], client.reply()[:3]] == ["250", "354"]
        assert client.finish(mail.spam(100)).startswith("250") and not sink.deliveries
    sink.answer = lambda line: "452 4.3.1 full" if line == b"DATA" else None
    assert daemon.send(mail.spam(101), [ANN, BOB]).startswith("451")
    with daemon.connect(hello="LHLO") as client:
        replies = [client.send(mail.spam(102), [BOB, CAT]), client.reply()]
    assert [reply[:3] for reply in replies] == ["452", "250"]
    sink.answer = lambda line: None
    assert daemon.send(mail.spam(101), [ANN, BOB]).startswith("250")
    assert [delivery.recipients for delivery in sink.deliveries] == [[BOB]]
    assert daemon.post("/v1/check", mail.spam(103))["verdict"] == "spam"

    redis.hang()
    assert daemon.send(mail.spam(104), ANN).startswith("250")
    redis.wake()
    assert mail.headers(sink.deliveries[-1].raw)["X-Spam-Flag"] == "YES"
    eventually(lambda: daemon.metric("held_messages") == 3 and daemon.metric("store_up"))
    assert daemon.metric("hold_failures_total", cause="store") == 1 and "action=hold" in daemon.log

    assert eventually(lambda: len(site.json("held")) == 3)
    assert "spam (held)" in site.run("history", "--recipient", CAT).out
    assert "held      3 messages" in site.run("status").out


def test_a_maildir_gets_it_on_release_though_only_the_daemon_was_told_where(site):
    site.configure(relay=None, hold_at=5, subject_tag="[SPAM]")
    daemon = site.serve("--relay", f"maildir:{site.folder}/Maildir")
    assert daemon.send(mail.spam(100)).startswith("250") and not [*site.folder.glob("Maildir/**/new/*")]
    [one] = site.json("held", "--recipient", "alice@example.org")
    site.run("release", one["id"])
    [file] = site.folder.glob("Maildir/new/*")
    assert file.read_bytes().endswith(mail.spam(100).replace(b"\r", b""))
    assert "no held message" in site.run("release", one["id"], status=2).err


def test_the_milter_does_not_hold_what_it_could_not_release(new_site):
    new_site.configure(relay=None, milter_listen="127.0.0.1:0", thresholds={ANN: {"hold_at": 9}})
    assert 'hold_at needs "relay"' in new_site.run("serve", status=2).err
