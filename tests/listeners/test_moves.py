import re
from urllib.parse import urlencode

from tests.support import mail
from tests.support.processes import eventually

ALICE = "alice@example.org"


def move(daemon, raw, source, to, user=ALICE, **uses):
    query = {"user": user, "to": to} | uses | ({} if source is None else {"from": source})
    return daemon.post(f"/v1/move?{urlencode(query)}", raw)["result"]


def taught(site):
    return [lesson["label"] for lesson in site.json("lessons", "--source", "user")]


def delivered(daemon, sink, raw):
    daemon.send(raw)
    return sink.deliveries[-1].raw


def test_a_move_teaches_by_the_roles_of_its_folders(site, daemon):
    news = mail.message("newsletter", 1)
    assert move(daemon, news, "INBOX", "垃圾邮件") == "learned"
    assert move(daemon, news, "Receipts", "INBOX.Spam") == "unchanged"
    for folder in ("Gelöschte Elemente", "Корзина", "Spamverdacht", "Trash/Junk", "Odds", "INBOX.Odds"):
        assert move(daemon, news, "Junk", folder) == "ignored"
    assert move(daemon, news, "Junk", "Archive", to_use="\\Trash") == "ignored"
    assert move(daemon, mail.ham(100), "Sent Items", "Junk") == "ignored"
    assert taught(site) == ["spam"]
    assert move(daemon, news, "Odds", "Archives/2026", from_use="\\Marked \\Junk") == "relabelled"
    assert taught(site) == ["ham"]


def test_without_a_body_the_answer_says_whether_to_send_one(daemon):
    moves = [("INBOX", "Junk"), ("Junk", "Trash"), (None, "INBOX"), ("", "INBOX"), (None, "Sent")]
    assert [move(daemon, b"", *one) for one in moves] == ["needed", "ignored", "needed", "needed", "ignored"]
    for query in ("to=Junk", "user=&to=Junk", "user=a", "user=a&to=Junk&form=INBOX"):
        assert daemon.http(f"/v1/move?{query}", mail.spam(1))[0] == 400
    assert daemon.http("/v1/move?user=a&to=Junk", b"", token="wrong")[0] == 401


def test_an_append_to_the_inbox_is_ham_only_for_one_who_had_it_as_spam(site, daemon, sink):
    wanted, caught = (delivered(daemon, sink, raw) for raw in (mail.ham(100), mail.spam(100)))
    eventually(lambda: len(site.json("history")) == 2)
    for raw in (wanted, mail.ham(101), b"X-Spam-Flag: YES\r\n" + mail.spam(101)):
        assert move(daemon, raw, None, "INBOX") == "ignored"
    assert move(daemon, caught, None, "INBOX", user="bob@example.org") == "ignored"
    assert taught(site) == []

    rewritten = b"From: other@example.net\r\n" + caught + b"as Outlook writes it\r\n"
    assert move(daemon, rewritten, None, "INBOX") == "learned"
    assert move(daemon, caught, "Junk", "INBOX") == "unchanged"
    assert move(daemon, mail.ham(101), None, "Junk") == "learned"
    assert move(daemon, mail.ham(101), None, "INBOX") == "relabelled"


def test_without_a_record_only_our_own_recent_stamp_counts(site, sink):
    site.configure(history=False)
    daemon = site.serve()
    wanted, caught = (delivered(daemon, sink, raw) for raw in (mail.ham(100), mail.spam(100)))
    forged = wanted.replace(b"\r\nFrom:", b"\r\nX-Spam-Status: Yes, verdict=spam\r\nFrom:")
    old = re.sub(rb"(X-Filterd-Id: )\w{4}", rb"\g<1>0100", caught)
    assert [move(daemon, raw, None, "INBOX") for raw in (forged, old, caught)] == ["ignored"] * 2 + [
        "learned"
    ]
