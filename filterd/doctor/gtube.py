"""Send the message that every filter calls spam. Only `send` can deliver it to anyone."""

import asyncio
import email.utils
import json
import re
from collections.abc import Iterator
from contextlib import closing

from filterd.app import ADMINISTRATOR, App, Marked, Verdict
from filterd.checks.gtube import GTUBE
from filterd.config import Config, Endpoint
from filterd.delivery.client import Client, Route
from filterd.delivery.destination import DeliveryFailed
from filterd.doctor import reach
from filterd.doctor.finding import PATIENCE_SECONDS, Finding, fault, ok


def check(config: Config, app: App | None, ask_daemon: bool) -> Iterator[Finding]:
    """Through the daemon's listeners that deliver nothing; without one, through the same code in this process."""
    raw, asked = _message(config), False
    try:
        if ask_daemon and config.api_token and config.http_listen and config.http_listen.is_fixed:
            asked = True
            yield _by_api(config.http_listen, config.api_token, raw)
        if ask_daemon and config.spamd_listen and config.spamd_listen.is_fixed:
            asked = True
            yield _by_spamd(config.spamd_listen, raw)
    except OSError as error:
        yield fault(f"the daemon did not answer: {error}", "Read `journalctl -u filterd`.")
    if app and not asked:
        yield _judge(
            app.filtering.check(ADMINISTRATOR, raw).verdict, "in this process; the daemon was not asked"
        )


def send(config: Config, recipient: str) -> Finding:
    if not (config.listen and config.relay):
        return fault("--send-to needs the SMTP proxy", "Send a GTUBE message to your mail server instead.")
    is_lmtp = config.relay.protocol == "lmtp"
    way = Route(
        reach.local(config.listen), is_lmtp, config.our_name, None, PATIENCE_SECONDS, PATIENCE_SECONDS
    )
    try:
        reply = (
            asyncio.run(_offer(way, recipient, _message(config, recipient))).decode(errors="replace").strip()
        )
    except DeliveryFailed as error:
        return fault(error, "See that the daemon runs, and read `journalctl -u filterd`.")
    if reply.startswith("2"):
        if config.policy().holds:
            return ok(f"the proxy took it for {recipient}; look for it with `filterd held`, or in Junk")
        return ok(f"the proxy relayed it to {recipient}; look for it in Junk")
    if "refused as spam" in reply:
        return ok("the proxy refused it as spam")
    return fault(f"it was not taken: {reply}", "Name an address of your own, and read the next hop's log.")


async def _offer(way: Route, recipient: str, raw: bytes) -> bytes:
    """Send it with all that Postfix adds, and return the last reply. The sender is empty, so nothing bounces."""
    mail = b"MAIL FROM:<> SIZE=%d BODY=8BITMIME RET=HDRS ENVID=filterd-doctor" % len(raw)
    rcpt = f"RCPT TO:<{recipient}> NOTIFY=NEVER".encode()
    if recipient.isascii():
        rcpt += b" ORCPT=rfc822;" + recipient.encode().replace(b"+", b"+2B").replace(b"=", b"+3D")
    else:
        mail += b" SMTPUTF8"
    forwarded = {b"NAME": b"localhost", b"ADDR": b"127.0.0.1", b"PROTO": b"ESMTP", b"HELO": b"localhost"}
    with closing(await Client.connect(way, Client.close)) as client:
        reply = await client.begin(mail + b"\r\n", forwarded, ())
        if reply.startswith(b"2"):
            reply = await client.recipient(rcpt + b"\r\n")
        if reply.startswith(b"2"):
            [reply] = await client.deliver(Marked(b"", raw, 0), is_junk=False)
        return reply


def _message(config: Config, recipient: str = "undisclosed-recipients:;") -> bytes:
    head = [
        f"From: filterd doctor <postmaster@{config.our_name}>",
        f"To: {recipient}",
        "Subject: A test of the spam filter",
        f"Date: {email.utils.formatdate()}",
        f"Message-ID: {email.utils.make_msgid(domain=config.our_name)}",
    ]
    return "\r\n".join([*head, "", GTUBE.decode(), ""]).encode()


def _by_api(listener: Endpoint, token: str, raw: bytes) -> Finding:
    status, body = reach.request(listener, "/v1/check", raw, token)
    if status in (401, 403):
        return fault(
            "the daemon does not know this FILTERD_API_TOKEN", "Restart it if the token has changed."
        )
    return _judge(json.loads(body)["verdict"] if status == 200 else body.strip(), "through the daemon's API")


def _by_spamd(listener: Endpoint, raw: bytes) -> Finding:
    with reach.connect(listener) as connection, connection.makefile("rb") as replies:
        connection.sendall(b"SYMBOLS SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (len(raw), raw))
        reply = replies.read(4096).decode(errors="replace")
    found = re.search(r"FILTERD_([A-Z]+)", reply)
    return _judge(found[1].lower() if found else reply.strip(), "through the daemon's spamd listener")


def _judge(answer: str, where: str) -> Finding:
    if answer == Verdict.SPAM:
        return ok(f"spam, {where}")
    return fault(
        f"{answer}, {where}", "Run `filterd resume` if it is paused; otherwise read the daemon's log."
    )
