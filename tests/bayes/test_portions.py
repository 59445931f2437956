"""What the reader does not see, or sees last, may count against a message and never for it."""

import random

import numpy as np
import pytest

from filterd.bayes import Model, Personal, PersonalLesson, Settings
from filterd.bayes.portions import ALLOWANCE, CEILING
from filterd.tokens import Tokenizer, portions
from tests.support import mail
from tests.support.disguises import message, page, part, several

tokenizer = Tokenizer()
TAG_AT = 5
ATTACHED = "Content-Disposition: attachment"
UNSEEN = {
    "hidden": lambda text, unseen: page(f"<div style='opacity:0'>{unseen}</div><p>{text}"),
    "a hidden link": lambda text, unseen: page(f"<a hidden href='http://ham.example'>{unseen}</a><p>{text}"),
    "an alternative": lambda text, unseen: several("alternative", part(unseen), page(f"<p>{text}")),
}


def text(topic, number, words=120):
    return mail.message(topic, number, words=words).partition(b"\r\n\r\n")[2].decode()


def features(body):
    return tokenizer.features(message(body))


def taught(settings):
    """Its ham comes with a plain alternative, hidden text and a link, so each would be worth faking."""
    model = Model(settings)
    for number in range(80):
        ham, spam = text("ham", number), text("spam", number)
        markup = f"<p hidden>{ham}</p>{ham}<a href='http://ham.example'>more</a>"
        for label, body in ("ham", several("alternative", part(ham), page(markup))), ("spam", page(spam)):
            model.add(label, own := features(body), model.weigh(label, own))
    return model


@pytest.fixture(scope="module")
def model():
    return taught(Settings())


@pytest.mark.parametrize("training", ["adaptive", "textbook"])
@pytest.mark.parametrize("events", ["multinomial", "bernoulli"])
def test_unseen_text_is_not_learned_and_never_lowers_a_score(events, training):
    model, chance, user = taught(Settings(events, training)), random.Random(1), Personal()
    reported = features(page(text("ham", 200)))
    user.add(PersonalLesson("ham", reported, model.personal_weight("ham", reported, user)))
    for number in range(100, 130):
        shown = text(topic := chance.choice(["ham", "spam", "other"]), number, chance.choice([3, 40, 600]))
        alone = features(page(f"<p>{shown}"))
        for dress in UNSEEN.values():
            dressed = features(dress(shown, text("other" if topic == "ham" else "ham", 200, 50)))
            assert dressed.tolist() == alone.tolist()
            for own in None, user:
                assert model.score(dressed, own) >= model.score(alone, own) - 1e-4


@pytest.mark.parametrize("kind", UNSEEN)
def test_an_unseen_pitch_counts_and_is_named(model, kind):
    [reading] = tokenizer.read([message(UNSEEN[kind](text("ham", 100), text("spam", 100)))])
    [judgement] = model.judge([(reading.features, None)])
    contributions = judgement.contributions()
    assert TAG_AT <= judgement.score <= CEILING
    assert contributions.sum() == pytest.approx(judgement.score, abs=1e-4)
    assert any(
        name.startswith(("hidden:", "alternative:"))
        for name in reading.names(np.argsort(contributions)[-20:])
    )


@pytest.mark.parametrize(
    "markup",
    [
        "<div style='display:none'>{preheader}" + "&zwnj;&nbsp;" * 200 + "</div><p>{text}",
        "<table><tr><td style='font-size:0'><div style='font-size:13px'>{text}</div></table>",
    ],
    ids=["a preheader", "a wrapper of size 0"],
)
def test_what_honest_mail_does_costs_it_nothing(model, markup):
    ham = text("ham", 100)
    dressed = markup.format(preheader=text("spam", 100, 20), text=ham)
    assert model.score(features(page(dressed))) == model.score(features(page(ham)))


def test_an_alternative_that_agrees_is_part_of_how_the_message_is_built(model):
    ham = text("ham", 100)
    assert model.score(features(several("alternative", part(ham), page(ham)))) < model.score(
        features(page(ham))
    )


@pytest.mark.parametrize("padding", ["", " " * 5000])
def test_filler_below_the_pitch_does_not_outweigh_it(model, padding):
    filled = features(page(padding + text("spam", 100) + text("ham", 100, 1000)))
    assert model.score(filled.copy()) < TAG_AT <= model.score(filled)


def test_an_attachment_is_learned_and_does_not_outweigh_the_text(model):
    filled = features(
        several("mixed", part(text("spam", 100, 30)), part(text("ham", 100, 1000), "text/x", ATTACHED))
    )
    assert model.score(filled.copy()) < 0
    assert model.score(filled) >= TAG_AT


def test_a_long_cover_note_does_not_outweigh_the_attachment(model):
    note, pitch = part(text("ham", 100, 1000)), part(text("spam", 100), "text/html", ATTACHED)
    covered = features(several("mixed", note, pitch))
    assert model.score(covered.copy()) < TAG_AT <= model.score(covered)


def test_what_else_is_judged_along_with_a_message_makes_no_difference(model):
    chance = random.Random(2)
    raws = [
        message(
            dress(
                text("spam", number, chance.choice([5, 120])) + text("ham", number, 700),
                text("other", number),
            )
        )
        for number in range(15)
        for dress in UNSEEN.values()
    ]
    together = model.judge([(reading.features, None) for reading in tokenizer.read(raws)])
    assert [one.score for one in together] == pytest.approx(
        [model.score(tokenizer.features(raw)) for raw in raws]
    )


def test_a_lead_in_several_scripts_scores_as_its_features_would_alone():
    model = Model(Settings())

    def bilingual(topic, number, words):
        return " ".join(
            f"{word} д{'щ' if topic == 'spam' else 'л'}{'ж' * len(word)}" if at % 2 else word
            for at, word in enumerate(text(topic, number, words).split())
        )

    for number in range(40):
        for label in "ham", "spam":
            model.add(label, own := features(part(bilingual(label, number, 60))), model.weigh(label, own))
    padded = features(part(f"{bilingual('spam', 100, 90)} {bilingual('ham', 100, 900)}"))
    own, plain = portions.of(padded), np.asarray(padded)
    leads = [model.score(plain[own.met_at <= cut]) - ALLOWANCE for cut in own.leads]
    assert len(leads) == 2 and model.score(plain) < max(leads) < CEILING
    assert model.score(padded) == pytest.approx(max(leads), abs=1e-4)
