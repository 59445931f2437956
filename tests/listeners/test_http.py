import json
import subprocess

import pytest

from tests.support import mail
from tests.support.clients import exchange
from tests.support.processes import TOKEN

AUTHORIZED = b"POST /v1/check HTTP/1.1\r\nAuthorization: Bearer %s\r\n" % TOKEN.encode()


def curl(daemon, path, raw, *options):
    url = f"http://127.0.0.1:{daemon.ports['http']}{path}"
    command = ["curl", "-sS", "--noproxy", "*", "-H", f"Authorization: Bearer {TOKEN}", "--data-binary", "@-"]
    return json.loads(subprocess.check_output([*command, *options, url], input=raw))


def test_curl_checks_learns_and_forgets(site, daemon):
    news = mail.message("newsletter", 1)
    assert curl(daemon, "/v1/check", mail.spam(100))["verdict"] == "spam"
    assert curl(daemon, "/v1/check", mail.spam(100), "--http2")["verdict"] == "spam"
    assert curl(daemon, "/v1/learn/spam?user=a+b@example.org", news) == {"result": "learned"}
    assert [lesson["reporter"] for lesson in site.json("lessons", "--source", "user")] == ["a@example.org"]
    explained = curl(daemon, "/v1/check?user=a%40example.org&explain=1", news)
    assert explained["verdict"] == "spam" and explained["tokens"][0]["weight"] > 0
    assert curl(daemon, "/v1/forget?user=a@example.org", news) == {"result": "forgotten"}

    large = mail.spam(100) + b"filler words\r\n\r\n" * 200_000
    chunked = curl(daemon, "/v1/check", large, "-H", "Transfer-Encoding: chunked")
    assert chunked["score"] == curl(daemon, "/v1/check", large)["score"]


def test_posts_are_off_without_a_token_but_health_is_not(site):
    daemon = site.serve(FILTERD_API_TOKEN="")
    assert daemon.http("/v1/check", mail.spam(1), token="")[0] == 403
    assert [daemon.http(path, token="")[0] for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3


def test_pipelined_requests_are_answered_in_order(daemon):
    sized = [
        AUTHORIZED + b"Content-Length: %d\r\n\r\n%s" % (len(raw), raw)
        for raw in (mail.spam(100), mail.ham(100))
    ]
    chunked = AUTHORIZED + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (
        len(mail.GTUBE),
        mail.GTUBE,
    )
    reply = exchange(daemon.ports["http"], sized[0] + chunked + sized[1])
    verdicts = [json.loads(line)["verdict"] for line in reply.splitlines() if line.startswith(b"{")]
    assert verdicts == ["spam", "spam", "ham"]


def test_bad_requests_get_json_errors_and_the_daemon_serves_on(site):
    site.configure(max_message_size="10KB")
    daemon = site.serve()
    body = b"Content-Length: 2\r\n\r\nhi"
    for request, status, cause in [
        (b"\x16\x03\x01 not http", 400, "malformed"),
        (b"GET /nowhere HTTP/1.1\r\n\r\n", 404, "/v1/check"),
        (b"GET /v1/check HTTP/1.1\r\n\r\n", 405, "POST"),
        (b"POST /v1/check HTTP/1.1\r\nAuthorization: Bearer wrong\r\n" + body, 401, "Bearer"),
        (AUTHORIZED.replace(b"check", b"learn/eggs") + body, 404, "ham, spam"),
        (AUTHORIZED.replace(b"check", b"learn/spam?usr=a") + body, 400, "usr"),
        (AUTHORIZED.replace(b"check", b"learn/spam?user=") + body, 400, "user"),
        (AUTHORIZED + b"\r\n", 400, "empty"),
        (AUTHORIZED + b"Content-Length: -1\r\n\r\n", 400, "malformed"),
        (AUTHORIZED + b"Content-Length: 100\r\n\r\nhalf", 400, "cut short"),
        (AUTHORIZED + b"Content-Length: 2000000\r\n\r\n" + b"x" * 2_000_000, 413, "10240 bytes"),
        (AUTHORIZED + b"Transfer-Encoding: chunked\r\n\r\nfffff\r\n" + b"x" * 0xFFFFF, 413, "10240 bytes"),
        (AUTHORIZED + b"X: " + b"y" * 100_000, 431, "headers"),
    ]:
        head, _, text = exchange(daemon.ports["http"], request).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 %d" % status) and cause in json.loads(text)["error"], request[:80]
    assert daemon.score(mail.spam(100)) >= 5


@pytest.mark.parametrize("path", ["/metrics", "/readyz"])
def test_head_has_no_body(daemon, path):
    assert exchange(daemon.ports["http"], b"HEAD %s HTTP/1.0\r\n\r\n" % path.encode()).endswith(b"\r\n\r\n")


def test_a_length_beside_chunks_is_refused_and_a_huge_body_is_read_whole(daemon):
    head = b"POST /v1/check HTTP/1.1\r\nAuthorization: Bearer %s\r\n" % TOKEN.encode()
    fields = [b"Content-Length: 3\r\n", b"Transfer-Encoding: chunked\r\n"]
    for both in fields, fields[::-1], [fields[0], b"Content-Length: 4\r\n"]:
        answer = exchange(daemon.ports["http"], head + b"".join(both) + b"\r\n1\r\na\r\n0\r\n\r\n")
        assert answer.startswith(b"HTTP/1.1 400")
    daemon.post("/v1/check", mail.spam(100) + bytes(17 << 20))
    assert f" size={len(mail.spam(100)) + (17 << 20)} " in daemon.log
