"""MAIL and RCPT parameters go only to a next hop that offered their extension."""

import re

import pytest

from tests.support import mail
from tests.support.processes import eventually, free_port

MAIL = b'MAIL FROM:<"a SIZE=1 b"@example.net>'
RCPT = b"RCPT TO:<b@example.org>"
PARAMETERS = {
    "SIZE": (b" size=100", b""),
    "8BITMIME": (b" BODY=8BITMIME", b""),
    "SMTPUTF8": (b" SMTPUTF8", b""),
    "DSN": (b" RET=HDRS ENVID=Q+2B1", b" NOTIFY=NEVER ORCPT=rfc822;B@example.org"),
    "AUTH": (b" AUTH=<>", b""),
}


def envelope(extensions):
    mail_from, rcpt_to = (b"".join(PARAMETERS[name][at] for name in extensions) for at in (0, 1))
    return [MAIL + mail_from + b" SIZEABLE=Unknown", RCPT + rcpt_to]


@pytest.mark.parametrize("pipelined", [False, True])
def test_a_parameter_reaches_only_a_hop_that_offered_it(daemon, sink, pipelined):
    lines = [*envelope(PARAMETERS), b"DATA"]
    for offered in [], *([name] for name in PARAMETERS), list(PARAMETERS):
        sink.extensions = ["PIPELINING", *offered]
        sink.hang_up()
        with daemon.connect() as client:
            if pipelined:
                replies = [client.say(b"\r\n".join(lines)), client.reply(), client.reply()]
            else:
                replies = [client.say(line) for line in lines]
            assert [reply[:3] for reply in replies] == ["250", "250", "354"]
            assert client.finish(mail.ham(100)).startswith("250")
        assert sink.deliveries[-1].commands == envelope(offered)


@pytest.mark.parametrize(("scheme", "protocol"), [("smtp", b"ESMTP"), ("lmtp", b"LMTP")])
def test_doctor_sends_as_postfix_would(site, sink, scheme, protocol):
    listeners = {key: f"127.0.0.1:{free_port()}" for key in ("listen", "feedback_listen", "http_listen")}
    site.configure(relay=f"{scheme}://{sink.address}", **listeners)
    sink.extensions.append("SIZE")
    site.serve()
    site.run("doctor", "--send-to", "a+b@example.org")
    [delivery] = sink.deliveries
    assert delivery.commands == [
        b"XFORWARD NAME=localhost ADDR=127.0.0.1 PROTO=ESMTP HELO=localhost",
        b"MAIL FROM:<> SIZE=%d BODY=8BITMIME RET=HDRS ENVID=filterd-doctor"
        % len(mail.unstamped(delivery.raw)),
        b"RCPT TO:<a+b@example.org> NOTIFY=NEVER ORCPT=rfc822;a+2Bb@example.org",
    ]
    assert b"(filterd) with %s\r\n" % protocol in delivery.raw
    sink.answer = lambda line: "555 5.5.4 Unsupported mail parameter" if b"SIZE=" in line else None
    assert "555 5.5.4 Unsupported" in site.run("doctor", "--send-to", "a@example.org", status=1).out


def test_the_log_has_the_queue_id_from_before_us_or_else_from_after(daemon):
    with daemon.connect() as client:
        for ident in "4F2A1", "[UNAVAILABLE]", "a+0Ab":
            client.say(f"XFORWARD IDENT={ident}")
            client.send(mail.ham(100), "@relay.example:alice@example.org")
    eventually(lambda: daemon.log.count(" to=alice@example.org ") == 3)
    assert re.findall(r" queue_id=(\S+)", daemon.log) == ["4F2A1", "42", r'"a\nb"']
