"""The feedback listener."""

import base64
import ssl

import pytest
import trustme

from tests.support import mail
from tests.support.processes import eventually

NEWS = mail.message("newsletter", 1)


def taught(site):
    lessons = site.json("lessons")
    return sorted((x["reporter"], x["label"]) for x in lessons if x["source"] != "administrator")


def deliver(site, daemon, sink, raw, to="alice@example.org"):
    """The copy that the user ends up with, once filterd has a record of it."""
    daemon.send(raw, to)
    delivered = sink.deliveries[-1].raw
    eventually(lambda: mail.headers(delivered)["X-Filterd-Id"] in site.run("history").out)
    return (
        b"Return-Path: <x@example.net>\r\nReceived: from laterhop by mda\r\nX-Later: laterword\r\n"
        + delivered
    )


def test_a_report_is_stored_before_the_250_and_reaches_every_worker(site):
    daemon = site.serve("--workers", "3")
    before = daemon.score(NEWS)
    assert daemon.report(mail.attached(NEWS)) == "250 2.0.0 Ok: 1 learned"
    after = site.score(NEWS)
    assert after > before
    assert {daemon.score(NEWS) for _ in range(30)} == {after}

    assert daemon.report(mail.attached(NEWS), "ham") == "250 2.0.0 Ok: 1 relabelled"
    assert site.score(NEWS) < before
    assert daemon.report(mail.attached(NEWS), "forget") == "250 2.0.0 Ok: 1 forgotten"
    assert site.score(NEWS) == before
    assert daemon.metric("feedback_total") == 3 and daemon.metric("feedback_total", result="forgotten") == 1


def test_the_same_report_twice_counts_once(site, daemon):
    daemon.report(mail.attached(NEWS))
    before = site.status()
    assert (
        daemon.report(mail.attached(NEWS, NEWS), sender="Alice+x@Example.ORG") == "250 2.0.0 Ok: 2 unchanged"
    )
    assert site.status()["changes"] == before["changes"]


@pytest.mark.parametrize("subject_tag", [None, "[SPAM]"])
def test_the_delivered_copy_is_the_same_message(site, sink, subject_tag):
    site.configure(subject_tag=subject_tag)
    daemon, raw = site.serve(), mail.spam(100)
    delivered = deliver(site, daemon, sink, raw).replace(b"\r\n", b"\n")
    assert daemon.post("/v1/learn/spam?user=alice@example.org", delivered) == {"result": "learned"}
    from_copy = site.status()["features"], site.score(raw)
    assert daemon.report(mail.attached(raw)) == "250 2.0.0 Ok: 1 unchanged"
    daemon.report(mail.attached(delivered), "forget")
    assert daemon.report(mail.attached(raw)) == "250 2.0.0 Ok: 1 learned"
    assert (site.status()["features"], site.score(raw)) == from_copy


def test_one_message_id_on_two_messages_gives_two_lessons(daemon):
    assert daemon.report(mail.attached(NEWS, NEWS + b"more\r\n")) == "250 2.0.0 Ok: 2 learned"


def test_every_kind_of_attachment_is_learned_and_the_wrapper_is_not(site, daemon):
    originals = [mail.message("newsletter", number) for number in range(4)]
    report = mail.multipart(
        mail.part(b"text/plain", b"wrapperword"),
        mail.part(b"message/rfc822", originals[0]),
        mail.part(
            b"application/octet-stream",
            base64.encodebytes(originals[1]),
            b'Content-Disposition: attachment; filename="=?utf-8?B?5L2g5aW9LkVNTA==?="',
            b"Content-Transfer-Encoding: base64",
        ),
        mail.part(b"multipart/digest; boundary=in", b"--in\r\n\r\n" + originals[2] + b"\r\n--in--"),
        mail.part(b"message/rfc822", mail.attached(originals[3])),
    )
    assert daemon.report(report) == "250 2.0.0 Ok: 4 learned"
    exact = [*originals[:3], mail.attached(originals[3])]
    assert site.run("forget", mail.write_folder(site.folder / "m", exact)).out == "forgot 4 messages\n"


