import random
from pathlib import Path

import pytest

from filterd.errors import InputError
from tests.support import mail

CAMPAIGNS = {
    "发票": ["公司", "正规", "增值税", "优惠", "付款"],
    "casino": ["poker", "bonus", "roulette", "jackpot", "spins"],
}


def write_junk(texts):
    mail.write_folder(Path("junk"), (f"Subject: {text}\n\n{text}\n".encode() for text in texts))


@pytest.mark.parametrize("method", ["lsa", "plsa", "lda"])
def test_campaigns_are_found_with_their_words(command, method):
    chance = random.Random(0)
    write_junk(word + " " + " ".join(chance.sample(own, 4)) for word, own in [*CAMPAIGNS.items()] * 20)
    found = command(f"topics junk --topics 2 --method {method} --json")[0]["campaigns"]
    assert {frozenset(c["words"]) for c in found} == {frozenset([w, *own]) for w, own in CAMPAIGNS.items()}
    assert [(c["size"], len(c["subjects"]), c["caught"]) for c in found] == [(20, 3, None)] * 2


def test_the_share_caught_is_the_stored_models(command):
    for topic in "spam", "ham":
        mail.write_folder(Path(topic), (mail.message(topic, n) for n in range(60)))
    command("train --spam spam --ham ham")
    mail.write_folder(Path("junk"), [*map(mail.spam, range(100, 115)), *map(mail.ham, range(100, 110))])
    found = command("topics junk --topics 2 --json")[0]["campaigns"]
    assert [(c["size"], c["caught"]) for c in found] == [(15, 1), (10, 0)]


@pytest.mark.parametrize("method", ["lsa", "plsa", "lda"])
def test_a_few_copies_make_one_campaign_and_cannot_drive_the_terminal(command, method):
    write_junk(["cheap \x1b[2J pills \u202e"] * 5 + ["unrelated"])
    out = command(f"topics junk --method {method}")
    assert "1. 5 messages" in out and "with the rest: 1" in out and "> cheap" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(("texts", "line"), [([], "no message"), (["alone"], "too little to group")])
def test_too_little_mail_gets_a_line(command, texts, line):
    write_junk(texts)
    with pytest.raises(InputError, match=line):
        command("topics junk")
