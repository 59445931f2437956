import os

import pytest

from filterd import InputError
from filterd.checks import bayes, gtube, site_rules
from filterd.checks.check import Mail
from filterd.config import load
from filterd.mail.envelope import Envelope
from tests.support import mail

RAW = b"From: Boss <boss@partner.example>\r\nSubject: A specialist\r\n\r\n"
RAW += "\uff26\uff52\uff45\uff45\r\nMO\u200bNEY \u4ee3\u5f00\u53d1\u7968".encode()
TO_ALICE = Envelope("bounce@lists.example", ["Alice+x@example.org"], "192.0.2.7")


def decide(score, envelope=TO_ALICE, raw=RAW, **settings):
    config = load(os.devnull, {}, **settings)
    message, policy = Mail(raw, envelope, config), config.policy()
    [recipient] = message.recipients
    findings = [] if score is None else bayes.findings_of(score, score)
    findings += [one for check in (site_rules, gtube) for one in check.check(message, policy)(recipient, [])]
    return policy.decide(findings, recipient)


def to(recipient):
    return Envelope("", [recipient])


def rule(**fields):
    return [{"name": "r", **fields}]


@pytest.mark.parametrize(
    ("score", "verdict", "action"),
    [
        (None, "unscored", "pass"),
        (0, "ham", "pass"),
        (4.99, "unsure", "pass"),
        (4.996, "spam", "tag"),
        (8, "spam", "quarantine"),
        (12, "spam", "reject"),
    ],
)
def test_thresholds(score, verdict, action):
    decision = decide(score, reject_at=12, quarantine="q@example.org", quarantine_at=8)
    assert (decision.verdict, decision.action) == (verdict, action)


def test_low_thresholds_are_obeyed_but_never_catch_unscored_mail():
    assert decide(3, reject_at=2)[:2] == ("spam", "reject")
    assert decide(0, tag_at=0).verdict == decide(-1, tag_at=-2).verdict == "spam"
    assert decide(None, reject_at=-2)[:2] == ("unscored", "pass")


def test_nothing_is_rejected_by_default_or_while_observing():
    assert decide(None, raw=mail.GTUBE).action == "tag"
    assert decide(50, reject_at=10, observe=True)[:2] == ("spam", "pass")


@pytest.mark.parametrize("name", ["Bücher.example", "@xn--bcher-kva.example.", "Ann@bücher.example"])
@pytest.mark.parametrize(
    "recipient", ["ann+x@XN--bcher-kva.example", '"ann"@bücher.example.', "a.n@example.org"]
)
def test_a_threshold_holds_for_every_spelling_and_alias(name, recipient):
    settings = {
        "thresholds": {name: {"tag_at": 2, "reject_at": 3}},
        "aliases": {"a.n@example.org": "ann@bücher.example"},
    }
    assert decide(4, to(recipient), **settings).action == "reject"
    assert decide(4, to("bob@example.org"), **settings).action == "pass"


def test_a_users_thresholds_build_on_their_domains():
    thresholds = {"example.org": {"tag_at": 2, "reject_at": 9}, "ann@example.org": {"tag_at": 7}}
    actions = [decide(score, to("ann@example.org"), thresholds=thresholds).action for score in (6, 7, 9)]
    assert actions == ["pass", "tag", "reject"]


@pytest.mark.parametrize("off", ["off", "OFF", False])
def test_off_is_off(off):
    settings = {"quarantine": "q@example.org", "thresholds": {"strict.example": {"quarantine_at": 6}}}
    assert decide(50, quarantine_at=off, **settings).action == decide(50, quarantine_at=off).action == "tag"
    assert decide(50, to("a@strict.example"), quarantine_at=off, **settings).action == "quarantine"
    settings["thresholds"] = {"example.org": {"quarantine_at": off}}
    assert decide(50, **settings).action == "tag"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        (
            {"thresholds": {"example.org": {"quarantine_at": 9}}},
            "for @example.org needs a quarantine address",
        ),
        ({"thresholds": {"ann@example.org": {"tag_at": 20}}, "reject_at": 9}, "below tag_at"),
        ({"thresholds": {"*.example.org": {"tag_at": 9}}}, "no wildcard"),
        ({"thresholds": {"ann@": {"tag_at": 9}}}, "expected user@domain or a domain"),
        ({"thresholds": {"example": {"org": {"tag_at": 9}}}}, "needs quotes"),
        ({"thresholds": {"a.example": {"tag_at": 9}, "@A.example": {"tag_at": 8}}}, "twice"),
        ({"thresholds": {"a.example": {"tag_at": 9, "Tag-At": 8}}}, "twice"),
        ({"rules": [{"name": "r", "action": "allow", "client": [], "recipient": "a@"}]}, "empty client"),
        ({"aliases": {"@example.net": "ann@example.org"}}, "@domain"),
        ({"domains": ["*.example.org"]}, "no wildcard"),
        ({"tls_key": "key.pem"}, "needs tls_cert"),
        ({"relay_ca": "ca.pem", "relay_tls": "off"}, "no effect"),
    ],
)
def test_a_setting_that_could_not_take_effect_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        load(os.devnull, {}, **settings)


