"""The adaptive scores of made-up mail, pinned so that no change to the reading or the maths passes unnoticed.

When scores are meant to change, measure the accuracy, and then pin them again:

    python tests/bayes/test_golden_scores.py
"""

import json
import random
import tempfile
from itertools import accumulate
from pathlib import Path

import pytest

from filterd import Engine

PINNED = Path(__file__).with_name("golden_scores.json")
QUOTA = 3
SITES = {
    "multinomial": {},
    "bernoulli": {"events": "bernoulli"},
    "three classes": {"classes": {"news": "ham"}},
}
ZIPF = list(accumulate(1 / rank for rank in range(1, 401)))
TOPICS = {"ham": [4, 1, 1, 4], "spam": [1, 4, 1, 4], "news": [4, 1, 2, 4]}
FORMS = ("english", "english", "html", "chinese")
HAN = "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年发票优惠会议项目"


def word(topic, rank, form):
    letters, length = (HAN, 2) if form == "chinese" else ("abcdefghiklmnoprstu", 3 + rank % 5)
    return "".join(random.Random(f"{topic} {rank}").choices(letters, k=length))


def message(kind, number, copy=0, changed=0.0):
    """Every kind borrows the words of the others. A copy has another route, and may have some words changed."""
    chance, form = random.Random(f"{kind} {number}"), FORMS[number % len(FORMS)]
    topics = chance.choices(["ham", "spam", "news", "all"], TOPICS[kind], k=chance.randint(6, 90))
    text = [word(topic, chance.choices(range(400), cum_weights=ZIPF)[0], form) for topic in topics]
    sender, site = (word(chance.choice([kind, kind, "all"]), chance.randrange(9), "english") for _ in "ab")
    for at in range(round(changed * len(text))):
        text[-1 - at] = word(f"copy {copy}", at, form)
    body = ("" if form == "chinese" else " ").join(text)
    if form == "html":
        body = (
            f'<div style="display:none">{" ".join(text[:3])}</div><table><tr><td><b>{body}</b></td></tr></table>'
            f'<a href="https://www.{site}.example/{number}">{text[0].upper()}!</a>'
        )
    return (
        f"Received: from {site}.example by {word('route', copy, 'english')}.example.org\r\n"
        f"From: {sender}@{site}.example\r\nTo: staff@example.org\r\nSubject: {' '.join(text[:3])}\r\n"
        f"Message-ID: <{number}.{copy}@example.net>\r\n"
        f"Content-Type: text/{'html' if form == 'html' else 'plain'}; charset=utf-8\r\n\r\n{body}\r\n"
    ).encode()


def scores(engine, site):
    """Takes a site through its life, and scores the same kinds of mail at each stage."""
    kinds = ["ham", "spam", *SITES[site].get("classes", ())]
    unseen = [message(kind, number) for kind in ("ham", "spam", "news") for number in range(900, 908)]
    found = {}

    def note(stage, mail, user=None):
        found[stage] = [engine.check(raw, user=user).score for raw in mail]

    # One class comes first, as when a site teaches folder by folder, and the spam is all one campaign.
    for number in range(100, 220):
        engine.learn(message("ham", number), "ham")
    for copy in range(120):
        engine.learn(message("spam", 100, copy), "spam")
        if copy == 3:
            note("young", unseen)
    note("lopsided", unseen)

    for number in range(80):
        for at, kind in enumerate(kinds):
            is_wrong = (number + 5 * at) % 13 == 0
            engine.learn(message(kind, number), kinds[at - 1] if is_wrong else kind)
    note("shared", unseen)

    ann, bob = "ann@example.org", "bob@example.org"
    engine.learn(message("ham", 500), "spam", user=ann)
    engine.learn(message("spam", 502), "ham", user=ann)
    engine.learn(message("news", 503), "spam", user=ann)
    reported = [("ham", 500), ("spam", 502), ("news", 503)]
    copies = [message(*one, 1, changed) for one in reported for changed in (0, 0.3, 0.5, 0.7, 0.9)]
    note("personal", copies + unseen[::4], ann)

    for number in range(600, 600 + 4 * QUOTA):
        engine.learn(message("news", number), "spam", user=bob)
    note("past the quota", unseen, bob)
    note("past the quota, for others", unseen[::3])

    # Each change of mind about a campaign needs a greater weight than the last, up to the limit.
    for copy in range(8):
        engine.learn(message("spam", 700, copy), ("spam", "ham")[copy % 2], user=ann)
        note(f"change of mind {copy}", [message("spam", 700, 20, changed) for changed in (0, 0.4)], ann)

    engine.forget(message("ham", 500), user=ann)
    engine.forget(message("spam", 20))
    note("after forgetting", copies[:2] + unseen[::3], ann)
    return found


@pytest.mark.parametrize("site", SITES)
def test_the_scores_are_the_pinned_ones(open_engine, site):
    found = scores(open_engine(user_quota=QUOTA, **SITES[site]), site)
    pinned = json.loads(PINNED.read_text())[site]
    # Scores are rounded to a hundredth, and processors differ in the last bit of a logarithm.
    assert found == {stage: pytest.approx(own, abs=0.011) for stage, own in pinned.items()}
    assert sum(a != b for stage in pinned for a, b in zip(found[stage], pinned[stage], strict=True)) <= 2


def pin():
    sites = []
    for site, settings in SITES.items():
        with (
            tempfile.TemporaryDirectory() as state,
            Engine.open(state_dir=state, user_quota=QUOTA, **settings) as engine,
        ):
            stages = [f'    "{stage}": {json.dumps(own)}' for stage, own in scores(engine, site).items()]
        sites.append(f'  "{site}": {{\n' + ",\n".join(stages) + "\n  }")
    PINNED.write_text("{\n" + ",\n".join(sites) + "\n}\n")


if __name__ == "__main__":
    pin()
