"""The history as a help desk uses it, and the names that it and other commands take for a user."""

import pytest

from tests.support import mail
from tests.support.processes import eventually

NEWS = mail.message("newsletter", 1)
INVOICE = NEWS.replace(b"Subject: ", b"Subject: =?utf-8?B?5Y+R56Wo?= Quarterly ")


def recorded(site, count, *query):
    return eventually(lambda: len(found := site.json("history", *query)) == count and found)


def test_a_record_says_what_the_help_desk_asks(site):
    site.configure(rules=[{"name": "lab", "client": ["192.0.2.7"], "score": -1.5}])
    daemon = site.serve()
    with daemon.connect() as client:
        client.say("XFORWARD ADDR=192.0.2.7 IDENT=4F2A1")
        client.send(INVOICE, "张三@xn--fsqu00a.example")
    daemon.send(mail.ham(100))
    [passed, record] = recorded(site, 2)
    assert passed["verdict"] == "ham" and len(passed["tokens"]) == 8
    assert record["subject"].startswith("发票 Quarterly") and record["users"] == ["张三@例子.example"]
    assert (record["client"], record["listener"], record["queue_id"]) == ("192.0.2.7", "smtp", "4F2A1")
    assert [finding["name"] for finding in record["findings"]] == ["BAYES", "lab"]
    assert sum(finding["points"] for finding in record["findings"]) == pytest.approx(
        record["score"], abs=0.011
    )
    for query in (
        ["--subject", "发票"],
        ["--subject", "QUARTERLY"],
        ["--queue-id", "4f2a1"],
        ["--client", "192.0.2.7"],
        ["--recipient", "张三@例子.example."],
        ["--recipient", "@XN--fsqu00a.example"],
    ):
        assert site.json("history", *query) == [record]
    assert "张三@例子.example" in site.run("history").out and "发票" in site.run("history").out
    told = site.run("explain", "--id", record["id"]).out
    assert all(fact in told for fact in ("发票", "192.0.2.7", "4F2A1", "-1.50", "by its sending host"))


def test_a_site_can_keep_subjects_out(shared_site, redis):
    shared_site.configure(history_subjects=False)
    shared_site.serve().send(raw := mail.spam(100))
    [record] = recorded(shared_site, 1)
    words = mail.headers(raw)["Subject"].split()
    assert record["subject"] == "" and record["tokens"]
    assert not any(word in token for word in words for token, _ in record["tokens"])


def test_a_mere_check_is_not_recorded_as_quarantined(site):
    site.configure(quarantine="held@example.org")
    daemon = site.serve()
    assert daemon.post("/v1/check?user=ann@example.org", mail.spam(100))["action"] == "quarantine"
    [record] = recorded(site, 1)
    assert (record["verdict"], record["action"], record["listener"]) == ("spam", "check", "http")
    assert daemon.metric("messages_total", action="quarantine") == 0


@pytest.mark.parametrize("told_by", ["aliases", "alias_files"])
def test_the_readers_of_a_shared_address_find_and_report_its_mail(site, sink, told_by):
    file = site.folder / "virtual"
    file.write_text("# Lists\nTeam@example.org  ann@example.org,\n\tbob@example.org\n")
    settings = {
        "aliases": {"team@example.org": ["ann@example.org", "bob@example.org"]},
        "alias_files": [file],
    }
    site.configure(**{told_by: settings[told_by]})
    daemon = site.serve()
    daemon.send(NEWS, "team@example.org")
    [record] = recorded(site, 1, "--recipient", "bob@example.org")
    assert site.json("history", "--recipient", "team@example.org") == [record]
    forward = mail.inline(f"X-Filterd-Id: {record['id']}")
    assert daemon.report(forward, sender="eve@example.org").startswith("550")
    assert daemon.report(forward, sender="ann@example.org").endswith("1 learned")

    if told_by == "alias_files":
        file.write_text("team@example.org eve@example.org\n")
        eventually(
            lambda: daemon.send(NEWS, "team@example.org") and site.json("history", "--to", "eve@example.org")
        )


def test_mistakes_are_counted_against_the_verdict_that_was_given(site, sink):
    site.configure(rules=[{"name": "pest", "sender": ["pest.example"], "action": "deny"}])
    daemon = site.serve()
    daemon.send(mail.ham(100), sender="a@pest.example"), daemon.send(NEWS)
    junked, passed = (delivery.raw for delivery in sink.deliveries)
    for number in range(2, 12):
        daemon.post("/v1/learn/spam", mail.message("newsletter", number))
    assert daemon.score(NEWS) >= 5 > daemon.score(mail.ham(100))  # New scores would say the opposite.

    def counts():
        return [
            daemon.metric("corrections_total", mistake=f"false_{kind}") for kind in ("positive", "negative")
        ]

    daemon.report(mail.attached(passed), "ham"), daemon.report(mail.attached(mail.spam(300)), "ham")
    assert counts() == [0, 0]
    daemon.report(mail.attached(junked), "ham"), daemon.report(mail.attached(NEWS), "spam")
    assert counts() == [1, 1]


def test_erase_finds_every_spelling_and_an_alias_that_came_later(site):
    daemon = site.serve()
    for name in '"ann"@example.org', "ann@example.org.", "a.n@example.org":
        daemon.send(NEWS, name), daemon.send(mail.ham(100), "bob@example.org", name)
    daemon.send(mail.ham(100), "bob@example.org", "SRS0=ab=cd=example.org=ann@forwarder.example")
    daemon.report(mail.attached(NEWS), sender="a.n@example.org")
    recorded(site, 7)
    site.configure(aliases={"a.n@example.org": "ann@example.org"})
    assert len(site.json("history", "--to", "ann@example.org")) == 3
    assert len(site.json("history", "--from", "ann@example.org")) == 4
    assert site.json("history", "--from", "@forwarder.example") == []
    assert site.json("check", "-", "--user", "ann@example.org", stdin=NEWS)[0]["verdict"] == "spam"
    assert "erased 1 lesson and 7 records" in site.run("erase", "ann@example.org", "--yes").out
    assert {(r["users"][0], r["sender"], r["subject"]) for r in site.json("history")} == {
        ("bob@example.org", "", "")
    }


def test_a_domain_can_be_named_wherever_a_user_can(site):
    daemon, other = site.serve(), mail.message("other", 1)
    for user in "ann@one.example", "bob@one.example", "ann@two.example":
        daemon.send(NEWS, user), daemon.report(mail.attached(NEWS, other), sender=user)
    assert daemon.report(mail.attached(NEWS), sender="@one.example").startswith("550")
    recorded(site, 2, "--recipient", "@one.example")
    assert len(site.json("lessons", "--reporter", "@One.example")) == 4
    site.run("forget", "-", "--user", "@one.example", stdin=other)
    assert "took back 2 lessons" in site.run("undo", "--reporter", "@two.example", "--yes").out

    site.run("train", "--spam", "-", "--user", "@one.example", stdin=mail.ham(100))
    scores = [
        site.score(mail.ham(100), "--user", user)
        for user in ("@one.example", "bob@one.example", "a@two.example")
    ]
    assert scores[0] == scores[1] >= 5 > scores[2]

    assert "erased 3 lessons and 2 records" in site.run("erase", "@one.example", "--yes").out
    assert [record["users"] for record in site.json("history")] == [["ann@two.example"]]
    assert "@one.example" in site.run("erase", "one.example", "--yes", status=2).err