def test_a_renamed_setting_keeps_its_old_name(tmp_path):
    (file := tmp_path / "filterd.toml").write_text("user_pull = 3")
    configs = load(file, {}), load(os.devnull, {"FILTERD_USER_PULL": "3"}), load(os.devnull, {}, user_pull=3)
    assert [config.user_quota for config in configs] == [3, 3, 3]


@pytest.mark.parametrize(
    "name",
    ['"ann"@example.org', "ann@example.org.", "a.n@example.org", "SRS0=a+=b=example.org=ann@fwd.example"],
)
def test_a_rule_holds_for_every_spelling_and_alias(name):
    aliases = {"a.n@example.org": "ann@example.org"}
    rules = rule(action="deny", sender=["ann@example.org"])
    assert decide(0, Envelope(name, ["bob@example.org"]), rules=rules, aliases=aliases).verdict == "spam"
    assert decide(0, raw=f"From: A <{name}>\r\n\r\n".encode(), rules=rules, aliases=aliases).verdict == "spam"
    rules = rule(action="deny", recipient=["ann@example.org"])
    assert (decide(0, to(name), rules=rules, aliases=aliases).verdict == "spam") == ("SRS" not in name)


def test_forwarded_mail_is_not_the_forwarders_own():
    envelope = Envelope("SRS0=a=b=spam.example=eve@partner.example", ["bob@example.org"])
    assert decide(8, envelope, b"", rules=rule(action="allow", sender=["partner.example"])).rules == []


def test_a_rule_for_an_alias_leaves_its_owners_other_mail_alone():
    settings = {"rules": rule(action="allow", recipient=["postmaster@"])}
    settings["aliases"] = {"postmaster@example.org": "ann@example.org"}
    assert [decide(9, to(f"{name}@example.org"), **settings).verdict for name in ("postmaster", "ann")] == [
        "ham",
        "spam",
    ]


@pytest.mark.parametrize("fields", [{"client": ["192.0.2.0/24"]}, {"recipient": ["alice@"]}])
def test_an_allow_rule_on_what_cannot_be_forged_overrules_everything(fields):
    rules = [*rule(action="allow", **fields), {"name": "no", "action": "deny", "sender": ["partner.example"]}]
    assert decide(40, rules=rules).verdict == "ham"


@pytest.mark.parametrize(
    "fields",
    [{"sender": ["boss@partner.example"]}, {"sender": ["@lists.example"], "recipient": ["example.org"]}],
)
def test_an_allow_rule_on_a_sender_only_lowers_the_score(fields):
    rules = rule(action="allow", **fields) * 3
    assert decide(8, rules=rules).score == 3
    assert decide(12, rules=rules).verdict == "spam"


def test_a_display_name_is_not_the_sender():
    raw = b'From: "<boss@partner.example>" <eve@evil.example>\r\n\r\n'
    assert decide(8, raw=raw, rules=rule(action="allow", sender=["partner.example"])).rules == []


@pytest.mark.parametrize(
    ("word", "fires"), [("free money", True), ("\u53d1\u7968", True), ("cialis", False), ("boss", False)]
)
def test_keywords_match_whole_words_as_a_reader_sees_them(word, fires):
    assert decide(1, rules=rule(keywords=[word], score=2.5)).score == (3.5 if fires else 1)
