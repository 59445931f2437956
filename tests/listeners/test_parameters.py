"""MAIL and RCPT parameters go only to a next hop that offered their extension."""

import pytest

from tests.support import mail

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
