"""Every parser of outside input as a function of bytes, with a few valid inputs to start from.

Each function returns normally for any input. The seeded tests and benchmarks/fuzz.py both drive them.
"""

import asyncio
import atexit
import functools
import io
import os
import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

from filterd import corpus
from filterd.app import App
from filterd.app.async_app import AsyncApp
from filterd.app.lists import parse_sender
from filterd.app.parts import Parts
from filterd.config import TcpEndpoint, alias_files, load
from filterd.delivery.client import Client, Route
from filterd.delivery.destination import DeliveryFailed
from filterd.errors import InputError
from filterd.listeners.http import HttpListener
from filterd.listeners.milter import MilterListener, packet
from filterd.listeners.smtp import feedback_trust, passwords
from filterd.listeners.smtp.feedback import FeedbackListener
from filterd.listeners.smtp.proxy import ProxyListener
from filterd.listeners.spamd import SpamdListener
from filterd.mail import outlook, reports
from filterd.mail.proof import prove
from filterd.net.wire import Wire
from filterd.policy import given_verdicts, marking
from filterd.store import backup, lessons
from filterd.store.connection import Connection
from filterd.store.lesson import Lesson, Source, Step, Teaching
from filterd.telemetry import log
from tests.support import mail
from tests.support.clients import OPTIONS, milter_message
from tests.support.engine import OpenEngine
from tests.support.outlook import msg
from tests.support.readers import READERS

SHORT = mail.GTUBE[:60] + b"\r\n"
RULES = [{"name": "a", "keywords": ["free"], "score": 1}, {"name": "b", "sender": ["a@"], "action": "allow"}]


class _Quiet:
    """A transport that nobody listens to, and a next hop that takes everything."""

    def __getattr__(self, name):
        return lambda *args: None

    async def extensions(self):
        return {}

    async def begin(self, *args):
        return self, b"250 ok\r\n"

    async def recipient(self, line):
        return b"250 ok\r\n"

    async def deliver(self, message, is_junk):
        sent = bytes(message)
        assert sent.count(b"\r") == sent.count(b"\n") == sent.count(b"\r\n")
        return [b"250 ok\r\n"]


