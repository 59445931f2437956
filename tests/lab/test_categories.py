"""Named classes, from the config to the header."""

from pathlib import Path

import pytest

from filterd.errors import InputError
from tests.support import mail

CLASSES = {"phishing": "spam", "newsletter": "ham"}
TRAIN = "train --ham ham --spam spam --class phishing phishing --class newsletter newsletter"


@pytest.fixture(autouse=True)
def folders(command, new_site):
    new_site.configure(classes=CLASSES)
    for topic in "ham", "spam", *CLASSES:
        mail.write_folder(Path(topic), (mail.message(topic, n) for n in range(30)))


def test_classes_are_taught_by_every_door_and_reach_the_header(command, new_site, sink):
    assert "30 ham, 30 newsletter, 30 phishing, 30 spam" in command(TRAIN)
    daemon = new_site.serve()
    for topic, flag in ("ham", None), ("newsletter", None), ("spam", "YES"), ("phishing", "YES"):
        daemon.send(b"X-Filterd-Category: forged\r\n" + mail.message(topic, 99))
        headers = mail.headers(sink.deliveries[-1].raw)
        assert (headers.get_all("X-Filterd-Category"), headers["X-Spam-Flag"]) == ([topic], flag)

    novel = mail.message("novel", 1)
    assert daemon.report(mail.attached(novel), "phishing").startswith("250")
    assert daemon.post("/v1/check", novel)["category"] == "phishing"
    daemon.post("/v1/learn/newsletter?user=alice@example.org", novel)
    assert daemon.post("/v1/check", novel)["category"] == "newsletter"


def test_a_class_takes_its_mail_out_of_the_wider_path(command):
    out = command("train --ham ham --class newsletter ./ham/00001.eml --dry-run")
    assert out == "would learn 29 ham, 1 newsletter\n"


def test_guesses_take_the_named_classes(command):
    mail.write_folder(Path("pile"), (mail.message(topic, n) for topic in CLASSES for n in range(50, 70)))
    command(f"{TRAIN} --unlabelled pile")
    assert {lesson["label"] for lesson in command("lessons --source guess --json")} == set(CLASSES)


def test_a_class_can_be_undone_after_it_has_left_the_config(command, new_site):
    command(TRAIN)
    new_site.configure(classes={"newsletter": "ham"})
    assert "took back 30 lessons" in command("undo --label phishing --yes")


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("--class phishing", "a name and then the mail"),
        ("--class fishing spam", "unknown class 'fishing'"),
        ("--class phishing spam --class newsletter spam", "both as phishing and as newsletter"),
        ("--class phishing - --ham -", "only once"),
    ],
)
def test_mistakes_get_a_line(command, flags, line):
    with pytest.raises(InputError, match=line):
        command(f"train {flags}")
