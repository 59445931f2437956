"""The SMTP proxy, between a raw client and a raw next hop."""

import base64
import mailbox
import threading
import time
from email.header import decode_header, make_header

import dkim
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support import mail
from tests.support.processes import eventually
from tests.support.smtp import stuffed

THREE = ["a@example.org", "b@example.org", "c@example.org"]


def test_spam_is_tagged_and_ham_is_not(daemon, sink):
    assert daemon.send(mail.spam(100)) == daemon.send(mail.ham(100)) == "250 2.0.0 queued as 42"
    spam, ham = (mail.headers(delivery.raw) for delivery in sink.deliveries)
    assert spam["X-Spam-Flag"] == "YES" and spam["X-Spam-Status"].startswith("Yes, score=")
    assert ham["X-Spam-Flag"] is None and ham["X-Spam-Status"].startswith("No, score=-")
    assert float(ham["X-Spam-Score"]) < 0 < 5 <= float(spam["X-Spam-Score"])
    assert [mail.unstamped(delivery.raw) for delivery in sink.deliveries] == [mail.spam(100), mail.ham(100)]
    eventually(lambda: daemon.log.count("\nmessage ") == 2)
    assert f"message id={spam['X-Filterd-Id']} door=smtp verdict=spam" in daemon.log


def test_rejected_mail_never_reaches_the_next_hop(site, sink):
    with site.serve("--reject-at", "5").connect() as client:
        assert client.send(mail.spam(100), "x@example.org").startswith("550 5.7.1")
        assert client.send(mail.ham(100)).startswith("250")
    assert [delivery.recipients for delivery in sink.deliveries] == [["alice@example.org"]]


def test_an_untrained_model_says_so_and_passes_mail(new_site, sink):
    daemon = new_site.serve("--reject-at", "5")
    assert daemon.send(mail.spam(1)).startswith("250")
    assert "verdict=unscored" in mail.headers(sink.deliveries[0].raw)["X-Spam-Status"]
    assert "untrained" in daemon.log and "untrained" in new_site.run("status").out
    assert daemon.metric("model_trained") == 0 and daemon.metric("messages_total", verdict="unscored") == 1


def test_awkward_content_is_relayed_unchanged(daemon, sink):
    messages = [
        b"Subject: long\r\n\r\n" + b"x" * 2_000_000 + b"\r\n",
        b"X-Long: " + b"y" * 5000 + b"\r\n\r\nbody\r\n",
        b"Subject: dots\r\n\r\n.\r\n..\r\n.hidden\r\n. \r\nend\r\n.\r\n",
        b".Odd: first byte\r\n\r\n" + b".\r\n" * 300_000,
        b"Subject: \xff\xfe\0\r\n\r\n" + bytes(range(14, 256)) + b"\r\n\r\n\r\n",
        b"Subject: no body\r\n",
        b"\r\nno headers\r\nX-Spam-Flag: in the body\r\n",
        b"",
    ]
    with daemon.connect() as client:
        for raw in messages:
            assert client.send(raw).startswith("250")
            assert mail.unstamped(sink.deliveries[-1].raw) == raw


@pytest.mark.parametrize("pipelined", [False, True])
def test_the_envelope_reaches_the_next_hop_byte_for_byte(daemon, sink, pipelined):
    sink.extensions += ["SIZE", "AUTH PLAIN"]
    envelopes = [
        [
            b"MAIL FROM:<a@example.net> RET=HDRS ENVID=Q+2B1 AUTH=<> X-Unknown=MiXed",
            b"RCPT TO:<b@example.org> NOTIFY=SUCCESS,FAILURE ORCPT=rfc822;B+20x@example.org",
        ],
        [b"MAIL FROM:<> SIZE=100 BODY=8BITMIME", b"RCPT TO:<postmaster>"],
        [b'MAIL FROM:<"a b"@example.net>', b'RCPT TO:<"x@y"@example.org>', b'RCPT TO:<"a..b>"@example.org>'],
        [
            "mail from: <\u7528\u6237@example.net> SMTPUTF8".encode(),
            b"rcpt to:<\xff@example.org>",
            b"RCPT TO:<b@c>",
        ],
    ]
    with daemon.connect() as client:
        for lines in envelopes:
            if pipelined:
                client.socket.sendall(b"\r\n".join([*lines, b"DATA", b""]))
            replies = [client.reply() if pipelined else client.say(line) for line in (*lines, b"DATA")]
            assert [reply[:3] for reply in replies] == ["250"] * len(lines) + ["354"]
            assert client.finish(mail.ham(100)).startswith("250")
    assert [delivery.commands for delivery in sink.deliveries] == envelopes


