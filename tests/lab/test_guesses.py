"""train --unlabelled, and the lessons that it stores."""

import re
from pathlib import Path

import pytest

from filterd.errors import InputError
from filterd.learning.teaching_rules import GUESSER, Result
from tests.support import mail

LABELS = "--spam spam --ham ham"
PILE = [mail.message(topic, n, words=25) for n in range(10, 70) for topic in ("spam", "ham")]


@pytest.fixture
def guesses(command):
    for topic in "spam", "ham":
        mail.write_folder(Path(topic), (mail.message(topic, n, words=25) for n in range(3)))
    mail.write_folder(Path("pile"), PILE)
    mail.write_folder(Path("new"), [mail.spam(900), mail.ham(900)])
    return lambda: sorted((x["message"], x["label"]) for x in command("lessons --source guess --json"))


def scores(command):
    return [found["score"] for found in command("check new --json")]


@pytest.mark.parametrize("undo", ["--source guess", "--import {}"])
def test_guesses_are_right_sharpen_the_model_and_are_undone_together(command, guesses, open_engine, undo):
    command(f"train {LABELS}")
    before = scores(command)
    batch = re.search(r"--import (\S+)", command("train --unlabelled pile"))[1]
    engine = open_engine()
    truth = {(engine.sample(raw).identity, ("spam", "ham")[n % 2]) for n, raw in enumerate(PILE)}
    assert len(guesses()) > 60 and set(guesses()) < truth
    after = scores(command)
    assert after[0] > before[0] > 0 > before[1] > after[1]
    command(f"undo {undo.format(batch)} --yes")
    assert scores(command) == before


def test_a_dry_run_foretells_the_run_and_a_second_run_changes_nothing(command, guesses):
    foretold = command(f"train {LABELS} --unlabelled pile --dry-run")
    assert command("lessons --json") == []
    out = command(f"train {LABELS} --unlabelled pile")
    assert re.search("would guess (.*)", foretold)[1] == re.search("guessed (.*)", out)[1]
    before = guesses(), scores(command)
    assert "guessed" not in command(f"train {LABELS} --unlabelled pile")
    assert (guesses(), scores(command)) == before


def test_new_labels_replace_earlier_guesses(command, guesses):
    command(f"train {LABELS} --unlabelled pile")
    before = guesses()
    command("train --spam ham --ham spam --unlabelled pile")
    assert len(guesses()) > 60 and not set(guesses()) & set(before)


def test_labelled_and_old_mail_are_not_guessed_at(command, guesses):
    command(f"train {LABELS} --unlabelled spam ham")
    mail.write_folder(Path("old"), (raw.replace(b"Jan 2027", b"Jan 2001") for raw in PILE))
    with pytest.raises(InputError, match="no unlabelled message"):
        command("train --unlabelled old --max-age 30d")
    assert "left 0 doubtful" in command("train --unlabelled spam ham")
    assert guesses() == []


def test_a_mailbox_without_spam_is_left_alone(command, guesses):
    mail.write_folder(Path("inbox"), [*PILE[1::2], *(mail.message("other", n, words=25) for n in range(40))])
    assert "learned 3 ham, 3 spam" in command(f"train {LABELS} --unlabelled inbox")
    assert guesses() == []


@pytest.mark.parametrize(
    ("flags", "line"), [("--spam spam", "some ham and some spam"), (f"{LABELS} --user a@b.example", "--user")]
)
def test_a_mistake_stores_nothing(command, guesses, flags, line):
    with pytest.raises(InputError, match=line):
        command(f"train {flags} --unlabelled pile")
    assert command("lessons --json") == []


@pytest.mark.parametrize("user", [None, "alice@example.org"])
def test_a_guess_yields_to_a_report_whichever_comes_first(open_engine, user):
    engine = open_engine()
    guess = [("spam", engine.sample(PILE[0]))]
    assert engine.teacher.learn(guess, GUESSER) == [Result.LEARNED]
    assert engine.learn(PILE[0], "ham", user) is Result.LEARNED
    assert engine.teacher.learn(guess, GUESSER) == [Result.UNCHANGED]
    assert open_engine().local.model.labels == ["ham"]


def test_a_flood_of_guesses_evicts_only_guesses(open_engine):
    engine = open_engine(budget="100KB")
    engine.learn(mail.spam(0), "spam")
    engine.teacher.learn([("spam", engine.sample(mail.spam(n))) for n in range(1, 40)], GUESSER)
    kept = {share.source: share.lessons for share in engine.writer.shares(engine.writer.head)}
    assert kept["administrator"] == 1 and 0 < kept["guess"] < 39
