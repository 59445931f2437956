import os

import pytest

from filterd.app.checker import policy_of
from filterd.config import load
from filterd.policy.rules import Envelope
from tests.support import mail

RAW = b"From: Boss <boss@partner.example>\r\nSubject: A specialist\r\n\r\n"
RAW += "\uff26\uff52\uff45\uff45\r\nMO\u200bNEY \u4ee3\u5f00\u53d1\u7968".encode()
TO_ALICE = Envelope("bounce@lists.example", ["Alice+x@example.org"], "192.0.2.7")


def decide(score, envelope=TO_ALICE, raw=RAW, **settings):
    return policy_of(load(os.devnull, {}, **settings)).decide(raw, envelope, score)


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


def test_among_domains_the_most_lenient_decides():
    thresholds = {"Strict.example": {"tag_at": 2, "reject_at": 3}}
    assert decide(4, Envelope("", ["a@strict.EXAMPLE"]), thresholds=thresholds).action == "reject"
    assert (
        decide(4, Envelope("", ["a@strict.example", "b@example.org"]), thresholds=thresholds).action == "pass"
    )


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


def test_a_recipient_rule_needs_every_recipient():
    envelope = Envelope("", ["postmaster@example.org", "alice@example.org"])
    assert decide(9, envelope, rules=rule(action="allow", recipient=["postmaster@"])).verdict == "spam"


def test_a_display_name_is_not_the_sender():
    raw = b'From: "<boss@partner.example>" <eve@evil.example>\r\n\r\n'
    assert decide(8, raw=raw, rules=rule(action="allow", sender=["partner.example"])).rules == []


@pytest.mark.parametrize(
    ("word", "fires"), [("free money", True), ("\u53d1\u7968", True), ("cialis", False), ("boss", False)]
)
def test_keywords_match_whole_words_as_a_reader_sees_them(word, fires):
    assert decide(1, rules=rule(keywords=[word], score=2.5)).score == (3.5 if fires else 1)
