import random
import re
from pathlib import Path

import pytest

from filterd.corpus import index
from filterd.errors import InputError

ENTRIES = [("spam", "data/1"), ("ham", "data/my mail, May.eml"), ("ham", "data/3")]


@pytest.fixture
def read(tmp_path):
    (tmp_path / "data").mkdir()
    for _, name in ENTRIES:
        (tmp_path / name).write_text("Subject: hi\n")

    def read(text, problem=pytest.fail):
        (tmp_path / "index").write_bytes(text.encode())
        items = index(str(tmp_path / "index"), problem=problem, note=print)
        return [(item.label, str(Path(item.name).relative_to(tmp_path))) for item in items]

    return read


@pytest.mark.parametrize("seed", range(40))
def test_ways_to_write_the_same_index(read, seed):
    pick = random.Random(seed).choice
    gap, quote, order = pick([" ", "   ", "\t", ",", "; "]), pick(["", '"']), pick([1, -1])
    spell = pick([str, str.upper, str.title, {"spam": "1", "ham": "0"}.get])
    lines = pick([[], ["# sorted in May"], ["Spam corpus, May 2026", "label path"]]) + [
        gap.join([spell(label), quote + name.replace("/", pick("/\\")) + quote][::order]) + pick(["", " "])
        for label, name in ENTRIES
    ]
    assert read(pick(["", "\ufeff"]) + pick(["\n", "\r\n", "\r", "\n\n"]).join(lines)) == ENTRIES


def test_other_labels_are_kept(read):
    assert read('Phishing data/1\n"ham data/3"') == [("Phishing", "data/1"), ("ham", "data/3")]


def test_bad_lines_are_named_and_the_rest_go_on(read, tmp_path):
    (tmp_path / "empty").touch()
    problems = []
    assert read("spam gone\nspam data/1\nham\nham data\nham empty\nham a\0\n", problems.append) == ENTRIES[:1]
    causes = ["1: .*No such file", "3: expected a label", "4: .*not a file", "5: .*empty", "6: "]
    for problem, cause in zip(problems, causes, strict=True):
        assert re.search(f"index:{cause}", problem)


def test_a_moved_index_gets_one_error(read):
    with pytest.raises(InputError, match=r"relative to the index .*elsewhere/1: No such file"):
        read("spam elsewhere/1\nham elsewhere/2\n")


def test_a_missing_index(tmp_path):
    with pytest.raises(InputError, match="nowhere: No such file"):
        index(str(tmp_path / "nowhere"), problem=print, note=print)
