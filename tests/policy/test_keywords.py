"""Keyword rules see what the reader sees."""

import pytest

from filterd.policy.keywords import Wording
from tests.support.disguises import DISGUISES, message, part

OFFERED = "filler as an attachment", "filler as a related part"


@pytest.mark.parametrize("name", DISGUISES)
def test_a_keyword_is_found_in_any_disguise_and_not_in_what_is_unseen(name):
    wording = Wording(
        message(DISGUISES[name]("Claim your huge prize, THE BEST on offer", "quarterly minutes"))
    )
    assert wording.has_any(("huge prize",))
    assert wording.has_any(("minutes",)) == (name in OFFERED)


@pytest.mark.parametrize(
    ("text", "keyword", "is_found"),
    [("Большая cкидкa", "скидка", True), ("это сор", "cop", False), ("schon", "schön", False)],
)
def test_honest_letters_still_tell_words_apart(text, keyword, is_found):
    assert Wording(message(part(text))).has_any((keyword,)) == is_found