def test_no_second_message_can_be_smuggled(daemon, sink):
    smuggled = b"MAIL FROM:<ceo@example.org>\r\nRCPT TO:<b@example.org>\r\nDATA\r\nSubject: two\r\n\r\nhi\r\n"
    endings = [b"\n.\n", b"\r.\r", b"\n.\r\n", b"\r\n.\n", b"\r.\r\n", b"\r\n.\r", b"\r\n\0.\r\n"]
    with daemon.connect() as client:
        for ending in endings:
            client.begin()
            assert client.say(b"Subject: one\r\n\r\nbody" + ending + smuggled + b".").startswith("250")
            assert client.say("NOOP") == "250 OK"
    assert len(sink.deliveries) == len(endings)
    for delivery in sink.deliveries:
        assert delivery.raw.endswith(smuggled)
        assert delivery.raw.count(b"\r") == delivery.raw.count(b"\n") == delivery.raw.count(b"\r\n")


def test_a_bare_cr_cannot_add_a_command(daemon, sink):
    with daemon.connect() as client:
        assert client.say(b"MAIL FROM:<a@example.net>\rRCPT TO:<b@example.org>").startswith("500")


@pytest.mark.parametrize("pipelined", [False, True])
def test_one_refused_recipient_does_not_stop_the_others(daemon, sink, pipelined):
    sink.answer = lambda line: "550-5.1.1 no such\r\n550 5.1.1 user" if b"<b@" in line else None
    lines = ["MAIL FROM:<x@example.net>", *(f"RCPT TO:<{name}>" for name in THREE), "DATA"]
    with daemon.connect() as client:
        if pipelined:
            client.socket.sendall("\r\n".join([*lines, ""]).encode())
        replies = [client.reply() if pipelined else client.say(line) for line in lines]
        assert replies[1:4] == ["250 ok", "550-5.1.1 no such\r\n550 5.1.1 user", "250 ok"]
        assert client.finish(mail.ham(100)).startswith("250")
    assert sink.deliveries[0].recipients == ["a@example.org", "c@example.org"]


@pytest.mark.parametrize("refused", [b"MAIL", b"RCPT"])
def test_a_refused_pipelined_envelope_leaves_the_session_usable(daemon, sink, refused):
    sink.answer = lambda line: "550 not you" if line.startswith(refused) and b"bad" in line else None
    with daemon.connect() as client:
        client.socket.sendall(b"MAIL FROM:<bad@example.net>\r\nRCPT TO:<bad@example.org>\r\nDATA\r\nRSET\r\n")
        replies = [client.reply() for _ in range(4)]
        assert "550 not you" in replies and replies[2].startswith("5")
        assert client.send(mail.ham(100)).startswith("250")
    assert [delivery.recipients for delivery in sink.deliveries] == [["alice@example.org"]]


def test_lmtp_gets_a_reply_per_accepted_recipient(daemon, sink):
    sink.answer = lambda line: "550 no" if b"<b@" in line else None
    with daemon.connect(hello="LHLO") as client:
        client.say("MAIL FROM:<x@example.net>")
        for name in *THREE, THREE[0]:
            client.say(f"RCPT TO:<{name}>")
        client.say("DATA")
        client.socket.sendall(stuffed(mail.ham(100)) + b"QUIT\r\n")
        assert [client.reply()[:3] for _ in range(5)] == ["250", "250", "250", "221", ""]


