from pathlib import Path

import pytest
from turbohtml import parse

from filterd.errors import InputError
from filterd.lab import rivals
from tests.support import mail


def write_table(labels, name="t.tsv"):
    texts = (mail.message(label, n, words=30).partition(b"\r\n\r\n")[2] for n, label in enumerate(labels))
    rows = (
        f"{label}\t{' '.join(text.decode().split())}\n" for label, text in zip(labels, texts, strict=True)
    )
    Path(name).write_text("".join(rows))


def test_every_rival_separates_easy_mail_and_filterd_agrees_with_evaluate(command):
    write_table(["ham", "spam"] * 60)
    results = command("compare --table t.tsv --json")[0]["results"]
    assert len({result["name"] for result in results}) == 16
    for result in results:
        assert result["accuracy"] > 0.6 and result["one_minus_roca"]["percent"] < 40, result
        assert (result["learned"], result["sampled"]) == (96, False)
    evaluated = command("evaluate --table t.tsv --holdout 0.2 --json")[0]["filtering"]
    assert results[0]["one_minus_roca"] == evaluated["one_minus_roca"]
    assert results[0]["recall"] == evaluated["at_zero"]["classes"]["spam"]["recall"]


@pytest.mark.parametrize("classes", [{}, {"bills": "ham", "loans": "spam", "pills": "spam"}])
def test_categories_have_a_ranking_only_if_they_have_sides(command, new_site, classes):
    new_site.configure(classes=classes)
    write_table(["bills", "loans", "pills"] * 25)
    results = {r["name"]: r for r in command("compare --table t.tsv --json --report r.html")[0]["results"]}
    for name in "filterd", "Linear SVM", "Multinomial NB, counts":
        assert results[name]["accuracy"] == results[name]["recall"] == 1
        area = results[name]["one_minus_roca"]
        assert area["percent"] == 0 if classes else area is None


def test_sampling_is_announced(command, monkeypatch):
    monkeypatch.setattr(rivals, "KERNEL_MESSAGES", 20)
    write_table(["ham", "spam"] * 40)
    out = command("compare --table t.tsv --limit 50")
    assert "sample of 50 from 80" in out
    sampled = [line.split()[0] for line in out.splitlines() if "sampled: learned 20" in line]
    assert sampled == ["Polynomial", "RBF"]


def test_the_page_shows_every_rival_and_names_stay_text(command):
    write_table(["ham", "spam"] * 2, "<script>.tsv")
    command("compare --table <script>.tsv --report r.html")
    page = parse(Path("r.html").read_text())
    assert len(page.select("tbody tr")) == len({line.text for line in page.select("polyline")}) == 16
    assert not page.select("script") and "<script>.tsv" in page.text


def test_identical_texts_are_no_better_than_chance(command):
    Path("t.tsv").write_text("ham\tthe same words\nspam\tthe same words\n" * 5)
    results = command("compare --table t.tsv --json")[0]["results"]
    assert {result["one_minus_roca"]["percent"] for result in results} == {50}


@pytest.mark.parametrize(
    ("labels", "flags", "line"),
    [
        (["ham"] * 5, "", "every message is ham"),
        (["ham", "ham", "ham", "spam"], "", "too few messages"),
        (["ham", "spam"] * 5, "--report t.tsv", "named twice"),
    ],
)
def test_mistakes_get_a_line(command, labels, flags, line):
    write_table(labels)
    with pytest.raises(InputError, match=line):
        command(f"compare --table t.tsv {flags}")
