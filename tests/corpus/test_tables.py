import csv
import io
import random

import pytest

from filterd.corpus import table
from filterd.errors import InputError

ROWS = [("ham", "Lunch at noon, then?"), ("spam", "Win cash; call now"), ("ham", "See you soon")]
HEADERLESS = 'ham,"Lunch at noon, then?"\nspam,Win cash; call now\nham,See you soon\n'
CLEAN = "label,text\n" + HEADERLESS


@pytest.fixture
def read(tmp_path):
    def read(data, problem=pytest.fail):
        (tmp_path / "t").write_bytes(data if isinstance(data, bytes) else data.encode())
        items = table(str(tmp_path / "t"), problem=problem, note=print)
        bodies = (item.read().partition(b"\n\n")[2].decode("utf-8", "surrogateescape") for item in items)
        return [(item.label, body.removesuffix("\n")) for item, body in zip(items, bodies, strict=True)]

    return read


def lines(form):
    return "".join(
        form.format(label, text, n=n, bit=int(label == "spam")) for n, (label, text) in enumerate(ROWS)
    )


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        HEADERLESS,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("ham,", " HAM ,").replace("spam,", "Spam.,"),
        "My corpus\nExported,May 2026\n\n" + CLEAN,
        "My corpus\nSorte,Nachricht\n" + HEADERLESS,
        CLEAN.replace("ham,See", "label,text\nham,See"),
        "v1,v2,,,\n" + lines("{},{},,,\n"),
        "sep=;\n" + lines('{};"{}"\n'),
        lines("{}\t{}\n"),
        lines("{1}|{0}\n"),
        lines('{}, "{}"\n'),
        lines('{n},{},"{}",{bit}\n'),
        "text,spam\n" + lines('"{1}",{bit}\n'),
        ",label,text,label_num\n" + lines('{n},{},"{}",{bit}\n'),
    ],
)
def test_ways_to_save_the_same_table(read, data):
    assert read(data) == ROWS


@pytest.mark.parametrize("seed", range(40))
def test_what_the_csv_module_writes_comes_back(read, seed):
    chance = random.Random(seed)
    words = ["cash", "a,b", "c;d", "e|f", '"so"', "it's", "发票", "x\ny", "Subject: z", "spam"]
    rows = [
        (chance.choice(["ham", "spam"]), " ".join(chance.choices(words, k=chance.randint(2, 6))))
        for _ in range(chance.randint(1, 30))
    ]
    order = chance.choice([1, -1])
    out = io.StringIO()
    writer = csv.writer(out, delimiter=chance.choice(",;\t|"), quoting=chance.choice([0, csv.QUOTE_ALL]))
    writer.writerows(row[::order] for row in [("Label", "Text")] * chance.randrange(2) + rows)
    assert read(out.getvalue()) == rows


@pytest.mark.parametrize("seed", range(20))
def test_noise_gives_rows_or_a_clear_error(read, seed):
    chance = random.Random(seed)
    bits = [
        b"ham",
        b"1",
        b"label",
        b"text",
        b"a b",
        b",",
        b",",
        b"\t",
        b";",
        b'"',
        b"\n",
        b"\n",
        b"\xff",
        b"\0",
    ]
    for _ in range(50):
        try:
            rows = read(b"".join(chance.choices(bits, k=chance.randrange(25))), problem=print)
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert all(label and text for label, text in rows)


def test_unquoted_tsv_keeps_its_quotation_marks(read):
    rows = [("ham", '"Well, he said'), ("spam", "Win cash"), ("ham", 'so he said"')]
    assert read("".join(f"{label}\t{text}\n" for label, text in rows)) == rows


def test_other_labels_are_kept_as_written(read):
    rows = [("AD:Loan", "低息贷款"), ("Other", "你好"), ("AD:Loan", "快速放款"), ("Other", "再见")]
    assert read("".join(f"{label}\t{text}\n" for label, text in rows)) == rows


def test_numbered_classes_are_not_spam_and_ham(read):
    assert [label for label, _ in read("label,text\n0,a\n1,b\n2,c\n")] == ["0", "1", "2"]


def test_text_never_becomes_a_header(tmp_path):
    (tmp_path / "t").write_bytes(b"label,text\nspam,Subject: \xa3100\n")
    [item] = table(str(tmp_path / "t"), problem=pytest.fail, note=pytest.fail)
    assert item.read() == b"Content-Type: text/plain; charset=utf-8\n\nSubject: \xa3100\n"
    assert item.name.endswith("t:2")


def test_a_cell_may_be_very_long(read):
    assert len(read(CLEAN + "spam," + "x" * 500_000)[-1][1]) == 500_000


def test_bad_rows_are_named_and_the_rest_go_on(read):
    problems = []
    assert read(CLEAN + "spam,\n,hello\n", problems.append) == ROWS
    assert [p.split("t:")[-1] for p in problems] == ["5: the row has no text", "6: the row has no label"]
    assert read("text,label\none, two,ham\nthree,ham\n", problems.append) == [("ham", "three")]
    assert "more cells than columns" in problems[-1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "empty"),
        ("label,text\n", "no row has"),
        ("ham,one two,three four\nspam,five six,seven eight\n", "columns 2 and 3 could each hold the text"),
        ("one two,three four\nfive six,seven eight\n", "no column seems to hold the label"),
        ('ham,fine\nspam,"never closed\nham,lost\n', "t:2: a quoted cell"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-le"), "save it as UTF-8"),
        (b"PK\x03\x04", "spreadsheet"),
    ],
)
def test_what_cannot_be_read_says_why(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)
