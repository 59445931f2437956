"""What the model makes of made-up mail: each kind has words of its own, among words that all share."""

import random
from itertools import accumulate, product

import numpy as np
import pytest

from filterd.bayes import UNIT, Model, Personal, PersonalLesson, Settings, calibration
from filterd.tokens import Tokenizer

tokenizer = Tokenizer()
TAG_AT = 5
ZIPF = list(accumulate(1 / rank for rank in range(1, 3001)))
ALL_SETTINGS = [Settings(*pair) for pair in product(("multinomial", "bernoulli"), ("adaptive", "textbook"))]


def words(topic, count, chance, letters):
    ranks = chance.choices(range(3000), cum_weights=ZIPF, k=count)
    return ["".join(random.Random(f"{topic}{rank}").choices(letters, k=6)) for rank in ranks]


def message(kind, number, letters="abcdefghijklmnop", route="one", length=40):
    chance = random.Random(f"{kind}{number}")
    text = words(kind, length, chance, letters) + words("shared", length // 2, chance, letters)
    chance.shuffle(text)
    return tokenizer.features(
        f"Received: from {route}.example ({route} [192.0.2.1]) by mx.example id {route}{number}\n"
        f"Message-ID: <{number}@{route}.example>\nDate: {route}\nFrom: {text[0]}@{kind}.example\n"
        f"Subject: {' '.join(text[:3])}\n\n{' '.join(text)}".encode()
    )


@pytest.fixture(scope="module")
def mail():
    return {kind: [message(kind, number) for number in range(200)] for kind in ("ham", "spam", "news")}


def taught(lessons, settings=ALL_SETTINGS[0]):
    model = Model(settings)
    for label, features in lessons:
        model.add(label, features, model.weigh(label, features))
    return model


def mixed(mail, kinds=("ham", "spam")):
    return [(kind, mail[kind][number]) for number in range(150) for kind in kinds]


@pytest.mark.parametrize("settings", ALL_SETTINGS)
@pytest.mark.parametrize("first", [None, "ham", "spam"])
def test_the_order_of_the_classes_does_not_matter(mail, settings, first):
    model = taught(sorted(mixed(mail), key=lambda lesson: lesson[0] != first), settings)
    assert max(map(model.score, mail["ham"][150:])) < 0
    assert min(map(model.score, mail["spam"][150:])) >= TAG_AT


@pytest.mark.parametrize(("hams", "spams"), [(1, 1), (2, 150), (150, 2)])
def test_a_young_model_does_not_tag_a_new_kind_of_ham(mail, hams, spams):
    model = taught(
        [("ham", one) for one in mail["ham"][:hams]] + [("spam", one) for one in mail["spam"][:spams]]
    )
    assert max(map(model.score, mail["news"])) < TAG_AT / 2


@pytest.mark.parametrize("events", ["multinomial", "bernoulli"])
@pytest.mark.parametrize("letters", ["абвгдежзик", "的一是不了人我在有他"])
def test_a_script_seen_only_in_spam_is_not_evidence(mail, letters, events):
    foreign = [("spam", message("spam", number, letters)) for number in range(50)]
    model = taught(mixed(mail) + foreign, Settings(events))
    assert max(model.score(message("news", number, letters)) for number in range(20)) < TAG_AT / 2


def test_a_script_with_little_ham_is_trusted_little_however_clear_it_is(mail):
    def bare(kind, number):
        return tokenizer.features(" ".join(words(kind, 60, random.Random(number), "абвгдежзик")).encode())

    foreign = [
        (kind, bare(kind, number)) for kind, count in (("ham", 5), ("spam", 150)) for number in range(count)
    ]
    model = taught(mixed(mail) + foreign)
    assert 0 < max(model.score(bare("spam", number)) for number in range(200, 220)) < 2 * TAG_AT


def test_a_lesson_weighs_less_when_it_is_known_or_absurd(mail):
    model = taught(mixed(mail))
    known, absurd, new = (
        model.weigh(label, mail[kind][0])
        for label, kind in [("ham", "ham"), ("spam", "ham"), ("ham", "news")]
    )
    assert known.plain == absurd.plain == new.plain == UNIT
    assert max(known.hard, absurd.hard) < UNIT / 5 < UNIT / 2 < new.hard


@pytest.mark.parametrize("spam_classes", [{"spam"}, {"spam", "news"}, set()])
@pytest.mark.parametrize("events", ["multinomial", "bernoulli"])
def test_categories_are_told_apart_on_either_side(mail, events, spam_classes):
    model = taught(mixed(mail, mail), Settings(events, spam_classes=frozenset(spam_classes)))
    for kind, own in mail.items():
        assert set(map(model.category, own[150:])) == {kind}
        assert {model.score(one) > 0 for one in own[150:]} == {kind in spam_classes}


@pytest.mark.parametrize("settings", ALL_SETTINGS)
@pytest.mark.parametrize("length", [4, 40])
@pytest.mark.parametrize(("kind", "label"), [("ham", "spam"), ("spam", "ham")])
def test_one_report_turns_the_next_copy_and_nothing_else(mail, settings, length, kind, label):
    model, user = taught(mixed(mail), settings), Personal()
    reported, copy = (message(kind, 999, route=route, length=length) for route in ("one", "two"))
    user.add(PersonalLesson(label, reported, model.personal_weight(label, reported, user)))
    assert model.score(copy) * settings.sign(label) < 0
    assert model.score(copy, user) * settings.sign(label) >= TAG_AT
    [judgement] = model.judge([(copy, user)])
    assert judgement.contributions().sum() == pytest.approx(judgement.score, abs=1e-4)
    for other in mail[kind][150:]:
        assert model.score(other, user) * settings.sign(kind) > 0


def test_a_user_can_change_their_mind_about_a_campaign(mail):
    model, user = taught(mixed(mail)), Personal()
    for label, route in [("ham", "a"), ("ham", "b"), ("ham", "c"), ("spam", "d")]:
        features = message("ham", 999, route=route)
        user.add(PersonalLesson(label, features, model.personal_weight(label, features, user)))
    assert model.score(message("ham", 999, route="e"), user) >= TAG_AT


def test_a_report_reaches_the_next_issue_and_not_a_forger_of_its_sender(mail):
    def issue(sender, *kinds):
        chance = random.Random(str(kinds))
        text = " ".join(word for kind in kinds for word in words(kind, 60, chance, "abcdefghijklmnop"))
        return tokenizer.features(f"From: {sender}\n\n{text}".encode())

    model, user, sender = taught(mixed(mail)), Personal(), "Weekly Digest <digest@paper.test>"
    first = issue(sender, "ham", "one")
    user.add(PersonalLesson("spam", first, model.personal_weight("spam", first, user)))
    following, unrelated = issue(sender, "ham", "one", "two"), issue(sender, "news")
    assert model.score(following, user) > model.score(
        issue("Someone <else@other.invalid>", "ham", "one", "two"), user
    )
    assert model.score(unrelated, user) < TAG_AT


def test_a_score_above_zero_rises_with_ham_from_mailboxes_and_its_parts_still_add_up():
    parts = np.array([3.0, -1.0])
    assert calibration.lifted((2.0, lambda: parts), 0)[0] == 2
    assert calibration.lifted((-2.0, lambda: -parts), 500)[0] == -2
    for score, expected in (0.5, 1.0), (2.0, 3.5), (20.0, 21.5):
        lifted, contributions = calibration.lifted((score, lambda score=score: parts * score / 2), 50)
        assert lifted == pytest.approx(expected) == contributions().sum()


def test_a_script_with_scarce_ham_is_believed_less_until_it_has_more():
    assert calibration.credit(1000 * UNIT, 2000 * UNIT) == 1
    scarce, plenty = (calibration.credit(ham * UNIT, 20 * ham * UNIT) for ham in (1000, 1_000_000))
    assert scarce < 0.4 and plenty > 0.95
