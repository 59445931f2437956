import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jieba
import numpy as np
import pytest

from filterd.tokens import Tokenizer
from filterd.tokens.fields import FIELD_SHIFT, Field
from filterd.tokens.scripts import Segmenter
from tests.support.tokens import names

MESSAGE = "Subject: FREE offer\nFrom: a@b.example\n\nCall 555 发票 привет http://c.example/".encode()
FRAGMENTS = [
    *(b"\n", b"\r\n", b"\n\n", b" ", b"\0", b"\xff", b"\xe4\xb8", b"=", b"=?", b"?=", b'"', b";", b"<", b">"),
    *(b"\n--b\n", b"\n--b--\n", b"Content-Type: multipart/mixed; boundary=b\n", b"Content-Type: text/html\n"),
    *(b"Content-Type: message/rfc822\n\n", b"Content-Type: text/plain; charset=utf-16\n", b"; name*0*="),
    *(b"Content-Transfer-Encoding: base64\n", b"Content-Transfer-Encoding: quoted-printable\n"),
    *(b"Subject: ", b"Received: ", b"DKIM-Signature: d=", b"=?gbk?b?", b"=?utf-8?q?", b"From ", b"http://"),
    *(
        b"<html hidden>",
        b"<body hidden>",
        b"<p hidden>",
        b"<table>",
        b"<template>",
        b"<frameset>",
        b"&#xd800;",
    ),
    *(b"word", "发票".encode(), "ｶﾞ㍿ﷺİ".encode(), "ไทย".encode()),
]


def by_name(raw, tokenizer=None):
    return {name: feature for feature, name in names(raw, tokenizer).items()}


def test_the_hashes_never_change():
    """Stored lessons hold hashes and no text. If this fails, every site's training is lost."""
    pinned = {
        "subject:free": 527599727,
        "from:b.example": 882816579,
        "link:c.example": 1358162704,
        "text:free offer": 2044450235,
        "text:发票": 3271630804,
        "text:привет": 2582184577,
        "shape:AAAA": 1765015959,
        "stem:offe": 1866992175,
        "character:票": 3318595614,
        "characters:发票": 3421576619,
    }
    found = by_name(MESSAGE)
    assert {name: found[name] for name in pinned} == pinned


def test_the_low_bits_are_uniform():
    raw = b"\n" + b" ".join(b"%d" % number for number in range(2200))
    shards = np.bincount(Tokenizer().features(raw) % 64)
    assert ((shards - shards.mean()) ** 2 / shards.mean()).sum() < 110  # Chi-squared, p about 0.0002.


@pytest.mark.parametrize("seed", range(10))
def test_any_bytes_give_sorted_features_that_all_have_names(seed):
    chance, tokenizer = random.Random(seed), Tokenizer()
    for _ in range(100):
        raw = b"".join(chance.choices(FRAGMENTS, k=chance.randrange(40)))
        features = tokenizer.features(raw)
        assert features.dtype == np.uint32
        assert features.tolist() == [0, *sorted(names(raw))]


def test_a_token_is_in_the_field_of_its_script_wherever_it_stands():
    fields = {
        name: feature >> FIELD_SHIFT for name, feature in by_name("Subject: hi 发票\n\nда €".encode()).items()
    }
    assert fields["subject:hi"] == Field.HEADER
    assert fields["subject:发票"] == fields["subject:hi 发票"] == fields["text:发票"] == Field.HAN
    assert fields["text:да"] == Field.CYRILLIC
    assert fields["text:hi"] == fields["text:€"] == Field.LATIN


def test_chinese_is_cut_as_the_jieba_package_cuts_it(tmp_path):
    reference = jieba.Tokenizer()
    reference.tmp_dir = str(tmp_path)
    for sentence in [
        "本公司长期代开各类增值税发票欢迎来电咨询",
        "明天下午三点在会议室讨论项目进度",
        "尊敬的用户您的积分即将过期请登录网站兑换礼品",
        "王小明昨天去了杭研大厦",
        "恭喜您獲得免費領取優惠券的機會",
    ]:
        assert Segmenter().spaced(sentence.encode()).decode().split() == reference.lcut(sentence)


def test_a_site_word_is_kept_whole_by_that_tokenizer_alone():
    raw = "\n欢迎加微信领红包".encode()
    assert "text:加微信领" in by_name(raw, Tokenizer(words=["加微信领"]))
    assert "text:加微信领" not in by_name(raw)


def test_stop_words_leave_no_trace():
    tokenizer = Tokenizer(stop_words=["The", "的", "Für", "don't"])
    with_them = tokenizer.features("Subject: the offer\n\nTHE price! für 我的发票".encode())
    assert with_them.tolist() == Tokenizer().features("Subject: offer\n\nprice! 我 发票".encode()).tolist()


def test_threads_share_a_tokenizer():
    tokenizer = Tokenizer()
    mail = [MESSAGE + b" %d" % number * number for number in range(100)]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(np.array_equal, pool.map(tokenizer.features, mail), map(Tokenizer().features, mail)))


def test_the_dictionary_is_loaded_only_when_asked_for():
    program = """
import sys, filterd.bayes, filterd.tokens
tokenizer = filterd.tokens.Tokenizer(words=["发票"], stop_words=["的"])
tokenizer.features("Subject: привет プレゼント".encode())
assert not {"rjieba", "scipy"} & set(sys.modules)
tokenizer.preload()
assert "rjieba" in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_what_else_is_read_along_with_a_message_makes_no_difference():
    rng, tokenizer = random.Random(3), Tokenizer()
    words = ["free", "MONEY!!!", "代开", "发票", "привет", "こんにちは", "\r\n", "http://a.example", "<b>"]
    raws = [b"", b"Subject: only"]
    for _ in range(80):
        subject, body = (" ".join(rng.choices(words, k=rng.randrange(n))) for n in (3, 9))
        raws.append(f"From: a@b\r\nSubject: {subject}\r\n\r\n{body}".encode())
    rng.shuffle(raws)
    for raw, reading in zip(raws, tokenizer.read(raws), strict=True):
        found = reading.names(np.arange(1, len(reading.features)))
        assert dict(zip(reading.features[1:].tolist(), found, strict=True)) == names(raw)
        assert reading.features[0] == 0