@pytest.mark.parametrize(
    ("answers", "for_smtp", "for_lmtp"),
    [
        (["250 a", "452 b", "550 c"], "451", ["250", "452", "550"]),
        (["250 a", "550 b", "250 c"], "451", ["250", "550", "250"]),
        (["550 a", "550 b", "550 c"], "550", ["550"] * 3),
        (["250 a", "250 b", "250 c"], "250", ["250"] * 3),
        (["250 a", "cut"], "451", ["250", "451", "451"]),
    ],
)
def test_answers_from_an_lmtp_next_hop(site, sink, answers, for_smtp, for_lmtp):
    coming = [sink.CUT if answer == "cut" else answer for answer in answers * 2]
    sink.answer = lambda line: coming.pop(0) if line == b"." else None
    daemon = site.serve("--relay", f"lmtp://{sink.address}")
    assert daemon.send(mail.ham(100), THREE)[:3] == for_smtp
    with daemon.connect(hello="LHLO") as client:
        assert [client.send(mail.ham(100), THREE)[:3], client.reply()[:3], client.reply()[:3]] == for_lmtp


def test_maildir_delivery_files_spam_in_junk(site, tmp_path):
    daemon = site.serve("--relay", f"maildir:{tmp_path}/Maildir")
    assert daemon.send(mail.spam(100)).startswith("250") and daemon.send(mail.ham(100)).startswith("250")
    [ham], [spam] = (list((tmp_path / "Maildir" / folder).iterdir()) for folder in ("new", ".Junk/new"))
    assert ham.read_bytes().endswith(mail.ham(100).replace(b"\r\n", b"\n"))
    assert spam.read_bytes().endswith(mail.spam(100).replace(b"\r\n", b"\n"))
    assert mailbox.Maildir(tmp_path / "Maildir").list_folders() == ["Junk"]

    (tmp_path / "Maildir/tmp").rmdir()
    (tmp_path / "Maildir/tmp").touch()
    assert daemon.send(mail.ham(101)).startswith("451")


def test_only_what_the_next_hop_has_is_advertised(site, sink):
    sink.extensions = ["8BITMIME", "SIZE 5000"]
    with site.serve().connect() as client:
        assert "SMTPUTF8" not in client.extensions and "DSN" not in client.extensions
        assert "8BITMIME" in client.extensions and "SIZE 5000\r" in client.extensions
        assert client.send(mail.ham(100)).startswith("250")


def test_a_slow_answer_to_the_dot_is_waited_for(site, sink):
    site.configure(relay_timeout="1s", idle_timeout="1s")
    sink.answer = lambda line: time.sleep(2.5) if line == b"." else None
    assert site.serve().send(mail.ham(100)).startswith("250")
    assert len(sink.deliveries) == 1


def test_a_client_that_stalls_in_data_is_closed(site, sink):
    site.configure(idle_timeout="1s")
    with site.serve().connect() as client:
        client.begin()
        client.socket.sendall(b"Subject: half\r\n\r\nMAIL FROM:<a@b>\r\n")
        assert client.reply().startswith("421")
        assert client.reply() == ""
    assert not sink.deliveries


def test_a_client_that_leaves_after_the_dot_does_not_cut_the_delivery(daemon, sink):
    left = threading.Event()
    sink.answer = lambda line: left.wait(10) and None if line == b"." else None
    with daemon.connect() as client:
        client.begin()
        client.socket.sendall(stuffed(mail.ham(100)))
    left.set()
    eventually(lambda: daemon.metric("messages_total", action="pass") == 1)
    assert len(sink.deliveries) == 1


def test_xforward_is_passed_on_and_reset(daemon, sink):
    with daemon.connect() as client:
        assert client.say("XFORWARD NAME=far.example ADDR=192.0.2.7").startswith("250")
        assert client.say("XFORWARD HELO=far+20away IDENT=ABC").startswith("250")
        assert client.send(mail.ham(100)).startswith("250") and client.send(mail.ham(101)).startswith("250")
    first, second = sink.deliveries
    assert first.commands[0] == b"XFORWARD NAME=far.example ADDR=192.0.2.7 HELO=far+20away"
    assert second.commands[0].startswith(b"MAIL")
    eventually(lambda: "client=192.0.2.7" in daemon.log and "client=127.0.0.1" in daemon.log)


