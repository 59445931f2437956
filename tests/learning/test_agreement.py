"""What one user's report does for the others, and what several users' reports do."""

import pytest

from filterd.learning.teaching_rules import ADMINISTRATOR
from tests.support import mail

OTHER = "other@example.org"
USERS = [f"user{number}@example.org" for number in range(5)]


@pytest.fixture
def engine(open_engine):
    engine = open_engine()
    taught = [(label, engine.sample(mail.message(label, n))) for n in range(80) for label in ("spam", "ham")]
    engine.teacher.learn(taught, ADMINISTRATOR)
    return engine


def novel(topic, number, copy):
    """Most of its words are new, so one full lesson would decide about its copies. Each has some of its own."""
    bodies = mail.message(f"new {number}", 0, words=200), mail.message(f"copy {copy}", number, words=15)
    return mail.message(topic, 1000 + number, copy, words=60) + b"".join(
        x.partition(b"\r\n\r\n")[2] for x in bodies
    )


def is_tagged(engine, raw, user=OTHER):
    return engine.check(raw, user).verdict == "spam"


@pytest.mark.parametrize(("topic", "label"), [("spam", "ham"), ("ham", "spam")])
def test_a_clear_verdict_turns_for_the_reporter_at_once_and_for_others_when_three_agree(engine, topic, label):
    for number in range(8):
        copy = novel(topic, number, 9)
        assert engine.check(copy).score >= 7 if topic == "spam" else engine.check(copy).score <= 0
        engine.learn(novel(topic, number, 0), label, USERS[0])
        assert is_tagged(engine, copy, USERS[0]) == (label == "spam")
        assert is_tagged(engine, copy) == (topic == "spam")
        for at in 1, 2:
            engine.learn(novel(topic, number, at), label, USERS[at])
        assert is_tagged(engine, copy) == (label == "spam")
        engine.undo(source="user")


@pytest.mark.parametrize(("topic", "label"), [("spam", "ham"), ("ham", "spam")])
def test_one_user_does_not_agree_with_themself(engine, topic, label):
    for copy in range(20):
        engine.learn(novel(topic, 0, copy), label, f"Mallory+{copy}@example.org")
    assert is_tagged(engine, novel(topic, 0, 25)) == (topic == "spam")


def test_reports_on_unrelated_mail_are_no_agreement(engine):
    for number, user in enumerate(USERS):
        engine.learn(novel("ham", number, 0), "spam", user)
        assert not is_tagged(engine, novel("ham", number, 9))


def test_users_who_say_the_opposite_count_against(engine):
    for copy, user in enumerate(USERS):
        engine.learn(novel("ham", 0, copy), "ham" if copy < 2 else "spam", user)
    assert not is_tagged(engine, novel("ham", 0, 9))


def test_agreement_counts_past_the_quota(open_engine, engine):
    engine = open_engine(user_quota=1)
    for number in range(3):
        for copy, user in enumerate(USERS[:3]):
            engine.learn(novel("ham", number, copy), "spam", user)
        assert is_tagged(engine, novel("ham", number, 9))
