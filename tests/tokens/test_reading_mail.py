"""Mail as it is really sent."""

import quopri
from base64 import b64encode, encodebytes

import pytest

from filterd.tokens import Tokenizer
from tests.support.tokens import tokens

tokenizer = Tokenizer()
MULTIPART = b"Content-Type: multipart/alternative; boundary=b\n\n"
HTML = b"Content-Type: text/html\n\n"
FILLER = b"minutes of the quarterly meeting " * 4000


def same(one, other):
    return tokenizer.features(one).tolist() == tokenizer.features(other).tolist()


def plain(body, charset="utf-8", encoding="8bit"):
    return (
        f"Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: {encoding}\n\n".encode()
        + body
    )


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gbk", "朱镕基说發票"),
        ('"Big5"', "big5", "免費領取優惠券"),
        ("Shift_JIS", "cp932", "①無料のプレゼントです"),
        ("ISO-2022-JP", "iso2022_jp", "無料のプレゼントです"),
        ("KOI8-R", "koi8-r", "Выгодное предложение"),
        ("ks_c_5601-1987", "cp949", "무료 상담"),
        ("iso-8859-1", "cp1252", "100 € für Sie"),
    ],
)
def test_a_legacy_charset_gives_the_tokens_of_its_utf8_twin(label, codec, text):
    assert same(plain(text.encode(codec), label), plain(text.encode()))


@pytest.mark.parametrize("head", [b"\n", plain(b"", "us-ascii")])
def test_utf8_needs_no_label(head):
    assert same(head + "Привет 世界".encode(), plain("Привет 世界".encode()))


def test_a_subject_is_the_same_however_it_is_sent():
    data = "代开发票".encode()
    split = b"=?utf-8?B?%b?=\n =?utf-8?B?%b?=" % (b64encode(data[:4]), b64encode(data[4:]).rstrip(b"="))
    for subject in ("代开发票".encode("gbk"), split):
        assert same(b"Subject: %b\n\nhi" % subject, b"Subject: %b\n\nhi" % data)
    assert "subject:开发票" in tokens(b"Subject: %b\n\nhi" % data)


@pytest.mark.parametrize("lines", [3, 900])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    ("encoding", "encode"),
    [("8bit", bytes), ("quoted-printable", quopri.encodestring), ("base64", encodebytes)],
)
def test_transfer_encoding_and_line_ends_change_nothing(encoding, encode, newline, lines):
    text = "".join(f"Größe {number} = 大号\n" for number in range(lines)).encode()
    assert same(plain(encode(text), encoding=encoding).replace(b"\n", newline), plain(text))


@pytest.mark.parametrize(
    "label", ["utf-88", "hex", "base64", "rot13", "zlib", "punycode", "unicode_escape", "\0"]
)
def test_a_label_that_is_no_charset_is_ignored(label):
    assert same(plain(b"cafe \\x41 now", label), plain(b"cafe \\x41 now"))


@pytest.mark.parametrize(
    ("head", "defect"),
    [
        (plain(b"", encoding="base64"), "defect:base64"),
        (b"Content-Type: multipart/mixed\n\n", "defect:boundary"),
        (MULTIPART, "defect:boundary"),
    ],
)
def test_a_lie_about_the_body_is_a_token_and_the_text_is_read(head, defect):
    assert {defect, "text:cheap", "text:pills"} <= tokens(head + b"buy cheap pills")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("请点击link领取FREE优惠", "点击 link 领取 free 优惠"),
        ("免費領取優惠", "免費 領取 優惠"),
        ("無料プレゼント", "無料 プレ レゼ ゼン ント"),
        ("Выгодное ПРЕДЛОЖЕНИЕ", "выгодное предложение"),
        ("win💰now", "win 💰 now"),
    ],
)
def test_each_run_of_script_is_split_in_its_own_way(text, words):
    assert {f"text:{word}" for word in words.split()} <= tokens(plain(text.encode()))


@pytest.mark.parametrize(
    "disguise",
    [
        "ｖｉａｇｒａ",
        "𝐯𝐢𝐚𝐠𝐫𝐚",
        "vi\u200bag\u00adra",
        "víâgra",
        "vi&zwnj;agra",
        "vi<b>ag</b>ra",
        "vi<!-- x -->agra",
    ],
)
def test_a_disguised_word_is_the_plain_one(disguise):
    assert same(HTML + f"buy {disguise} now".encode(), HTML + b"buy viagra now")


