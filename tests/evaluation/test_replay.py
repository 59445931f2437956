from collections import Counter

import pytest

from filterd.config import Config
from filterd.corpus import Item
from filterd.errors import InputError
from filterd.evaluation import describe
from filterd.evaluation.classes import classes_of
from filterd.evaluation.learner import Learner
from filterd.evaluation.replay import Feedback, Replay, split


def item(label, text):
    return Item(text, label, f"Subject: {text}\n\n{text}\n".encode)


def diary(labels, scores=None, **feedback):
    """What happens, in order: a number where that message is judged, and "1s" where it is learned as spam."""
    items = [item({"h": "ham", "s": "spam"}[label], str(n)) for n, label in enumerate(labels, 1)]
    events, given, learner = [], iter(scores or [0.0] * len(items)), Learner(Config())
    numbers = iter(range(1, len(items) + 1))
    learner.model.score = lambda _: events.append(str(next(numbers))) or next(given)
    learner.learn = lambda label, message: events.append(message.item.name + label[0])
    outcomes = list(
        Replay(learner, classes_of(items, Config()), Feedback(**feedback), pytest.fail).online(items)
    )
    assert "".join(outcome.label[0] for outcome in outcomes) == labels
    return " ".join(events)


def test_each_message_is_judged_before_it_is_learned():
    assert diary("hsh") == "1 1h 2 2s 3 3h"


def test_late_reports():
    assert diary("hshs", delay=2) == "1 2 3 1h 4 2s"


def test_wrong_reports():
    assert diary("hshh", wrong_every=2) == "1 1h 2 2h 3 3h 4 4s"


def test_only_mistakes_are_reported_and_zero_counts_as_ham():
    assert diary("hshss", [-1, 1, 0, 0, 1], errors_only_after=1) == "1 1h 2 3 4 4s 5"


def test_a_user_who_is_wrong_sees_a_right_verdict_as_a_mistake():
    assert diary("hshs", [-1, 1, -1, -1], errors_only_after=0, wrong_every=2) == "1 2 2h 3 4"


def taught(*lessons):
    learner = Learner(Config())
    for label, text in [("ham", "lunch at noon"), ("spam", "cheap pills now"), *lessons]:
        learner.learn(label, learner.read(item(label, text)))
    return learner.model.score(learner.read(item(None, "win cash at noon")).features)


def test_a_repeated_lesson_changes_nothing():
    assert taught(("spam", "win cash"), ("spam", "win cash")) == taught(("spam", "win cash")) != taught()


def test_a_new_label_replaces_the_old_lesson():
    assert taught(("ham", "win cash"), ("spam", "win cash")) == pytest.approx(taught(("spam", "win cash")))


def test_what_was_added_after_delivery_is_not_read():
    raw = b"Subject: hi\n\nlunch\n"
    delivered = b"X-Folder: Junk\nX-Filterd-Id: " + b"a" * 32 + b"\n" + raw
    assert Learner(Config()).read(Item("", "ham", lambda: delivered)).raw == raw


def test_a_split_is_by_class_and_by_seed():
    items = [item("spam" if n < 20 else "ham", str(n)) for n in range(100)]
    learned, held = split(items, 0.2, 1)
    assert Counter(one.label for one in held) == {"spam": 4, "ham": 16}
    assert sorted(learned + held, key=lambda one: int(one.name)) == items
    assert {one.label for one in learned[:5]} == {"spam", "ham"}
    assert split(items, 0.2, 1)[1] == held != split(items, 0.2, 2)[1]


def test_a_stray_label_is_not_quietly_ham():
    with pytest.raises(InputError, match="c: the label 'spma'"):
        classes_of([item("ham", "a"), item("spam", "b"), item("spma", "c")], Config())


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("Lunch at noon", "Latin"),
        ("Ｃａｆé", "Latin"),
        ("代开发票请加 QQ now", "Han"),
        ("会議は明日です", "Japanese"),
        ("Привет, Al", "Cyrillic"),
        ("안녕하세요", "Hangul"),
        ("<p style='font-family: sans-serif'>&#21457;&#31080;</p>", "Han"),
        ("12345 :-)", "No letters"),
    ],
)
def test_scripts(text, script):
    assert describe.script(f"Content-Type: text/html; charset=utf-8\n\n{text}".encode()) == script
