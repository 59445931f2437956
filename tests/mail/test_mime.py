import random
from base64 import encodebytes
from email.message import EmailMessage
from email.policy import SMTP, default

import pytest

from filterd.mail import mime

MULTIPART = b"Content-Type: multipart/mixed; boundary=b\n\n"


def texts(raw):
    return [part.text.split() for part in mime.parse(raw).parts if part.text]


def random_part(chance, depth=0):
    part = EmailMessage()
    kind = chance.choice(["text", "text", "file", *(["mixed", "mixed", "message"] if depth < 4 else [])])
    if kind == "text":
        words = chance.choices(["--", "a=b", "привет", "word", "\n", "\n--"], k=chance.randrange(1, 40))
        part.set_content(
            "start " + " ".join(words),
            chance.choice(["plain", "html"]),
            chance.choice(["utf-8", "koi8-r", "gb18030"]),
            chance.choice(["8bit", "base64", "quoted-printable"]),
        )
    elif kind == "file":
        part.set_content(chance.randbytes(chance.randrange(30_000)), "application", "pdf", filename="a b.pdf")
    elif kind == "message":
        part.set_content(random_part(chance, depth + 1))
    else:
        part.make_mixed(f"={chance.getrandbits(40)}=")
        for _ in range(chance.randint(1, 3)):
            part.attach(random_part(chance, depth + 1))
    return part


@pytest.mark.parametrize("seed", range(40))
def test_well_formed_mail_is_read_as_the_standard_library_wrote_it(seed):
    message = random_part(random.Random(seed))
    parsed = mime.parse(message.as_bytes(policy=SMTP if seed % 2 else default))
    assert not parsed.defects
    assert [(part.media_type, part.filename, part.text.split()) for part in parsed.parts] == [
        (
            part.get_content_type(),
            part.get_filename(""),
            part.get_content().split() if part.get_content_maintype() == "text" else [],
        )
        for part in message.walk()
    ]


def test_a_longer_boundary_or_one_inside_a_line_is_text():
    assert texts(MULTIPART + b"--b\n\none --b\n--bb\n--b \n\ntwo\n--b--\nafter") == [
        ["one", "--b", "--bb"],
        ["two"],
    ]


def test_the_last_delimiter_may_be_missing():
    assert texts(MULTIPART + b"--b\n\none\n--b\n\ntwo") == [["one"], ["two"]]


@pytest.mark.parametrize("length", range(16_370, 16_390))
def test_a_delimiter_is_found_across_the_edge_of_a_search(length):
    assert texts(MULTIPART + b"--b\n\n-" + b"x" * length + b"\n--b\n\ntwo\n--b--")[1] == ["two"]


def test_text_after_a_large_attachment_is_read():
    attachment = b"--b\nContent-Type: image/png\n\n" + encodebytes(bytes(57)) * 330_000
    assert texts(MULTIPART + attachment + b"--b\n\nlast words\n--b--") == [["last", "words"]]


@pytest.mark.parametrize("body", [b"aGk=\naGk=\n", b"aGloaQ", b"aGloaQ==\n\n", b"aGl\r\noaQ=\r\n"])
def test_base64_is_read_however_it_is_padded(body):
    assert texts(b"Content-Transfer-Encoding: BASE64\n\n" + body) == [["hihi"]]


def test_padded_headers_do_not_hide_the_body():
    assert texts(b"X-Pad: x\n" * 100_000 + b"\nthe body") == [["the", "body"]]


def test_from_opens_an_mbox_only_before_headers():
    assert mime.parse(b"From a@b Sat Jan 2\nTo: c\n\nhi").headers == [(b"to", b"c")]
    assert texts(b"From me\nwith love") == [["From", "me", "with", "love"]]


def test_a_long_filename_is_joined_and_decoded():
    raw = b"Content-Disposition: attachment; filename*0*=utf-8''%E5%8F%91;\n filename*1*=%E7%A5%A8.exe\n\n"
    assert mime.parse(raw).parts[0].filename == "发票.exe"


@pytest.mark.parametrize(
    "level",
    [
        b"Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable\n\n",
        b"Content-Type: application/octet-stream\nSubject: a\n\nSubject: a\n",
        b"Content-Disposition: attachment\n\nSubject: a\n",
    ],
)
def test_messages_that_enclose_each_other_without_end_still_give_their_text(level):
    assert texts(level * 1500 + b"\nlast words")[-1][-2:] == ["last", "words"]
