import re
import subprocess
import zlib

import pytest

from tests.support import mail
from tests.support.clients import exchange

SPAM, HAM = (raw.replace(b"\r\n", b"\n") for raw in (mail.spam(100), mail.ham(100)))


@pytest.fixture
def daemon(site):
    site.configure(spamd_listen="127.0.0.1:0", max_message_size="100KB")
    return site.serve()


def spamc(daemon, raw, *options):
    command = ["spamc", "-d", "127.0.0.1", "-p", str(daemon.ports["spamd"]), "-x", *options]
    done = subprocess.run(command, input=raw, capture_output=True)
    return done.returncode, done.stdout


def test_spamc_has_every_verb(daemon):
    score = b"%.1f/5.0\n" % daemon.score(SPAM)
    assert spamc(daemon, b"", "-K") == (0, b"SPAMD/1.5 0\n")
    assert spamc(daemon, SPAM, "-c") == (1, score)
    assert spamc(daemon, HAM, "-c")[0] == 0
    assert spamc(daemon, SPAM, "-y") == (0, b"FILTERD_SPAM")
    assert spamc(daemon, SPAM, "-R")[1].startswith(score + b"filterd ")
    assert b": ham, " in spamc(daemon, HAM, "-R")[1]
    assert b": spam, " in spamc(daemon, SPAM, "-r")[1] and spamc(daemon, HAM, "-r") == (0, b"")
    separator = b"From someone@example.net Sat Jan  2 10:00:00 2027\n"
    for options in [], ["--headers"]:
        status, marked = spamc(daemon, separator + b"X-Spam-Flag: NO\n" + SPAM, *options)
        assert status == 0 and marked.startswith(separator + b"X-Spam-Status: Yes") and marked.endswith(SPAM)
        assert b"\r" not in marked and mail.headers(marked).get_all("X-Spam-Flag") == ["YES"]


def test_tell_is_off_until_allowed_and_says_when_something_changed(site, daemon):
    assert spamc(daemon, SPAM, "-L", "spam")[0] != 0
    assert site.json("lessons", "--source", "user") == []
    site.configure(spamd_learn=True)
    daemon = site.serve()
    said = [
        spamc(daemon, SPAM, "-u", "al", "-L", kind)[1] for kind in ("spam", "spam", "forget", "forget", "ham")
    ]
    assert [b"successfully" in text for text in said] == [True, False, True, False, True]
    assert [(x["reporter"], x["label"]) for x in site.json("lessons", "--source", "user")] == [("al", "ham")]


def test_exim_gets_the_spam_line_first(daemon):
    request = b"REPORT SPAMC/1.2\r\nUser: nobody\r\nContent-length: %d\r\n\r\n%s" % (len(SPAM), SPAM)
    reply = exchange(daemon.ports["spamd"], request)
    assert re.match(rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \d+\.\d / 5\.0\r\n\r\nfilterd ", reply)


def test_a_compressed_message_is_read(daemon):
    request = b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(SPAM)
    assert b"Spam: True ; %.1f /" % daemon.score(SPAM) in exchange(daemon.ports["spamd"], request)


def test_haraka_sends_no_length(daemon):
    reply = exchange(daemon.ports["spamd"], b"HEADERS SPAMC/1.4\r\nUser: default\r\n\r\n" + mail.ham(100))
    assert re.search(rb"\r\nSpam: False ; -\d+\.\d / 5\.0\r\n", reply)
    assert reply.endswith(mail.ham(100).partition(b"\r\n\r\n")[0] + b"\r\n\r\n")


def test_bad_requests_get_clear_errors_and_the_daemon_serves_on(daemon):
    check = b"CHECK SPAMC/1.5\r\n"
    for request, cause in [
        (b"DANCE SPAMC/1.5\r\n\r\n", b"76 expected one of"),
        (b"x" * 100_000, b"76 line longer"),
        (check + b"User", b"76 the request was cut short"),
        (check + b"Content-length: many\r\n\r\n", b"76 Content-length"),
        (check + b"Content-length: 100\r\n\r\nhalf", b"76 the message was cut short"),
        (check + b"Content-length: 200000\r\n\r\n" + b"x" * 200_000, b"65 message is larger"),
        (check + b"\r\n" + b"x" * 2_000_000, b"65 message is larger"),
        (check + b"Compress: zlib\r\n\r\n" + zlib.compress(bytes(50_000_000)), b"65 message is larger"),
        (check + b"Compress: zlib\r\n\r\nnot zlib", b"65 the message is not valid zlib"),
    ]:
        assert exchange(daemon.ports["spamd"], request).startswith(b"SPAMD/1.0 " + cause)
    assert spamc(daemon, SPAM, "-c")[0] == 1
