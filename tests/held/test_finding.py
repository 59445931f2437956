"""Who sees which held mail, and the links that stand in for a login."""

import time

import pytest

from filterd.app import ADMINISTRATOR, Actor, BadLink, Link, NotHeld
from filterd.app.access.actors import NotAllowed, Role
from filterd.store import held
from tests.support import mail

ANN, BOB, ZOE = "ann@example.org", "bob@example.org", "zoe@example.com"
DESK = Actor(Role.HELP_DESK, ("@example.org",))


def letter(subject, author="Eve <eve@shop.example>", body="Buy now"):
    return f"From: {author}\r\nSubject: {subject}\r\n\r\n{body}\r\n".encode()


def test_each_sees_and_acts_on_only_their_own(holder, sink):
    ann, bob, zoe = (holder.hold(letter(to), to) for to in ("Ann+x@example.org", BOB, ZOE))
    mine = holder.app.held
    for actor, theirs in (Actor.user(ANN), [ann]), (DESK, [bob, ann]), (ADMINISTRATOR, [zoe, bob, ann]):
        assert holder.listed(actor) == theirs and mine.count(actor) == len(theirs)
    for call in mine.get, mine.text, mine.release, mine.discard:
        for actor in Actor.user(ANN), DESK:
            with pytest.raises(NotHeld):
                call(actor, zoe.id)
    with pytest.raises(NotAllowed):
        holder.listed(Actor.user(ANN), recipient="@example.org")
    with pytest.raises(NotAllowed):
        mine.text(DESK, ann.id)
    assert mine.text(Actor.user(ANN), ann.id) == mine.text(ADMINISTRATOR, ann.id) == "Buy now"

    mine.release(DESK, bob.id)
    mine.discard(Actor.user(ANN), ann.id)
    assert [one.recipients for one in sink.deliveries] == [[BOB]] and holder.listed() == [zoe]


def test_a_search_meets_every_condition_and_reads_no_content(open_holder, monkeypatch):
    holder = open_holder()
    first = holder.hold(letter("=?utf-8?B?5Y+R56Wo?=  ÉTÉ"), "al@example.org")
    time.sleep(0.003)
    others = [holder.hold(letter(f"offer {n}", "b@other.example"), BOB) for n in range(7)][::-1]
    holder = open_holder(aliases={"al@example.org": ANN})
    holder.db._client().delete(held.Keys.of(holder.db).bodies)
    monkeypatch.setattr(held, "PAGE", 2)
    assert holder.listed(subject="发票 été") == holder.listed(recipient=ANN) == [first]
    assert holder.listed(sender="shop.example") == holder.listed(until=others[-1].time) == [first]
    assert holder.listed(sender="B@other.example") == holder.listed(since=others[-1].time) == others
    assert holder.listed(sender="x@spam.example", recipient="@example.org") == [*others, first]
    assert holder.listed(subject="shop.example") == holder.listed(subject="offer", recipient=ANN) == []
    assert (first.author_name, first.hold_at) == ("Eve", 5)
    assert [finding.name for finding in first.findings] == ["spammer"]


def test_html_is_read_as_text(holder):
    page = mail.part(b"text/html", b"<script>run()</script><p>Hello <b>you</b></p>")
    file = mail.part(b"application/pdf; name=bill.pdf", b"%PDF")
    either = mail.multipart(mail.part(b"text/plain", b"decoy"), page, kind=b"multipart/alternative")
    one = holder.hold(mail.multipart(either, file))
    assert holder.app.held.text(ADMINISTRATOR, one.id) == "Hello you\n\n[bill.pdf]"


def test_a_link_holds_only_whole_in_time_and_for_its_store(holder, open_holder):
    links = holder.app.links
    with pytest.raises(BadLink):
        links.verify("e30.")
    token = links.sign(ADMINISTRATOR, "Ann+x@example.org", "a" * 32)
    assert open_holder().app.links.verify(token) == Link(ANN, "a" * 32)
    assert links.verify(links.sign(Actor.user(ANN), ANN)) == Link(ANN, None)
    changed = [token[:at] + "AB"[token[at] == "A"] + token[at + 1 :] for at in range(len(token))]
    foreign = open_holder(redis_prefix="other").app.links.sign(ADMINISTRATOR, ANN)
    expired = links.sign(ADMINISTRATOR, ANN, expires=time.time() - 1)
    for bad in *changed, token[:-1], token + "=", "", "é.é", foreign, expired:
        with pytest.raises(BadLink):
            links.verify(bad)
    for actor in DESK, Actor.user(BOB):
        with pytest.raises(NotAllowed):
            links.sign(actor, ANN)