@pytest.mark.parametrize(
    ("kind", "label"), [(b"abuse", "spam"), (b"not-spam", "ham"), (b"auth-failure", None)]
)
def test_arf(site, daemon, kind, label):
    report = mail.multipart(
        mail.part(b"text/plain", b"A report."),
        mail.part(b"message/feedback-report", b"Feedback-Type: " + kind + b"\r\nVersion: 1\r\n"),
        mail.part(b"message/rfc822", NEWS),
        kind=b"multipart/report; report-type=feedback-report",
    )
    assert daemon.report(report).startswith("250" if label else "550")
    assert taught(site) == ([("alice@example.org", label)] if label else [])


@pytest.mark.parametrize("way", ["quoted id", "references", "redirect"])
def test_an_inline_forward_or_redirect_teaches_what_filterd_saw(site, daemon, sink, way):
    delivered = deliver(site, daemon, sink, NEWS)
    seen = mail.headers(delivered)
    report = {
        "quoted id": mail.inline(f"> X-Filterd-Id: {seen['X-Filterd-Id']}\n> some text"),
        "references": mail.inline("some text", References=f"<older@example.net> {seen['Message-ID']}"),
        "redirect": b"Resent-From: alice@example.org\r\n" + delivered,
    }[way]
    refusal = daemon.report(report, sender="bob@example.org")
    assert refusal.startswith("550") and "as an attachment" in refusal
    assert daemon.report(report) == "250 2.0.0 Ok: 1 learned"
    assert daemon.report(mail.attached(NEWS)) == "250 2.0.0 Ok: 1 unchanged"


def test_an_inline_forward_that_fits_no_message_or_two_is_refused(site, daemon, sink):
    deliver(site, daemon, sink, NEWS), deliver(site, daemon, sink, NEWS + b"a twin\r\n")
    for report in mail.inline("text"), mail.inline("text", References=mail.headers(NEWS)["Message-ID"]):
        assert "as an attachment" in daemon.report(report)
    assert taught(site) == []


@pytest.mark.parametrize(("raw", "label"), [(mail.ham, "spam"), (mail.spam, "ham")])
def test_the_next_copy_follows_the_users_word_and_only_for_them(site, sink, raw, label):
    daemon, sign = site.serve("--workers", "2"), 1 if label == "spam" else -1
    first, second = raw(100, words=400), raw(100, copy=1, words=400)
    assert sign * daemon.score(second) <= -10
    daemon.report(mail.attached(first), label)
    site.status()  # A command later, the other worker has heard too.

    def is_tagged(raw, to):
        daemon.send(raw, to)
        return b"X-Spam-Flag: YES" in sink.deliveries[-1].raw

    assert is_tagged(second, "Alice+news@example.org") == (label == "spam")
    assert sign * site.score(second, "--user", "alice@example.org") >= (5 if label == "spam" else 0)
    assert is_tagged(second, "bob@example.org") == (label == "ham")
    assert is_tagged(raw(101), "alice@example.org") == (label == "ham")


def test_an_inline_forward_never_teaches_what_the_spam_had_attached(site, daemon, sink):
    enclosed = mail.part(b"message/rfc822", mail.ham(100))
    deliver(site, daemon, sink, mail.multipart(enclosed, headers=b"Message-ID: <outer@example.net>\r\n"))
    forward = mail.multipart(enclosed, headers=b"References: <outer@example.net>\r\n")
    assert "encloses another" in daemon.report(forward) and taught(site) == []


def test_a_report_past_the_limits_is_refused(daemon):
    assert "than 1000 parts" in daemon.report(mail.attached(*[NEWS] * 1100))
    assert daemon.report(mail.attached(*[NEWS] * 1000)).endswith("1 learned, 999 unchanged")


def test_two_users_keep_their_own_lessons(site, daemon):
    daemon.report(mail.attached(NEWS), "spam"), daemon.report(mail.attached(NEWS), "ham", "bob@example.org")
    assert daemon.report(mail.attached(NEWS), "forget", "eve@example.org") == "250 2.0.0 Ok: 1 unknown"
    assert taught(site) == [("alice@example.org", "spam"), ("bob@example.org", "ham")]
    assert daemon.score(NEWS, "bob@example.org") < 0 < 5 <= daemon.score(NEWS, "alice@example.org")


