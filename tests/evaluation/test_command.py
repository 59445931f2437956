import json
import random
import re
from pathlib import Path

import pytest
from sklearn.metrics import roc_auc_score
from turbohtml import parse

from filterd.cli.main import run
from filterd.errors import InputError

WORDS = {
    "ham": ["lunch", "meeting", "notes", "agenda", "thanks", "review", "today"],
    "spam": ["cash", "prize", "pills", "winner", "cheap", "offer", "today"],
    "phishing": ["bank", "password", "verify", "account", "locked", "login", "today"],
}
HOSTILE = "<script>alert(1)</script><img src=//example.org/x> \x1b[2J \u202e"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("site.toml").touch()
    write_table("t.csv", ["ham", "ham", "spam"] * 40)


def write_table(name, labels):
    chance = random.Random(0)
    rows = (f"{label},{' '.join(chance.choices(WORDS[label], k=8))}\n" for label in labels)
    Path(name).write_text("".join(rows))


def evaluate(flags):
    return run(["evaluate", "--config", "site.toml", "--state-dir", "state", *flags.split()])


@pytest.fixture
def figures(capsys):
    def figures(flags, status=0):
        assert evaluate(f"{flags} --json") == status
        return json.loads(capsys.readouterr().out)

    return figures


def scores():
    return [(label, float(score)) for label, score in map(str.split, Path("out").read_text().splitlines())]


def test_the_figures_follow_from_the_scores(figures):
    found = figures("--table t.csv --scores out --tag-at 1.5 --wrong-every 5")["filtering"]
    rows = scores()
    assert [label for label, _ in rows] == ["ham", "ham", "spam"] * 40
    assert rows[0][1] == 0
    area = roc_auc_score([label == "spam" for label, _ in rows], [score for _, score in rows])
    assert found["one_minus_roca"]["percent"] == pytest.approx(100 * (1 - area))
    for key, is_spam in ("at_zero", lambda score: score > 0), ("at_tag", lambda score: score >= 1.5):
        taken = [label for label, score in rows if is_spam(score)]
        caught, lost = taken.count("spam"), taken.count("ham")
        assert found[key]["matrix"] == {
            "ham": {"ham": 80 - lost, "spam": lost},
            "spam": {"ham": 40 - caught, "spam": caught},
        }
        assert found[key]["accuracy"] == (80 - lost + caught) / 120
        assert found[key]["classes"]["spam"]["precision"] == (caught / len(taken) if taken else None)
        assert found[key]["classes"]["spam"]["recall"] == caught / 40
    assert {"threshold": 1.5, "ham_tagged": lost, "spam_missed": 40 - caught} in found["thresholds"]
    assert found["scripts"]["Latin"]["spam_not_tagged"] == 40 - caught
    assert not Path("state").exists()


def test_holdout_judges_only_its_share_and_a_report_changes_nothing(figures):
    found = figures("--table t.csv --holdout 0.25 --seed 3")
    assert found["messages"] == 30
    assert found["filtering"]["at_zero"]["accuracy"] == 1
    assert figures("--table t.csv --holdout 0.25 --seed 3 --report r.html") == found


def test_mailboxes_are_merged_by_date_and_a_bad_file_is_counted(figures):
    for label, days in ("ham", [4, 1]), ("spam", [2, 3]):
        Path(label).write_text(
            "".join(f"From a Mon Jan {d} 10:00:00 2026\nSubject: {d}\n\nx\n\n" for d in days)
        )
    assert figures("--spam spam gone --ham ham --scores out", status=1)["problems"] == 1
    assert [label for label, _ in scores()] == ["ham", "spam", "spam", "ham"]


def test_a_sites_classes_count_for_their_side(figures):
    Path("site.toml").write_text('classes = { phishing = "spam" }')
    write_table("t.csv", list(WORDS) * 30)
    found = figures("--table t.csv --holdout 0.2 --report r.html")
    assert found["filtering"]["at_zero"]["classes"]["spam"]["messages"] == 12
    assert found["categories"]["classes"]["phishing"] == {"messages": 6, "precision": 1, "recall": 1}


def test_labels_with_no_sides_are_measured_as_categories(figures):
    write_table("t.csv", ["spam", "phishing"] * 30)
    found = figures("--table t.csv --report r.html --errors-only-after 10")
    assert found["filtering"] is None
    assert found["categories"]["accuracy"] > 0.9
    with pytest.raises(InputError, match="--scores needs both"):
        evaluate("--table t.csv --scores out")


def test_a_corpus_sorted_by_class_gets_a_warning(capsys):
    write_table("t.csv", ["ham"] * 20 + ["spam"] * 20)
    evaluate("--table t.csv")
    printed = capsys.readouterr()
    assert "try --holdout" in printed.err
    assert "still untrained: 21." in " ".join(printed.out.split())


def test_mail_stays_text_on_the_page_and_the_terminal(capsys):
    with Path("t.csv").open("a", encoding="utf-8") as file:
        file.write(f"ham,{HOSTILE} {' '.join(WORDS['spam'])}\n")
    evaluate("--table t.csv --report r.html")
    printed, source = capsys.readouterr().out, Path("r.html").read_text("utf-8")
    page = parse(source)
    assert "<script>alert(1)" in printed
    assert "<script>alert(1)" in page.select_one("body").text
    assert not page.select("script, img, link, [src], [href]")
    assert not re.search("[\x1b\u202e]", printed + source)
    assert len(page.select("svg")) == 4


@pytest.mark.parametrize("labels", [["ham", "spam"], ["spam", "ham", "ham"], ["ham", "spam"] * 3])
def test_a_report_on_almost_nothing(labels):
    write_table("t.csv", labels)
    assert evaluate("--table t.csv --report r.html") == 0
    assert not re.search(r"\b(nan|inf)\b", Path("r.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--holdout 20", "between 0 and 1"),
        ("--holdout nan", "between 0 and 1"),
        ("--wrong-every 0", "1 or more"),
        ("--delay -1", "0 or more"),
        ("--holdout 0.2 --delay 3", "no meaning"),
        ("--seed 1", "needs --holdout"),
        ("--scores t.csv", "destroy"),
        ("--report no/r.html", "no folder"),
        ("--report .", "is a folder"),
    ],
)
def test_mistakes_in_flags(flags, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(f"--table t.csv {flags}")


@pytest.mark.parametrize(("labels", "flags"), [(["ham"] * 3, ""), (["ham", "ham", "spam"], "--holdout 0.5")])
def test_both_classes_are_needed(labels, flags):
    write_table("t.csv", labels)
    with pytest.raises(InputError, match="both spam and ham"):
        evaluate(f"--table t.csv {flags}")
