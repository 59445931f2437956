"""A disguised text gives the tokens of the plain one, and its filler gives none."""

import pytest

from filterd.tokens import Tokenizer
from tests.support.disguises import DISGUISES, message, part
from tests.support.tokens import tokens

TEXT = "Claim your huge prize today, THE BEST MONEY offer\njust visit us: a chance of easy success awaits, so be quick"
FILLER = "minutes from quarterly meeting " * 100


def pairs(raw):
    return {token for token in tokens(raw) if token.startswith("text:") and "¶" not in token}


@pytest.mark.parametrize("name", DISGUISES)
def test_the_text_is_read_and_the_filler_is_not(name):
    found, wanted = pairs(message(DISGUISES[name](TEXT, FILLER))), pairs(message(part(TEXT)))
    if name in ("filler as an attachment", "filler as a related part"):
        wanted |= pairs(message(part(FILLER)))
    assert found == wanted


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Он сказал: «сор, а не роса» на USB-диске", "он сказал сор а не роса на usb диске"),
        ("Ο καιρός το πρωί, και ένα Wi-Fi", "ο καιρος το πρωι και ενα wi fi"),
        ("Выгoднoe пpeдлoжeниe, cкидкa и сор", "выгодное предложение скидка и сор"),
        ("Купите нашу новую Viаgrа и сор", "купите нашу новую viagra и сор"),
        ("Thе word привет and а сору", "the word привет and a copy"),
        ("a 5 μm gap and Ω", "a 5 μm gap and ω"),
    ],
)
def test_look_alikes_go_with_their_word_and_honest_words_stay(text, words):
    found = tokens(message(part(text)))
    assert {f"text:{word}" for word in words.split()} <= found


def test_hebrew_under_an_override_is_not_reversed():
    tokenizer = Tokenizer()
    plain, overridden = (tokenizer.features(message(part(mark + "שלום עולם"))) for mark in ("", "\u202e"))
    assert plain.tolist() == overridden.tolist()
