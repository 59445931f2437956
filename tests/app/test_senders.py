"""Lists, correspondents, reputation and impersonation, through the application layer."""

import io
import time

import pytest

from filterd import InputError
from filterd.app import ADMINISTRATOR, Actor
from filterd.app.access.actors import NotAllowed, Role
from filterd.app.correspondence import Sent
from filterd.learning.teaching_rules import ADMINISTRATOR as TEACHER
from tests.support import mail
from tests.support.processes import eventually

ANN, BOB, CAT, DAN = (f"{name}@example.org" for name in ("ann", "bob", "cat", "dan"))
SHOP, US = "orders@shop.example", "mx.example.org"


def sent_by(author, raw, result="pass", **headers):
    """`result` is DMARC's; with "none" our verifier found nothing, and with None it did not look."""
    lines = [f"Authentication-Results: {US}; dmarc={result} header.from={author.partition('@')[2]}"] * bool(
        result
    )
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    head = "".join(line + "\r\n" for line in lines).encode()
    return head + raw.replace(mail.headers(raw)["From"].encode(), author.encode())


PITCH = mail.spam(100)


@pytest.fixture
def open_site(open_engine):
    def open_one(**settings):
        engine = open_engine(**{"authserv_ids": [US]} | settings)
        if not engine.app.is_trained:
            taught = [
                (label, engine.sample(mail.message(label, n))) for n in range(60) for label in ("spam", "ham")
            ]
            engine.teacher.learn(taught, TEACHER)
        return engine

    return open_one


@pytest.fixture(params=["followed", "asked"])
def engine(request, open_site):
    return open_site(follow=request.param == "followed")


def points(checked):
    return {finding.name: finding.points for finding in checked.findings if finding.name != "BAYES"}


def write(engine, to, raw=None, user=ANN, when=None):
    raw = raw or mail.ham(200)
    engine.app.correspondence.note(Actor.user(user), user, [Sent(raw, to, when or time.time())])
    return mail.headers(raw)["Message-ID"]


@pytest.mark.parametrize("owner", [ANN, "@example.org", ""])
@pytest.mark.parametrize("listed", [SHOP, "Shop.example"])
def test_allow_is_certain_if_proven_a_nudge_if_unknown_and_nothing_if_failed(engine, owner, listed):
    engine.app.lists.add(ADMINISTRATOR, "allow", listed, owner)
    proven, unknown, failed = (
        engine.check(sent_by(SHOP, PITCH, result), ANN) for result in ("pass", None, "fail")
    )
    assert (proven.verdict, proven.score) == ("ham", -100)
    assert points(unknown) == {"ALLOWED": -5} and "ALLOWED" not in points(failed) and failed.verdict == "spam"
    assert (engine.check(sent_by(SHOP, PITCH), "eve@example.net").verdict == "ham") == (owner == "")
    assert engine.check(sent_by("eve@evil.example", PITCH), ANN, sender=SHOP).verdict == "spam"
    assert engine.check(sent_by("SRS0=a=b=shop.example=orders@evil.example", PITCH), ANN).verdict == "spam"


def test_block_always_holds(open_site):
    engine = open_site(rules=[{"name": "ours", "recipient": ANN, "action": "allow"}])
    lists = engine.app.lists
    lists.add(ADMINISTRATOR, "block", "@shop.example", ""), lists.add(Actor.user(ANN), "allow", SHOP, ANN)
    answered = write(engine, [SHOP])
    for raw, sender in (
        (sent_by(SHOP, mail.ham(1), In_Reply_To=answered), ""),
        (mail.ham(1), '"Orders"@shop.example.'),
    ):
        assert (checked := engine.check(raw, ANN, sender)).verdict == "spam" and checked.score >= 100
    assert not lists.remove(ADMINISTRATOR, "@shop.example", "", "allow")
    assert (
        lists.remove(ADMINISTRATOR, "@shop.example", "")
        and engine.check(mail.ham(1), ANN, SHOP).verdict == "ham"
    )


