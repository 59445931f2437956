import io
import mailbox
import os
import random
import re
import tracemalloc
from datetime import UTC, datetime

import pytest

from filterd.corpus import mbox, messages
from filterd.errors import InputError

FROM = b"From al@example.org Mon Jan  5 10:00:00 2026\n"
NOON = datetime(2026, 1, 5, 12, tzinfo=UTC).timestamp()


def listed(path):
    return messages(str(path), problem=pytest.fail, note=pytest.fail)


@pytest.fixture
def box(tmp_path):
    def write(data):
        (tmp_path / "box").write_bytes(data)
        return listed(tmp_path / "box")

    return write


@pytest.mark.parametrize("seed", range(30))
def test_any_messages_come_back_as_they_went_in(box, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(mbox, "BLOCK", chance.choice([1, 7, 64, 1 << 20]))
    end = chance.choice([b"\n", b"\r\n"])
    lines = [b"", b"From me", b">From you", b">>From us", b"Subject: no", b"caf\xe9 \0", FROM.strip()]
    originals = [
        end.join([b"Subject: %d" % n, b"", *chance.choices(lines, k=chance.randrange(9)), b""])
        for n in range(chance.randint(1, 12))
    ]
    data = b"".join(FROM.strip() + end + re.sub(rb"(?m)^(>*From )", rb">\1", raw) + end for raw in originals)
    assert [item.read() for item in box(data)] == originals


def test_reads_what_the_standard_library_writes(tmp_path):
    originals = [b"Subject: one\n\nFrom here on\n", b"Subject: two\n\nbye\n"]
    written = mailbox.mbox(tmp_path / "box")
    for raw in originals:
        written.add(raw)
    written.close()
    items = listed(tmp_path / "box")
    assert [item.read() for item in items] == originals
    assert [item.name for item in items] == [f"{tmp_path}/box:1", f"{tmp_path}/box:2"]


def test_an_unescaped_from_in_a_body_starts_no_message(box):
    raw = b"Subject: hours\n\nFrom Monday on\nNote: closed\n\nFrom 10:00 to 12:00\nwe are open\n"
    assert [item.read() for item in box(FROM + raw)] == [raw]


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\n\n"])
@pytest.mark.parametrize("line", [FROM, b"From - Mon Jan 05 10:00:00 2026\n", b"From \n", b"From - \n"])
def test_ways_to_write_a_separator(box, start, line):
    assert [item.read() for item in box(start + (line + b"To: al\n\nhi\n\n") * 2)] == [b"To: al\n\nhi\n"] * 2


def test_a_message_that_was_never_in_an_mbox_is_not_unescaped(box):
    raw = b"From : al\nSubject: x\n\n>From here\n\n"
    assert [item.read() for item in box(raw)] == [raw]


def test_the_imap_servers_own_record_is_not_mail(box):
    items = box(FROM + b"Subject: FOLDER INTERNAL DATA\nX-IMAP: 1 2\n\nx\n\n" + FROM + b"Subject: real\n")
    assert [item.read() for item in items] == [b"Subject: real\n"]


@pytest.mark.parametrize(
    "head",
    [
        b"From al Mon Jan  5 12:00:00 2026\nDate: 1 Jan 1999 00:00 +0000",
        b"From 1@xxx Mon Jan 05 13:00:00 +0100 2026\nTo: al",
        b"From al Mon Jan  5 13:00:00 2026 +0100\nTo: al",
        b"From \nDate: Mon, 5 Jan 2026 12:00:00 -0000",
        b"Date: 1 Jan 1999 00:00 +0000\nReceived: by a; id 1;\n\tMon, 5 Jan 2026 07:00:00 -0500 (EST)",
        b"Received: by a\nDate: Mon, 5 Jan 2026 20:00:00 +0800",
    ],
)
def test_time_of_arrival(box, head):
    assert box(head + b"\n\nDate: 1 Jan 2001 00:00 +0000\n")[0].time() == NOON


@pytest.mark.parametrize("date", [b"soon", b"", b"99 Jan 2026 10:00", b"1 Jan 2026 10:00 +99999999999999"])
def test_the_files_time_is_the_last_resort(tmp_path, date):
    (tmp_path / "a").write_bytes(b"Date: " + date + b"\n\nhi\n")
    os.utime(tmp_path / "a", (NOON, NOON))
    assert listed(tmp_path / "a")[0].time() == NOON


def test_a_mailbox_that_changes_is_not_misread(box, tmp_path):
    items = box((FROM + b"Subject: x\n\nbody\n\n") * 2)
    (tmp_path / "box").write_bytes((FROM + b"Status: RO\nSubject: x\n\nbody\n\n") * 2)
    with pytest.raises(InputError, match="box:2: the mailbox changed"):
        items[1].read()
    (tmp_path / "box").unlink()
    with pytest.raises(InputError, match="box:1: No such file"):
        items[0].read()


def test_listing_keeps_no_bodies(tmp_path):
    (tmp_path / "box").write_bytes((FROM + b"Subject: x\n\n" + b"x" * 1_000_000 + b"\n\n") * 20)
    tracemalloc.start()
    items = listed(tmp_path / "box")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(items) == 20
    assert peak < 5_000_000


@pytest.mark.parametrize(
    ("data", "names"), [(b"To: al\n\nhi\n", ["-"]), ((FROM + b"To: al\n\nhi\n\n") * 2, ["-:1", "-:2"])]
)
def test_standard_input(monkeypatch, data, names):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    items = listed("-")
    assert [item.name for item in items] == names
    assert {item.read() for item in items * 2} == {b"To: al\n\nhi\n"}


@pytest.mark.parametrize("seed", range(20))
def test_noise_gives_messages_or_a_problem(tmp_path, seed):
    chance = random.Random(seed)
    bits = [
        FROM,
        b"From ",
        b"\n",
        b"\r",
        b"Date:",
        b"Received: ;",
        b" 5 Jan 0000 25:61",
        b"\xff",
        b"X-IMAP: ",
    ]
    for _ in range(20):
        (tmp_path / "a").write_bytes(b"".join(chance.choices(bits, k=chance.randrange(15))))
        problems = []
        items = messages(str(tmp_path / "a"), problem=problems.append, note=pytest.fail)
        assert bool(items) != bool(problems)
        for item in items:
            assert isinstance(item.read(), bytes)
            assert item.time() is not None