def test_xforward_is_taken_only_from_trusted_peers(site):
    site.configure(xforward_peers=["127.0.0.1"])
    with site.serve().connect(source="127.0.0.2") as client:
        assert "XFORWARD" not in client.extensions
        assert client.say("XFORWARD ADDR=192.0.2.7").startswith("550")


def test_a_dkim_signature_still_verifies(daemon, sink):
    key = rsa.generate_private_key(65537, 2048)
    pem, der = serialization.Encoding.PEM, serialization.Encoding.DER
    private = key.private_bytes(
        pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(der, serialization.PublicFormat.SubjectPublicKeyInfo)
    raw = mail.spam(100).replace(b"Subject: ", b"Subject:  folded\r\n\t") + b".dot  \r\n\r\n"
    daemon.send(dkim.sign(raw, b"s", b"example.net", private, canonicalize=(b"simple", b"simple")) + raw)
    assert b"X-Spam-Flag: YES" in sink.deliveries[0].raw
    assert dkim.verify(
        sink.deliveries[0].raw, dnsfunc=lambda *_, **__: b"v=DKIM1; p=" + base64.b64encode(public)
    )


def test_forged_verdicts_are_removed_and_count_for_nothing(daemon, sink):
    raw = mail.spam(100)
    forged = b"X-Spam-Status: No,\r\n\tscore=-9\r\n" + raw.replace(
        b"From:", b"x-spam-flag : NO\r\nX-Filterd-Id: " + b"a" * 32 + b"\r\nFrom:"
    ).replace(b"\r\n\r\n", b"\r\nX-SPAM-Level: *\r\n\r\n")
    daemon.send(raw), daemon.send(forged)
    clean, stripped = (delivery.raw for delivery in sink.deliveries)
    assert mail.unstamped(stripped) == raw
    assert mail.headers(stripped)["X-Spam-Score"] == mail.headers(clean)["X-Spam-Score"]


@pytest.mark.parametrize("tag", ["[SPAM]", "[\u5783\u573e]"])
def test_subject_tags_stay_readable(site, sink, tag):
    site.configure(subject_tag=tag)
    daemon, encoded = site.serve(), b"=?utf-8?B?5L2g5aW9?="
    for subject, reads in (
        (b"Subject: " + encoded + b"\r\n", f"{tag} \u4f60\u597d"),
        (b"Subject:hi\r\n", f"{tag} hi"),
        (b"", tag),
    ):
        daemon.send(mail.GTUBE.replace(b"Subject: test\r\n", subject))
        assert (
            str(make_header(decode_header(mail.headers(sink.deliveries[-1].raw)["Subject"]))).split()
            == reads.split()
        )
    assert encoded in sink.deliveries[0].raw
    daemon.send(mail.ham(100))
    assert mail.unstamped(sink.deliveries[-1].raw) == mail.ham(100)


def test_the_mail_listener_never_learns(site, daemon):
    before = site.status()["changes"]
    assert daemon.send(mail.attached(mail.spam(100)), "spam@example.org", "alice@example.org").startswith(
        "250"
    )
    assert site.status()["changes"] == before


def test_text_from_the_client_stays_text_in_the_log_and_headers(daemon, sink):
    with daemon.connect(hello=None) as client:
        client.say("EHLO evil\x1b[2J (x) by forged")
        client.send(mail.ham(100), sender='"a verdict=spam \x1b[2J"@example.net')
    eventually(lambda: "\nmessage " in daemon.log)
    assert "\x1b" not in daemon.log and r'from="\"a verdict=spam \u001b[2J\"@example.net"' in daemon.log
    assert sink.deliveries[0].raw.startswith(b"Received: from evil_[2J__x__by_forged ([127.0.0.1])")


def test_metrics_are_summed_over_the_workers(site):
    daemon = site.serve("--workers", "3")
    for number in range(100, 130):
        daemon.send(mail.spam(number) if number % 3 else mail.ham(number))
    eventually(lambda: daemon.metric("messages_total") == 30)
    assert daemon.metric("messages_total", verdict="spam", action="tag") == 20
    assert daemon.metric("score_count") == daemon.metric("stage_duration_seconds_count", stage="relay") == 30
    assert daemon.metric("workers") == len(daemon.workers) == 3
    assert daemon.metric("model_features") == site.status()["features"]
