"""What the pages show, and what they say when something is wrong."""

import base64
import re
import time

import numpy as np

from filterd.app import ADMINISTRATOR, Actor, HistoryQuery, LessonQuery
from filterd.app.access.audit import COMMAND, Who
from filterd.console.pages import mail as mail_pages
from filterd.store import audit, history
from tests.support import mail
from tests.support.console import Console, held_for, receive, words
from tests.support.processes import free_port

ANN, BOB = "ann@example.org", "bob@example.org"
HOSTILE = "\"'><x-evil a=b>{{7*7}}{a}\u202e"


def test_hostile_text_stays_text_on_every_page(console):
    app, user = console.app, f'"{HOSTILE[2:]}"@example.org'
    word = b"=?utf-8?b?%s?=" % base64.b64encode(HOSTILE.encode())
    raw = b"From: %s <x-evil'@b.example>\r\nSubject: %s\r\nMessage-ID: <\"><x-evil>\r\n\r\n" % (word, word)
    raw += f"</div></textarea>{HOSTILE}\r\n".encode() + mail.GTUBE
    copy = receive(app, raw, user, sender=HOSTILE)
    [held] = held_for(app, user)
    app.teaching.learn(Actor.user(user), raw, "spam")
    app.lists.add(ADMINISTRATOR, "block", "a@example.net", user)
    app.audit.note(Who(HOSTILE, HOSTILE, HOSTILE), HOSTILE, HOSTILE, HOSTILE)
    links = [f"/link/{app.links.sign(ADMINISTRATOR, user, one)}" for one in (held.id, None)]
    paths = "/mail", f"/mail/{copy.id}", "/held", f"/held/{held.id}", f"/held/{held.id}/discard", "/senders"
    boss = console.staff("boss")
    pages = [boss.get(path) for path in (*paths, "/lessons", "/log", *links)]
    pages += [boss.get(path, params={"user": user}) for path in ("/reports", "/undo", "/mail")]
    pages += [boss.submit("/explain", message=raw.decode()), console.stranger().log_in(HOSTILE)]
    for page in pages:
        assert "&lt;x-evil" in page.text and "<x-evil" not in page.text and ">49" not in page.text, page.url
        assert not re.search("<bdi>[^<]*\u202e", page.text)


def test_the_help_desk_sees_no_word_of_the_body(console):
    raw = mail.spam(100)
    copy, desk = receive(console.app, raw, ANN), console.staff("desk", "example.org")
    head, _, body = raw.decode().partition("\r\n\r\n")
    for path in f"/mail/{copy.id}", f"/held/{held_for(console.app, ANN)[0].id}":
        private = {word for word in body.split() if word not in head and len(word) > 5}
        assert private & set(console.user(ANN).read(path).split())
        assert not private & set(desk.read(path).split())


def test_a_shared_record_shows_a_user_only_themselves(console):
    copy = receive(console.app, mail.ham(100), ANN, BOB)
    ann = console.user(ANN)
    assert BOB not in ann.read(f"/mail/{copy.id}", user=BOB) + ann.read("/mail")
    assert ann.submit(f"/mail/{copy.id}/report", label="spam", user=BOB).status_code == 403
    boss = console.staff("boss")
    assert boss.submit(f"/mail/{copy.id}/report", label="spam", user="cat@example.org").status_code == 403
    boss.submit(f"/mail/{copy.id}/report", label="spam", user=BOB)
    assert "It has been reported as: Spam" in console.user(BOB).read(f"/mail/{copy.id}")
    assert "It has been reported" not in ann.read(f"/mail/{copy.id}")


def test_actions_that_are_not_known_are_shown_as_they_are(console):
    app = console.app
    record = app.history.get(ADMINISTRATOR, receive(app, mail.ham(100), ANN).id)
    history.rewrite(
        app._parts.db, [record._replace(action="teleport", findings=[("NEW", 1.0, "A new reason")])]
    )
    ann = console.user(ANN)
    ann.headers["Accept-Language"] = "zh-CN"
    assert "teleport" in ann.read("/mail") and "A new reason" in ann.read(f"/mail/{record.id}")


def test_a_long_search_stops_and_goes_on(console, monkeypatch):
    for number in range(3):
        receive(console.app, mail.ham(100 + number), ANN)
    monkeypatch.setattr(mail_pages, "SEARCH_SECONDS", -1)
    ann, path, found = console.user(ANN), "/mail", []
    while more := re.search(r'rel="next" href="(.*?)">Search further back', text := ann.get(path).text):
        path, found = more[1], found + re.findall(r'href="/mail/(\w+)"', text)
    assert found == [record.id for record in console.app.history.search(ADMINISTRATOR, HistoryQuery()).items]


