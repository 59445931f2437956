"""Each recipient of a message gets the verdict that they would get alone."""

import pytest

from tests.support import mail
from tests.support.processes import eventually

ANN, BOB, CAT = "ann@example.org", "bob@example.org", "cat@example.org"
WANTED = mail.ham(100)
DENY_FOR_ANN = [{"name": "not-for-ann", "recipient": [ANN], "action": "deny"}]


def verdicts(sink):
    return {
        recipient: mail.headers(delivery.raw)["X-Spam-Flag"] == "YES"
        for delivery in sink.deliveries
        for recipient in delivery.recipients
    }


@pytest.mark.parametrize("hello", ["EHLO", "LHLO"])
def test_each_gets_what_they_would_get_alone_and_learns_of_no_other(site, sink, hello):
    site.configure(rules=DENY_FOR_ANN, thresholds={"dan@example.org": {"tag_at": -50}})
    site.run("train", "--spam", "-", "--user", CAT, stdin=WANTED)
    daemon, everyone = site.serve(), [ANN, BOB, CAT, "dan@example.org", "eve@example.org"]
    with daemon.connect(hello=hello) as client:
        assert client.send(WANTED, everyone).startswith("250")
        assert all(client.reply().startswith("250") for _ in everyone[1:] if hello == "LHLO")
    assert verdicts(sink) == dict(zip(everyone, [True, False, True, True, False], strict=True))
    assert len(sink.deliveries) == 4
    for delivery in sink.deliveries:
        seen = mail.headers(delivery.raw)
        assert float(seen["X-Spam-Score"]) == site.score(WANTED, "--user", delivery.recipients[0])
        assert mail.unstamped(delivery.raw) == WANTED
        assert not any(other.encode() in delivery.raw for other in everyone)
        assert ("not-for-ann" in seen["X-Spam-Status"]) == (delivery.recipients == [ANN])
        [record] = eventually(lambda one=delivery: site.json("history", "--recipient", one.recipients[0]))
        assert (record["id"], record["users"]) == (seen["X-Filterd-Id"], delivery.recipients)
    assert daemon.metric("stage_duration_seconds_count", stage="tokenize") == 1


def test_each_copy_keeps_its_envelope_also_when_pipelined(site, sink):
    site.configure(rules=DENY_FOR_ANN)
    lines = [f"RCPT TO:<{ANN}> NOTIFY=NEVER", f"RCPT TO:<{BOB}> ORCPT=rfc822;team@example.org"]
    with site.serve().connect() as client:
        client.say("XFORWARD ADDR=192.0.2.7")
        client.say("\r\n".join(["MAIL FROM:<a@example.net> RET=HDRS", *lines, "DATA"]))
        assert [client.reply()[:3] for _ in range(3)] == ["250", "250", "354"]
        assert client.finish(WANTED).startswith("250")
    start = [b"XFORWARD ADDR=192.0.2.7", b"MAIL FROM:<a@example.net> RET=HDRS"]
    assert [delivery.commands for delivery in sink.deliveries] == [[*start, line.encode()] for line in lines]
    [record] = eventually(lambda: site.json("history", "--recipient", "team@example.org"))
    assert record["users"] == [BOB]


def test_it_is_refused_only_if_all_would_refuse_it(site, sink):
    site.configure(reject_at=5, thresholds={BOB: {"reject_at": "off", "tag_at": 500}})
    daemon = site.serve()
    assert daemon.send(mail.spam(100), [ANN, CAT]).startswith("550") and not sink.deliveries
    assert daemon.send(mail.spam(100), [ANN, BOB]).startswith("250")
    assert verdicts(sink) == {ANN: True, BOB: False}


def test_the_quarantine_copy_names_only_those_it_was_kept_from(site, sink):
    site.configure(quarantine="held@example.org", rules=DENY_FOR_ANN)
    assert site.serve().send(WANTED, [ANN, BOB]).startswith("250")
    held, passed = sink.deliveries
    assert (
        held.recipients == ["held@example.org"]
        and mail.headers(held.raw)["X-Filterd-Recipients"] == f"<{ANN}>"
    )
    assert passed.recipients == [BOB] and ANN.encode() not in passed.raw


def fail_copy(sink, number, at, answer):
    """Answer so to the first command that starts with `at`, once that many copies have been taken."""
    taken = []

    def reply(line):
        if len(taken) == number and line.startswith(at):
            sink.answer = lambda line: None
            return answer
        taken.extend([line] if line == b"." else [])
        return None

    sink.answer = reply


@pytest.mark.parametrize("at", [b"MAIL", b"RCPT", b"DATA", b"."])
@pytest.mark.parametrize("answer", ["451 4.3.0 later", "550 5.7.1 no", "cut"])
def test_a_failure_between_two_copies_loses_neither(site, sink, at, answer):
    site.configure(rules=DENY_FOR_ANN)
    daemon = site.serve()
    fail_copy(sink, 1, at, sink.CUT if answer == "cut" else answer)
    reply = daemon.send(WANTED, [ANN, BOB])
    # A pooled connection that is cut at MAIL is replaced.
    assert reply.startswith("250" if (at, answer) == (b"MAIL", "cut") else "451")
    assert daemon.send(WANTED, [ANN, BOB]).startswith("250")
    assert verdicts(sink) == {ANN: True, BOB: False}


def test_lmtp_defers_only_the_copy_that_failed(site, sink):
    site.configure(rules=DENY_FOR_ANN)
    daemon = site.serve()
    fail_copy(sink, 1, b"DATA", "452 4.3.1 full")
    with daemon.connect(hello="LHLO") as client:
        replies = [client.send(WANTED, [BOB, ANN, BOB]), client.reply(), client.reply()]
    assert [reply[:3] for reply in replies] == ["452", "250", "452"] and verdicts(sink) == {ANN: True}


def test_a_hop_that_refuses_tagged_mail_does_not_keep_the_other_copy_waiting(site, sink):
    site.configure(rules=DENY_FOR_ANN)
    daemon = site.serve()
    fail_copy(sink, 0, b"DATA", "550 5.7.1 no spam here")
    assert daemon.send(WANTED, [ANN, BOB]).startswith("250")
    assert verdicts(sink) == {ANN: False, BOB: False}


def test_a_maildir_gets_a_copy_for_each_verdict(site):
    site.configure(relay=f"maildir:{site.folder}/Maildir", rules=DENY_FOR_ANN)
    assert site.serve().send(WANTED, [ANN, BOB, CAT]).startswith("250")
    assert [len([*site.folder.glob(f"Maildir/{folder}/*")]) for folder in ("new", ".Junk/new")] == [1, 1]