def test_each_keeps_only_their_own_lists(open_site):
    lists, desk = open_site().app.lists, Actor(Role.HELP_DESK, ("@example.org",))
    for owner in ANN, BOB, "@example.org", "eve@example.net", "":
        lists.add(ADMINISTRATOR, "allow", SHOP, owner)
    assert [entry.owner for entry in lists.search(Actor.user(ANN)).items] == [ANN]
    first = lists.search(desk, size=2)
    assert [one.owner for one in first.items + lists.search(desk, cursor=first.next).items] == [
        "@example.org",
        ANN,
        BOB,
    ]
    for actor, owner in (
        (Actor.user(ANN), BOB),
        (Actor.user(ANN), "@example.org"),
        (desk, ""),
        (desk, "eve@example.net"),
    ):
        for call in lists.add, lambda actor, _, sender, owner: lists.remove(actor, sender, owner):
            with pytest.raises(NotAllowed):
                call(actor, "block", SHOP, owner)
    for wrong in "", "@", "shop", "*.example", "a b@shop.example", "a@b.example, c@d.example":
        with pytest.raises(InputError, match="expected an address"):
            lists.add(ADMINISTRATOR, "block", wrong, "")


def test_a_true_reply_and_a_proven_correspondent_are_not_junked_for_that_user(engine):
    asked = write(engine, [SHOP, "pal@gmail.com"])
    engine.senders.refresh()

    def verdict(author, result, user=ANN, **headers):
        return engine.check(sent_by(author, PITCH, result, **headers), user).verdict

    assert (
        verdict(SHOP, None, In_Reply_To=asked)
        == verdict("sales@shop.example", "pass", References=asked)
        == "ham"
    )
    assert verdict(SHOP, "pass") == verdict("pal@gmail.com", "pass") == "ham"
    assert {
        verdict(SHOP, None),
        verdict(SHOP, "pass", BOB, In_Reply_To=asked),
        verdict(SHOP, "fail", In_Reply_To=asked),
        verdict(SHOP, None, In_Reply_To="<made-up@example.org>"),
        verdict("eve@evil.example", "pass", In_Reply_To=asked),
        verdict("eve@gmail.com", "pass", In_Reply_To=asked),
        verdict("sales@shop.example", "pass"),
        verdict("sales@shop.example", None, In_Reply_To=asked),
    } == {"spam"}
    engine.learn(sent_by(SHOP, mail.spam(101)), "spam", ANN)
    assert verdict(SHOP, "pass") == verdict(SHOP, "pass", In_Reply_To=asked) == "spam"


def test_a_reader_of_a_message_cannot_pass_for_its_writers_colleague(open_site):
    engine = open_site()
    asked = write(engine, ["eve@evil.example", BOB])
    checked = engine.check(sent_by(BOB, PITCH, "none", In_Reply_To=asked), ANN)
    assert checked.verdict == "spam" and points(checked) == {"REPLY": -5}


def test_reports_on_a_companys_other_mail_do_not_junk_a_correspondent(open_site):
    engine = open_site()
    asked = write(engine, [SHOP])
    engine.learn(sent_by("news@shop.example", mail.message("news", 0)), "ham", BOB)
    assert engine.check(sent_by(SHOP, PITCH, "none", In_Reply_To=asked), ANN).verdict == "ham"
    engine.learn(sent_by("news@shop.example", mail.message("news", 1)), "spam", ANN)
    assert points(engine.check(sent_by(SHOP, mail.ham(1)), ANN))["CORRESPONDENT"] < 0


@pytest.mark.parametrize("result", [None, "none", "pass"])
@pytest.mark.parametrize("author", ["a@bank.example", "a@examp1e.org"])
def test_an_honest_sender_who_looks_forged_can_be_rescued(open_site, author, result):
    engine = open_site()
    engine.learn(sent_by("b@bank.example", mail.ham(300)), "ham", BOB)
    engine.learn(sent_by(author, mail.spam(100, words=400), result), "ham", ANN)
    assert engine.check(sent_by(author, mail.spam(100, copy=1, words=400), result), ANN).verdict == "ham"


def test_short_names_are_alike_by_chance(open_site):
    assert not points(open_site().check(sent_by("a@liu.edu", mail.ham(1), None), "ann@iu.edu"))


@pytest.mark.parametrize(
    "author",
    ["p@pest.example (<x@y.test>)", 'p@pest.example "<x@y.test>"', "<p@pest.example> (a (<x@y.test>))"],
)
def test_an_address_in_a_comment_does_not_hide_the_author(open_site, author):
    engine = open_site()
    engine.app.lists.add(ADMINISTRATOR, "block", "p@pest.example", "")
    assert "BLOCKED" in points(engine.check(sent_by(author, mail.ham(1), None), ANN))