def test_undo_takes_back_no_more_than_the_preview_showed(console):
    app, ann = console.app, console.user(ANN)
    app.teaching.learn(Actor.user(ANN), mail.ham(100), "spam")
    app.teaching.learn(Actor.user(BOB), mail.ham(100), "spam")
    shown = re.search(r'name="shown" value="(.*?)"', ann.get("/undo").text)[1]
    app.teaching.learn(Actor.user(ANN), mail.ham(101), "ham")
    ann.submit("/undo", shown=shown)
    left = app.lessons.search(ADMINISTRATOR, LessonQuery(source="user")).items
    assert [(one.reporter, one.label) for one in left] == [(BOB, "spam"), (ANN, "ham")]


def test_the_overview_counts_each_kind(open_console):
    console = open_console(hold_at=500)
    for raw in mail.ham(100), mail.ham(101), mail.ham(102), mail.spam(100), mail.spam(101), mail.GTUBE:
        receive(console.app, raw, ANN)
    record = console.app.history.search(ADMINISTRATOR, HistoryQuery()).items[0]
    swept = record._replace(id=history.new_ids(1)[0], action="sweep")
    history.add(console.app._parts.db, [(swept, np.zeros(0, np.uint32))], 1 << 30)
    assert "Moved to Junk later" in console.user(ANN).read("/mail")
    page = console.staff("boss").read("/overview")
    assert "Messages in 24 hours 6 Spam among them 3 50% Held now 1 Lessons 60" in page
    assert time.strftime("%m-%d 3 2 1") in page


def test_a_release_that_fails_says_that_the_message_is_still_held(open_console):
    console = open_console(relay=f"127.0.0.1:{free_port()}")
    receive(console.app, mail.spam(100), ANN)
    ann, [held] = console.user(ANN), held_for(console.app, ANN)
    page = ann.read(ann.submit(f"/held/{held.id}/release", allow="yes").headers["location"])
    assert (
        "It is still held" in page and held.subject in page and "No sender is listed" in ann.read("/senders")
    )


def test_a_report_during_a_pause_says_why_it_is_not_taken(console):
    copy = receive(console.app, mail.ham(100), ANN)
    console.app.maintenance.set_paused(ADMINISTRATOR, True)
    assert "filter is paused" in words(console.user(ANN).submit(f"/mail/{copy.id}/report", label="spam"))


def test_with_redis_down_pages_say_so(open_engine, start_redis):
    redis = start_redis()
    console = Console(open_engine(redis=redis.url).app)
    boss, link = console.staff("boss"), console.app.links.sign(ADMINISTRATOR, ANN)
    redis.kill()
    for page in boss.get("/overview"), boss.submit("/pause"), boss.log_in("boss"), boss.get(f"/link/{link}"):
        assert (
            page.status_code == 503 and "Redis is down" in words(page) and str(redis.port) not in words(page)
        )


def test_an_administrator_gets_in_while_redis_is_full(console):
    console.staff("boss")
    with console.app._parts.db.client() as client:
        client.config_set("maxmemory", 1)
    visitor = console.stranger()
    assert visitor.log_in("boss").status_code == 303 and "Logged in" in visitor.read("/log")


def test_the_log_is_bounded_and_erase_covers_it(console, monkeypatch):
    app = console.app
    monkeypatch.setattr(audit, "MOST_ENTRIES", 5)
    console.staff("boss").submit("/senders/add", kind="block", sender="x@example.net", user=ANN)
    app.audit.note(Who("root", COMMAND), "block", BOB, ANN)
    app.audit.note(Who(ANN, "help desk"), "release", BOB)
    for user in [BOB] * 10 + [ANN]:
        console.user(user).submit("/senders/add", kind="allow", sender="y@example.net")

    def logged(by_users):
        return [entry.who for entry in app.audit.search(ADMINISTRATOR, by_users).items]

    assert (logged(False), logged(True)) == ([ANN, "root", "boss"], [ANN] + [BOB] * 4)
    app.erasure.erase(ADMINISTRATOR, ANN)
    assert (logged(False), logged(True)) == ([ANN], [BOB] * 4)
