"""The digest: who gets one, how often, and that nothing of the spam acts in it."""

import base64
import email
import email.policy
import re
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import pytest

from filterd.app import ADMINISTRATOR, Link
from filterd.app.access.actors import NotAllowed
from filterd.app.held import digest_letter, digests
from filterd.errors import InputError, TemporaryError
from tests.support import mail

ANN, BOB = "ann@example.org", "bob@example.org"
CONSOLE = "https://mail.example.org/filterd"
SITE = {"domains": ["example.org", "bücher.example"], "console_url": CONSOLE + "/"}
HOSTILE = [
    '<a href="https://evil.example/">Release</a><img src=//evil.example/i>',
    "see www.evil.example, evil.example/x, пример.рф, evil。com, 163.com or 192.0.2.1",
    "hi\r\n\r\nRelease: HTTP://evil.example\r\nBcc: a@evil.example",
    "\u202eelpmaxe \x1b[2J evil\u200b.\u200bexample mailto:a tel:123 \\\\host\\share",
]


@pytest.fixture
def holder(open_holder):
    return open_holder(**SITE)


def send(holder):
    return dict(holder.app.digests.send(ADMINISTRATOR))


def read(delivery):
    letter = email.message_from_bytes(delivery.raw, policy=email.policy.default)
    return letter, letter.get_body(["plain"]).get_content(), letter.get_body(["html"]).get_content()


def links(holder, text):
    return [holder.app.links.verify(token) for token in re.findall(rf"{CONSOLE}/link/([\w.-]+)", text)]


def test_each_is_told_once_of_what_is_new_and_still_held(holder, sink):
    holder.hold(mail.spam(1), ["Ann+x@example.org", BOB])
    holder.app.held.discard(ADMINISTRATOR, holder.hold(mail.spam(2)).id)
    [first] = holder.listed(recipient=ANN)
    assert send(holder) == {"sent": 2} and send(holder) == {}
    second = holder.hold(mail.spam(3))
    assert send(holder) == {"sent": 1}
    assert [one.recipients for one in sink.deliveries] == [[ANN], [BOB], [ANN]]
    for delivery, one in zip(sink.deliveries[::2], (first, second), strict=True):
        letter, text, html = read(delivery)
        assert delivery.commands[0] == b"MAIL FROM:<>" and letter["Auto-Submitted"] == "auto-generated"
        assert links(holder, text) == links(holder, html) == [Link(ANN, one.id), Link(ANN, None)]
        assert one.subject in text and one.subject in html
        assert holder.offer(delivery.raw, ANN)[1][0].action == "pass"


def test_several_hosts_at_once_send_one_each(holder, open_holder, sink):
    users = [f"u{number:02d}@example.org" for number in range(20)]
    holder.hold(mail.spam(1), users)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, [holder, open_holder(**SITE), open_holder(**SITE)]))
    assert sorted(one.recipients[0] for one in sink.deliveries) == users


def test_a_failed_run_is_made_up_for_by_the_next(holder, sink):
    holder.hold(mail.spam(1), [ANN, BOB])
    sink.answer = lambda line: sink.CUT
    with pytest.raises(TemporaryError):
        send(holder)
    sink.answer = lambda line: "552 5.2.2 over quota" if ANN.encode() in line else None
    assert send(holder) == {"failed": 1, "sent": 1}
    sink.answer = lambda line: None
    assert send(holder) == {"sent": 1} and [one.recipients for one in sink.deliveries] == [[BOB], [ANN]]


def test_only_the_sites_own_users_get_one(open_holder, sink):
    holder = open_holder(**SITE, aliases={BOB: "bob", "al@example.org": ANN})
    strangers = ["a@example.net", "srs0=h=t=example.net=a@example.org", "a%example.net@example.org"]
    holder.hold(
        mail.spam(1), [*strangers, "made-up@example.org", "al@example.org", BOB, "cat@bücher.example"]
    )
    sink.answer = lambda line: "550 5.1.1 no such user" if b"made-up" in line else None
    assert send(holder) == {"sent": 3, "not ours": 4}
    assert [one.recipients for one in sink.deliveries] == [[ANN], [BOB], ["cat@xn--bcher-kva.example"]]
    with pytest.raises(NotAllowed):
        holder.app.digests.send(holder.as_user(ANN))
    for missing in SITE:
        with pytest.raises(InputError, match=missing):
            send(open_holder(**SITE | {missing: None}))


def test_a_long_one_is_cut_and_can_be_in_chinese(open_holder, sink, monkeypatch):
    monkeypatch.setattr(digests, "MOST_LISTED", 2)
    holder = open_holder(**SITE, digest_language="zh", digest_from="help@example.org")
    for number in range(3):
        holder.hold(f"Subject: 发票{number}\r\n\r\nx\r\n".encode())
    send(holder)
    letter, text, _ = read(sink.deliveries[0])
    assert (letter["Subject"], letter["From"]) == (
        "3 封疑似垃圾邮件已被暂扣",
        "垃圾邮件过滤器 <help@example.org>",
    )
    assert text.count("主题：发票") == 2 and "另有 1 封" in text and sink.deliveries[0].raw.isascii()
    assert digest_letter.WORDS["zh"].keys() == digest_letter.WORDS["en"].keys()


def test_hostile_subjects_and_names_stay_text(holder, sink):
    for text in HOSTILE:
        word = b"=?utf-8?B?%s?=" % base64.b64encode(text.encode())
        holder.hold(
            b"From: %s <http://evil.example/@evil.example>\r\nSubject: %s\r\n\r\nx\r\n" % (word, word)
        )
    send(holder)
    letter, text, html = read(sink.deliveries[0])
    tags, shown = [], []
    page = HTMLParser()
    page.handle_starttag, page.handle_data = lambda *tag: tags.append(tag), shown.append
    page.feed(html)
    assert {name for name, _ in tags} == {"html", "body", "h2", "p", "hr", "br", "a", "small"}
    targets = [dict(attributes)["href"] for name, attributes in tags if name == "a"]
    assert len(targets) == 5 and all(target.startswith(f"{CONSOLE}/link/") for target in targets)
    assert not letter["Bcc"] and len(re.findall("(?m)^Release: ", text)) == 4
    for words in re.sub(rf"{CONSOLE}\S+", "", text), " ".join(shown):
        assert "<img src" in words
        assert not re.search(r"://|\w[.。@]\w+[.a-zа-я]|mailto:|tel:|\\\\|[\u202e\x1b\u200b]", words)