@pytest.mark.parametrize(
    ("raw", "to", "days_ago"),
    [
        (b"Auto-Submitted: auto-replied\r\n" + mail.ham(200), [SHOP], 0),
        (b"Precedence: bulk\r\n" + mail.ham(200), [SHOP], 0),
        (mail.spam(200), [SHOP], 0),
        (mail.ham(200), [SHOP, *(f"{n}@example.net" for n in range(50))], 0),
        (mail.ham(200), [SHOP, "spam@filterd.internal"], 0),
        (mail.ham(200), [SHOP], 367),
    ],
    ids=["automatic", "bulk", "spam", "many", "report", "expired"],
)
def test_some_mail_makes_no_correspondent(open_site, raw, to, days_ago):
    engine = open_site()
    write(engine, to, raw, when=time.time() - days_ago * 86400)
    assert engine.check(sent_by(SHOP, PITCH), ANN).verdict == "spam"


def test_a_flood_of_new_addresses_stops_counting_and_pushes_out_none(open_site):
    engine = open_site()
    write(engine, [SHOP], when=time.time() - 86400)
    for batch in range(12):
        write(engine, [f"a@{batch}x{n}.example" for n in range(50)])
    verdicts = [
        engine.check(sent_by(author, PITCH), ANN).verdict
        for author in (SHOP, "a@0x0.example", "a@11x0.example")
    ]
    assert verdicts == ["ham", "ham", "spam"]


def test_a_known_shops_new_kind_of_mail_arrives_and_undo_takes_that_back(open_site):
    engine, receipt = open_site(), sent_by("receipts@mail.shop.example", PITCH)

    def credit(user):
        return points(engine.check(receipt, user)).get("REPUTATION", 0)

    for number, user in enumerate((ANN, BOB, CAT)):
        engine.learn(sent_by(SHOP, mail.message("news", number)), "ham", user)
        assert (credit(user), credit(DAN)) == (-15, (-2, -8, -12)[number])
    assert (
        engine.check(receipt, DAN).verdict != "spam"
        and points(open_site().check(receipt, DAN))["REPUTATION"] == -12
    )
    assert "REPUTATION" not in points(engine.check(sent_by(SHOP, PITCH, None), DAN))

    engine.learn(sent_by(SHOP, mail.message("news", 0)), "spam", ANN)
    assert (credit(ANN), credit(DAN)) == (5, 0)
    engine.undo(reporter=ANN, label="spam")
    assert credit(DAN) == -12
    engine.undo(source="user")
    assert credit(ANN) == credit(DAN) == 0 and engine.app.maintenance.verify(ADMINISTRATOR).faults == []


def test_a_domain_that_anyone_can_sign_up_at_earns_nothing_as_a_whole(open_site):
    engine = open_site()
    for number, user in enumerate((ANN, BOB, CAT)):
        engine.learn(sent_by("pal@gmail.com", mail.ham(300 + number)), "ham", user)
    assert "REPUTATION" in points(engine.check(sent_by("pal@gmail.com", PITCH), DAN))
    assert "REPUTATION" not in points(engine.check(sent_by("eve@gmail.com", PITCH), ANN))
    with engine.db.client() as client:
        assert not any(b"pal@" in entry for entry in client.zrange(engine.db.keys.catalog, 0, -1))


def test_an_imitation_of_a_rescued_statement_stays_in_junk(open_site):
    engine, bank = (
        open_site(rules=[{"name": "bank", "sender": "bank.example", "action": "allow"}]),
        "info@bank.example",
    )
    engine.learn(sent_by(bank, mail.spam(100, words=400)), "ham", ANN)
    copy = mail.spam(100, copy=1, words=400)
    assert engine.check(sent_by(bank, copy), ANN).verdict == "ham"
    for author, result, finding in (
        (bank, "fail", "PROOF_FAILED"),
        (bank, "none", "PROOF_FAILED"),
        ("info@bannk.example", "pass", "LOOKALIKE"),
        ("info@bank.example.login.test", "pass", "LOOKALIKE"),
    ):
        checked = engine.check(sent_by(author, copy, result), ANN)
        assert checked.verdict == "spam" and points(checked)[finding] > 0 and "bank" not in points(checked)
        assert sum(one.points for one in checked.findings) == pytest.approx(checked.score, abs=0.01)
    assert "LOOKALIKE" in points(engine.check(sent_by("boss@examp1e.org", mail.ham(1), None), ANN))


def test_a_list_that_always_fails_its_proof_can_still_be_rescued(open_site):
    engine = open_site()
    engine.learn(sent_by("poster@a.example", mail.spam(100, words=400), "fail"), "ham", ANN)
    assert (
        engine.check(sent_by("poster@a.example", mail.spam(100, copy=1, words=400), "fail"), ANN).verdict
        == "ham"
    )


