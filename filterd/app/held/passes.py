"""A pass lets released mail and digests through, should the next hop show them to filterd again.

It is signed over the recipient, the subject and the body, so it is worth nothing on other mail. The other
headers are left out, since a mail server adds and rewrites them for a local client.
"""

import hashlib
import re
import time

import stringzilla

from filterd.app.parts import Parts
from filterd.mail import headers, stamp
from filterd.mail.addresses import Address
from filterd.policy import marking
from filterd.policy.decision import Action, Decision, Verdict
from filterd.policy.findings import Effect, Finding
from filterd.store import secret

HEADER = "X-Filterd-Pass"
PURPOSE = "pass"
LIFE_SECONDS = 5 * 86400  # It may wait in a queue first.
WITHIN = 8 * 1024  # We put it at the top.

RELEASED = Finding("RELEASED", 0.0, "filterd itself sent it on, or wrote it", Effect.EXEMPTS)

_NAME = HEADER.encode()
_PASS = re.compile(rb"^%s: ([0-9]{1,12})\.([0-9a-f]{40})\r?$" % _NAME, re.MULTILINE)


def is_shown(raw: bytes) -> bool:
    """Cheap enough for every message."""
    return bool(stringzilla.contains(raw, _NAME, 0, WITHIN))


def decision(tag_at: float) -> Decision:
    """With no score of its own, or Sieve rules that compare it would file the message as junk."""
    return Decision(Verdict.HAM, Action.PASS, 0.0, tag_at, (RELEASED,))


def stamped(parts: Parts, raw: bytes, to: str, stamp_id: str, *above: marking.Header) -> marking.Marked:
    """The message with a clean verdict and a pass for that recipient. Its line ends must be CRLF."""
    policy, recipient = parts.policy, parts.aliases.recipient(to)
    clean, until = decision(policy.thresholds.of(recipient).tag_at), int(time.time() + LIFE_SECONDS)
    signature = secret.sign(parts.db, PURPOSE, _signed(raw, recipient.user, until))
    ours = [(HEADER, f"{until}.{signature.hex()}"), *above]
    return marking.mark(policy, clean, ours + marking.headers_for(policy, clean, stamp_id, None, ()), raw)


def is_valid(parts: Parts, raw: bytes, user: Address) -> bool:
    found = _PASS.search(raw, 0, WITHIN)
    if not found or (until := int(found[1])) <= time.time():
        return False
    return secret.is_signed(parts.db, PURPOSE, _signed(raw, user, until), bytes.fromhex(found[2].decode()))


def _signed(raw: bytes, user: Address, until: int) -> bytes:
    """Without white space, since a mail server folds long lines."""
    _, body_at = headers.split(raw, 0, len(raw))
    pieces = stamp.field(raw, "Subject"), raw[body_at:]
    digests = (hashlib.sha256(piece.translate(None, b" \t\r\n")).digest() for piece in pieces)
    return b"".join([*digests, f"{until} {user}".encode()])