@pytest.mark.parametrize(
    "padding",
    [
        b'<div style="display:none">%b</div>' % FILLER,
        b'<div style="DISPLAY : NONE">%b</div>' % FILLER,
        b'<div style="visibility: hidden">%b</div>' % FILLER,
        b'<span style="font-size:0px">%b</span>' % FILLER,
        b'<font color="#ffffff">%b</font>' % FILLER,
        b'<style>.a {opacity: 0}</style><p class="b a">%b</p>' % FILLER,
        b"<title>%b</title>" % FILLER,
        b"<!-- %b -->" % FILLER,
        b"&nbsp;&zwnj; " * 30_000,
        b"<i></i>" * 30_000,
    ],
    ids=lambda padding: padding[:30].decode(),
)
def test_unseen_html_does_not_push_out_what_is_seen(padding):
    assert "text:cheap pills" in tokens(HTML + padding + b"<p>cheap pills</p>" + padding)


@pytest.mark.parametrize("decoys", [1, 20])
def test_innocent_plain_parts_do_not_push_out_the_html(decoys):
    raw = MULTIPART + (b"--b\n\n" + FILLER * 3 + b"\n") * decoys + b"--b\n" + HTML + b"cheap pills\n--b--"
    assert "text:cheap pills" in tokens(raw)


def test_mail_without_text_has_its_structure_links_and_files():
    raw = (
        b"From: a@shop.example\n" + MULTIPART + b"--b\n" + HTML
        + b'<a href="https://bank.example@Evil.example/x"><img src="cid:1"></a>\n'
        + b'--b\nContent-Type: application/pdf; name="invoice.pdf"\n\nJVBERi0=\n--b--'
    )  # fmt: skip
    found = tokens(raw)
    assert {"from:shop.example", "link:evil.example", "part:application/pdf", "file:pdf"} <= found
    assert not any("jvber" in token or "bank" in token for token in found)


HUGE = {
    "attachment": lambda: MULTIPART + b"--b\nContent-Type: image/png\n\n" + (b"A" * 76 + b"\n") * 330_000,
    "parts": lambda: MULTIPART + b"".join(b"--b\n\npart %d\n" % number for number in range(10_000)),
    "nesting": lambda: b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (level, level) for level in range(1000)
    ),
    "messages": lambda: b"Content-Type: message/rfc822\n\n" * 1000,
    "colons": lambda: b"To" + b":" * 1_000_000 + b"\n\nhi",
    "headers": lambda: b"".join(b"To: user%d\n" % number for number in range(100_000)),
    "words": lambda: b"\n" + b" ".join(b"w%d" % number for number in range(500_000)),
}


@pytest.mark.parametrize("kind", HUGE)
def test_only_a_bounded_part_of_a_huge_message_is_read(kind):
    raw = b"Subject: look\n" + HUGE[kind]()
    assert "subject:look" in tokens(raw)
    assert len(tokenizer.features(raw)) < 10_000


@pytest.mark.parametrize(
    "line",
    [
        "From someone@example.org Sat Jan  2 13:00:00 2027",
        *(
            f"{name}: yes spam 5"
            for name in [
                *("X-Spam-Status", "X-Filterd-Id", "X-Rspamd-Action", "X-Spamd-Result", "X-Bogosity"),
                *("X-Amavis-Alert", "X-DSPAM-Result", "X-Microsoft-Antispam", "Authentication-Results"),
                *("Return-Path", "Delivered-To", "X-Original-To", "Status", "X-UID", "X-Mozilla-Status"),
                *("Content-Length", "X-Some-Filter-Yet-To-Be-Written"),
            ]
        ),
    ],
)
def test_what_filters_and_delivery_add_is_never_read(line):
    raw = b"Subject: hello\n\nsome text"
    assert same(line.encode() + b"\n" + raw, raw)


def test_of_a_signature_only_the_signer_is_read():
    found = tokens(b"DKIM-Signature: v=1; s=key; d=shop.example;\n bh=c2VjcmV0\n\nhi")
    assert "signer:shop.example" in found
    assert not any("c2vj" in token or "key" in token for token in found)


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("big5", "免費貸款 立即申請 優惠"),
        ("gbk", "本公司长期代开各类发票"),
        ("cp932", "無料のプレゼントです"),
        ("iso2022_jp", "無料のプレゼントです"),
        ("cp1251", "Выиграй в лотерею прямо сейчас"),
        ("koi8-r", "Выиграй в лотерею прямо сейчас"),
        ("cp1252", "Größe für £100"),
    ],
)
def test_a_charset_without_a_label_is_detected(codec, text):
    assert same(b"\n" + text.encode(codec), plain(text.encode()))


def test_a_page_can_name_its_own_charset_and_a_label_overrules_it():
    page, twin = '<meta charset="koi8-r">да', HTML + "да".encode()
    assert same(HTML + page.encode("koi8-r"), twin)
    assert same(b"Content-Type: text/html; charset=cp1251\n\n" + page.encode("cp1251"), twin)