def test_rules_match_headers_and_findings_and_all_shows_in_the_headers(open_site):
    rules = [
        {"name": "list", "headers": {"List-ID": ["Other", "<news.shop"], "X-Any": ""}, "score": -1.5},
        {"name": "forged", "sender": "shop.example", "findings": "proof_failed", "action": "deny"},
        {"name": "partner", "sender": "shop.example", "findings": ["PROVEN"], "action": "allow"},
    ]
    engine = open_site(rules=rules)
    checked = engine.check(
        sent_by(SHOP, PITCH, List_Id="=?utf-8?q?=3CNews.shop.example=3E?=", X_Any="1"), ANN
    )
    assert points(checked) == {"PROVEN": 0, "list": -1.5, "partner": -100} and checked.verdict == "ham"
    assert (
        "\r\n\t* -1.50 list A site rule matches it by its headers\r\n"
        in dict(checked.headers)["X-Spam-Report"]
    )
    assert engine.check(sent_by(SHOP, mail.ham(1), "fail", List_Id="<news.shop.example>"), ANN).rules == [
        "PROOF_FAILED",
        "forged",
    ]
    assert engine.check(sent_by("eve@evil.example", PITCH), ANN, sender=SHOP).verdict == "spam"


def test_backup_restore_and_erase_cover_it_all(open_site, open_engine):
    engine, other = open_site(), open_engine(redis_prefix="other", authserv_ids=[US], follow=True)
    lists = engine.app.lists
    lists.add(ADMINISTRATOR, "block", "a@pest.example", ANN), lists.add(ADMINISTRATOR, "allow", ANN, BOB)
    write(engine, [SHOP]), write(engine, [ANN, "pal@gmail.com"], user=CAT)
    engine.learn(sent_by("a@news.example", mail.ham(300)), "ham", ANN)
    asked = [
        ("a@pest.example", ANN),
        (ANN, BOB),
        (SHOP, ANN),
        (ANN, CAT),
        ("a@news.example", ANN),
        ("pal@gmail.com", CAT),
    ]

    def found(site):
        return [site.check(sent_by(author, PITCH), user).rules[1:] for author, user in asked]

    everything = [
        ["BLOCKED"],
        ["ALLOWED"],
        ["CORRESPONDENT"],
        ["CORRESPONDENT"],
        ["REPUTATION"],
        ["CORRESPONDENT"],
    ]
    assert found(engine) == everything
    engine.app.maintenance.backup(ADMINISTRATOR, file := io.BytesIO())
    other.app.lists.add(ADMINISTRATOR, "block", SHOP, "")
    other.app.maintenance.restore(ADMINISTRATOR, io.BytesIO(file.getvalue()), "file", replace=True)
    eventually(lambda: found(other) == everything)

    other.app.erasure.erase(ADMINISTRATOR, ANN)
    eventually(lambda: found(other) == [[], [], [], [], [], ["CORRESPONDENT"]])
    with other.db.client() as client:
        client.config_set("rdbcompression", "no")
        assert not [key for key in client.scan_iter("other:*") if b"ann@" in client.dump(key)]
    other.app.erasure.erase(ADMINISTRATOR, "@gmail.com")
    eventually(lambda: found(other) == [[]] * 6)


def test_lists_reach_every_worker_and_hold_while_redis_is_down(shared_site, redis, sink):
    daemon = shared_site.serve("--workers", "2")
    lines = f'\ufeff# Pests\r\n\r\n"{SHOP}"\r\nEve <eve@evil.example>;\r\n'.encode()
    assert shared_site.run("block", "-", "--user", ANN, stdin=lines).out == f"blocked 2 senders for {ANN}\n"
    assert (
        "line 2: expected an address"
        in shared_site.run("allow", "-", stdin=b"a@b.example\nSenders", status=2).err
    )
    assert [entry["sender"] for entry in shared_site.json("lists")] == ["eve@evil.example", SHOP]

    def scores():
        return {daemon.score(sent_by(SHOP, mail.ham(1), None), ANN) for _ in range(12)}

    eventually(lambda: scores() == {100})
    redis.kill()
    eventually(lambda: not daemon.metric("store_up"))
    assert scores() == {100}
    redis.start()
    shared_site.run("block", SHOP, "--user", ANN, "--remove")
    eventually(lambda: max(scores()) < 0)