@functools.cache
def _scratch():
    folder = Path(tempfile.mkdtemp(prefix="filterd-parsers-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def _engine():
    """With a model of two lessons, and no Redis."""
    settings = {"api_token": "t", "spamd_learn": True, "subject_tag": "[SPAM]", "max_message_size": "20KB"}
    config = load(os.devnull, {}, rules=RULES, proxy_peers="127.0.0.2", **settings)
    engine = OpenEngine(App(Parts(config, Connection(f"unix://{_scratch()}/none"))))
    for label in "spam", "ham":
        engine.local.model.add(label, engine.tokenizer.features(mail.message(label, 1)), (256, 256))
    return engine


@functools.cache
def _doors():
    async def make():
        app = AsyncApp(_engine().app)
        smtp = ProxyListener(app, None, _Quiet()), FeedbackListener(app, None)
        return {
            door.name: door
            for door in (*smtp, HttpListener(app, bool), SpamdListener(app), MilterListener(app))
        }

    loop = asyncio.new_event_loop()
    return loop, loop.run_until_complete(make())


def _strictly(function):
    """The daemon logs a bug and carries on. Here it must fail."""

    @functools.wraps(function)
    def run(*args):
        bugs, real = [], (log.bug, log.line)
        log.bug, log.line = lambda where, error: bugs.append(error), lambda text: None
        try:
            function(*args)
        finally:
            log.bug, log.line = real
        if bugs:
            raise bugs[0]

    return run


def _feed(data, converse):
    """The bytes arrive in pieces, and then the peer leaves."""
    loop = _doors()[0]
    wire, size = Wire(5, loop), (7, 64, 1 << 20)[len(data) % 3]
    wire.connection_made(_Quiet())

    async def run():
        task = loop.create_task(converse(wire))
        for at in range(0, len(data), size):
            wire.data_received(data[at : at + size])
            await asyncio.sleep(0)
        wire.connection_lost(None)
        with suppress(OSError, DeliveryFailed):
            await task

    loop.run_until_complete(run())


@_strictly
def door(name, data):
    client = "127.0.0.2" if data.startswith((b"PROXY", b"\r\n\r\n")) else "127.0.0.1"
    _feed(data, lambda wire: _doors()[1][name].converse(wire, client))


def smtp(data):
    # There is no socket whose owner could be asked for.
    with mock.patch.object(feedback_trust, "of", return_value=feedback_trust.Standing(writes_reports=True)):
        door("smtp", data), door("feedback", data)


def next_hop(data):
    async def converse(wire):
        client = Client(Route(TcpEndpoint("hop", 25), len(data) % 2 == 0, "us", None, 5, 5), wire, print)
        await client._greet()
        await client.begin(b"MAIL FROM:<>\r\n", {b"ADDR": b"1"}, [])
        if (await client.recipient(b"RCPT TO:<a>\r\n")).startswith(b"2"):
            assert all(
                reply[:1] in b"245" for reply in await client.deliver(marking.Marked(b"", SHORT, 0), False)
            )

    _feed(data, converse)


@_strictly
def message(data):
    engine = _engine()
    checked = engine.check(data, "a@example.org")
    engine.record(checked)[0].encode(), checked.tokens(), given_verdicts.other_verdict(data)
    marking.mark(checked.policy, checked.decision, checked.headers, data)


def report(data):
    with suppress(InputError):
        reports.read(data)


def outlook_file(data):
    with suppress(InputError):
        outlook.as_mail(data)


def backup_file(data):
    """As the file, and as the contents of a frame whose checksum is right."""
    backup.write(framed := io.BytesIO(), [[SimpleNamespace(encode=lambda: data)]])
    with suppress(InputError):
        for edits in backup.read(
            io.BytesIO(data if data.startswith(b"f") else framed.getvalue()), "file", lambda *_: None
        ):
            for step in edits or ():
                step.encode().decode("latin-1"), lessons.tally([step])
                "".join(lessons.index_entries(step.lesson)).encode()
                np.array([step.lesson.now.plain, step.lesson.now.hard], np.int32)


def _as_file(data):
    (file := _scratch() / "input").write_bytes(data)
    return file


def settings(data):
    with suppress(InputError):
        passwords.read(_as_file(data))
    with suppress(InputError):
        alias_files.read(_scratch() / "input")
    with suppress(InputError):
        if url := load(_scratch() / "input", {}).redis:
            Connection(url)


def proof(data):
    prove(data, ["a.b"]).party  # noqa: B018
    with suppress(InputError):
        parse_sender(data.decode(errors="replace"))


def mailboxes(data):
    tell = {"problem": len, "note": len}
    with suppress(InputError):
        for item in corpus.messages(str(_as_file(data)), "ham", **tell):
            item.read(), item.time()
    with suppress(InputError):
        for item in corpus.table(str(_scratch() / "input"), **tell):
            item.read()
    # An index names other files, so it is given only those in the scratch folder.
    with suppress(InputError):
        corpus.index(str(_as_file(data.translate(None, b"/\\~").replace(b"..", b""))), **tell)


def _backups():
    teaching = Teaching("spam", Source.USER, 1, "", 256, 256, 1)
    lesson = Lesson("0" * 32, "a@b", np.arange(3, dtype=np.uint32), teaching, (teaching,), "0" * 16)
    backup.write(file := io.BytesIO(), [[Step(1, lesson)], None, [Step(-1, lesson)]])
    return [file.getvalue(), Step(1, lesson).encode()]


_SESSION = b"EHLO a\r\nXFORWARD ADDR=1\r\nMAIL FROM:<a@b> SIZE=1\r\nRCPT TO:<spam@c>\r\nDATA\r\n%s.\r\nRSET\r\nQUIT\r\n"
_POST = b"POST /v1/%s HTTP/1.1\r\nAuthorization: Bearer t\r\n%s\r\n\r\n%s"
_PARTS = [
    mail.part(
        b"text/html; charset=gb2312", b"<p style='display:none'>a</p><a href='http://a.b/c'>\xc4\xe3&amp;</a>"
    ),
    mail.part(b"text/plain; charset=utf-8", b"5L2g5aW9", b"Content-Transfer-Encoding: base64"),
    mail.part(
        b"application/octet-stream; name*=utf-8''a%20.eml",
        b"a=3D",
        b"Content-Transfer-Encoding: quoted-printable",
    ),
    mail.part(b"message/rfc822", b"Subject: =?big5?Q?=A7A?= =?utf-8?B?5L2g?=\r\n\r\nfree"),
    mail.part(b"message/feedback-report", b"Feedback-Type: abuse"),
]
_MESSAGES = [
    mail.GTUBE,
    mail.multipart(*_PARTS),
    b"X-Filterd-Id: " + b"a" * 32 + b"\r\nReferences: <a@b>\r\n" + SHORT,
]

PARSERS = {
    **READERS,
    "message": (message, _MESSAGES),
    "report": (report, _MESSAGES),
    "proof": (
        proof,
        [
            b'Authentication-Results: a.b; dkim=pass (c) header.d=c.d; spf=fail smtp.mailfrom="e"@c.d\r\n'
            b"From: E <e@c.d>\r\n\r\n",
            b"Authentication-Results: a.b; arc=pass\r\nARC-Seal: i=1; d=a.b\r\n"
            b"ARC-Authentication-Results: i=1; a.b; dmarc=pass header.from=c.d\r\nFrom: e@c.d\r\n\r\n",
        ],
    ),
    "outlook": (outlook_file, [msg(b"<p>a", "a.zip", headers="Subject: a\r\n", text="b"), msg(subject="a")]),
    "smtp": (
        smtp,
        [_SESSION % SHORT, b"PROXY TCP4 1.2.3.4 1.2.3.4 1 2\r\n" + _SESSION.replace(b"EHLO", b"LHLO") % b""],
    ),
    "next-hop": (
        next_hop,
        [
            b"220 a\r\n250-a\r\n250-PIPELINING\r\n250 XFORWARD ADDR\r\n250 a\r\n250 a\r\n250 a\r\n354 g\r\n250 a\r\n"
        ],
    ),
    "http": (
        functools.partial(door, "http"),
        [
            _POST % (b"check?user=a&explain=1", b"Content-Length: 62", SHORT)
            + b"GET /healthz HTTP/1.0\r\n\r\n",
            _POST
            % (b"learn/spam", b"Expect: 100-continue\r\nTransfer-Encoding: chunked", b"2\r\nhi\r\n0\r\n\r\n"),
        ],
    ),
    "spamd": (
        functools.partial(door, "spamd"),
        [
            b"PROCESS SPAMC/1.5\r\nUser: a\r\nContent-length: 62\r\n\r\n" + SHORT,
            b"REPORT SPAMC/1.2\r\nCompress: zlib\r\n\r\n" + zlib.compress(mail.GTUBE),
            b"TELL SPAMC/1.3\r\nMessage-class: spam\r\nSet: local\r\n\r\n" + SHORT,
        ],
    ),
    "milter": (
        functools.partial(door, "milter"),
        [
            OPTIONS
            + packet(b"C", b"a\x004\0\x19192.0.2.1\0")
            + milter_message(b"X-Spam-A: b\r\n" + mail.GTUBE),
            OPTIONS + packet(b"D", b"M{auth_authen}\0a\0") + milter_message(SHORT) + packet(b"Q"),
        ],
    ),
    "backup": (backup_file, _backups()),
    "settings": (
        settings,
        [
            b'tag_at = 5\nrelay = "lmtp://[::1]:24"\nbudget = "1.5GB"\nidle_timeout = "5m"\nclients = ["::/0"]\n'
            b'redis = "redis+sentinel://u:p@a:1,b:2/m/0?ssl_ca_certs=a"\n[thresholds.a]\nreject_at = "off"\n'
            b'[[rules]]\nname = "a"\nscore = 1\nkeywords = ["b"]\n',
            b'redis = "rediss://u:p@a:1/0?socket_timeout=1"\naliases = "a=b"\nworkers = 2\nstate_dir = "~/a"\n',
            b"a:scrypt:" + b"0" * 32 + b":" + b"0" * 64,
        ],
    ),
    "mailboxes": (
        mailboxes,
        [
            b"From a@b Sat Jan  2 10:00:00 2027\nDate: 2 Jan 2027 10:00 +0000\n\n>From x\n\n"
            b"From b\nReceived: a; 1 Jan 27 1:1\n\n",
            b'title\nlabel;text\nspam;"a ""b""\nc"\nham;d\n',
            b"spam input\nham input\n",
        ],
    ),
}