def test_obvious_spam_is_learned_with_rejection_on(site):
    daemon = site.serve("--reject-at", "5")
    assert daemon.report(mail.attached(mail.spam(100), mail.GTUBE)) == "250 2.0.0 Ok: 2 learned"


def test_bounces_and_automatic_replies_never_teach(site, daemon):
    original, status = (
        mail.part(b"message/rfc822", NEWS),
        mail.part(b"message/delivery-status", b"Action: failed"),
    )
    assert daemon.report(mail.attached(NEWS), sender="").startswith("550")
    for report in (
        mail.multipart(status, original, kind=b"multipart/report; report-type=delivery-status"),
        mail.multipart(status, original),
        mail.multipart(original, headers=b"Auto-Submitted: auto-replied\r\n"),
    ):
        assert "never teach" in daemon.report(report)
    assert taught(site) == []


def test_addresses_can_be_renamed_and_others_are_refused(site):
    site.configure(
        feedback_names={"spam": "junk"}, classes={"phishing": "spam"}, aliases={"al": "alice@example.org"}
    )
    daemon = site.serve()
    assert "junk@" in daemon.report(mail.attached(NEWS), "spam")
    with daemon.connect("feedback") as client:
        assert client.begin(["junk@a.example", "ham@a.example"]).startswith("550")
    assert daemon.report(mail.attached(NEWS), "JUNK", "al").startswith("250")
    assert daemon.report(mail.attached(mail.spam(100)), "phishing").startswith("250")
    assert taught(site) == [("alice@example.org", "phishing"), ("alice@example.org", "spam")]


def test_traps_teach_only_where_a_site_opts_in(site, daemon):
    assert daemon.report(NEWS, "trap@example.org").startswith("550")
    site.configure(traps=["trap@example.org"], user_quota=2)
    daemon = site.serve()
    for number in range(3):
        assert daemon.report(mail.spam(100 + number), "Trap@example.org", f"{number}@example.net").startswith(
            "250"
        )
    assert daemon.report(b"Auto-Submitted: auto-replied\r\n" + NEWS, "trap@example.org").startswith("250")
    lessons = site.json("lessons", "--source", "trap")
    assert [(x["reporter"], x["shared_weight"] > 0) for x in lessons] == [
        ("trap@example.org", n < 2) for n in range(3)
    ]


def test_a_user_past_the_rate_limit_is_deferred(site):
    site.configure(reports_per_hour=2)
    daemon = site.serve()
    replies = [daemon.report(mail.attached(mail.spam(100 + number))) for number in range(3)]
    assert [reply[:3] for reply in replies] == ["250", "250", "451"] and "in an hour" in replies[2]
    assert daemon.http("/v1/learn/spam?user=alice@example.org", NEWS)[0] == 429
    assert daemon.report(mail.attached(NEWS), sender="bob@example.org").startswith("250")
    assert [daemon.http("/v1/learn/spam", mail.spam(200 + number))[0] for number in range(3)] == [200] * 3


def test_unlisted_clients_must_log_in_over_tls(site, tmp_path):
    site.configure(feedback_clients=["127.0.0.1"])
    assert site.serve().connect("feedback", source="127.0.0.2").greeting.startswith("554")

    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(tmp_path / "tls.pem")
    (tmp_path / "logins").write_text(site.run("password", "Bob@example.org", stdin=b"hunter2\n").out)
    site.configure(tls_cert=tmp_path / "tls.pem", feedback_passwords=tmp_path / "logins")
    daemon = site.serve()

    def login(password):
        return client.say(b"AUTH PLAIN " + base64.b64encode(b"\0bob@example.org\0" + password))

    with daemon.connect("feedback", source="127.0.0.2") as client:
        assert "AUTH" not in client.extensions and login(b"hunter2").startswith("538")
        client.start_tls(context)
        assert client.send(mail.attached(NEWS), "spam@example.org").startswith("530")
        assert login(b"wrong").startswith("535") and login(b"hunter2").startswith("235")
        assert client.send(mail.attached(NEWS), "spam@example.org", "alice@example.org").startswith("250")
    assert taught(site) == [("bob@example.org", "spam")]
    assert "hunter2" not in daemon.log
