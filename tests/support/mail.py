"""Made-up mail. The same arguments always give the same bytes."""

import functools
import random
import re
from email.message import EmailMessage
from email.parser import BytesHeaderParser

GTUBE = (
    b"From: a@example.net\r\nSubject: test\r\n\r\n"
    b"XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\r\n"
)
_OURS = re.compile(
    rb"Received: from .*\r\n\tby .*\(filterd\).*\r\n\tid .*\r\n"
    rb"X-Spam-Status: .*\r\n(?:\t.*\r\n)*X-Spam-Score: .*\r\n(?:X-Spam-Flag: YES\r\n)?"
    rb"(?:X-Spam-Report: .*\r\n(?:\t.*\r\n)*)?X-Filterd-Id: \w+\r\n"
)


@functools.cache
def _vocabulary(topic, size):
    rng = random.Random(topic)
    return ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 8))) for _ in range(size)]


def message(topic, number, copy=0, words=120):
    """Each topic has words of its own. Copies of a message differ only in Received, Date and Message-ID."""
    rng = random.Random(f"{topic} {number}")
    own, common = _vocabulary(topic, 150), _vocabulary("common", 300)
    text = [rng.choice(own if rng.random() < 0.6 else common) for _ in range(words)]
    lines = [
        f"Received: from relay{copy}.example.net by mx.example.org; {copy + 1} Jan 2027 10:00:00 +0000",
        f"From: {own[number % 7]}@{own[0]}.example",
        "To: alice@example.org",
        f"Subject: {' '.join(text[:4])}",
        f"Date: {copy + 1} Jan 2027 09:{number % 60:02d}:00 +0000",
        f"Message-ID: <{number}.{copy}.{own[1]}@example.net>",
        "",
        *(" ".join(text[at : at + 10]) for at in range(0, len(text), 10)),
        "",
    ]
    return "\r\n".join(lines).encode()


def spam(number, **more):
    return message("spam", number, **more)


def ham(number, **more):
    return message("ham", number, **more)


def write_folder(folder, messages):
    folder.mkdir(parents=True, exist_ok=True)
    for number, raw in enumerate(messages):
        (folder / f"{number:05d}.eml").write_bytes(raw)
    return folder


def part(content_type, body, *headers):
    return b"\r\n".join([b"Content-Type: " + content_type, *headers, b"", body])


def multipart(*parts, kind=b"multipart/mixed", headers=b""):
    head = b"From: alice@example.org\r\nSubject: Fwd: look\r\nMIME-Version: 1.0\r\n" + headers
    boundary = b"frontier%d." % sum(map(len, parts))
    body = b"".join(b"--%s\r\n%s\r\n" % (boundary, one) for one in parts) + b"--%s--\r\n" % boundary
    return head + b"Content-Type: %s; boundary=%s\r\n\r\n" % (kind, boundary) + body


def attached(*originals):
    note = part(b"text/plain", b"wrapperword see attached")
    return multipart(note, *(part(b"message/rfc822", raw) for raw in originals))


def inline(text, **headers):
    forward = EmailMessage()
    forward["From"], forward["Subject"] = "alice@example.org", "Fwd: look"
    for name, value in headers.items():
        forward[name.replace("_", "-")] = value
    forward.set_content(text)
    return forward.as_bytes().replace(b"\n", b"\r\n")


def headers(raw):
    return BytesHeaderParser().parsebytes(raw)


def unstamped(raw):
    """What follows filterd's own headers, which must all be there and in front."""
    return raw[_OURS.match(raw).end() :]
