"""Take a feedback message apart: what it encloses, and what it points at."""

import binascii
import re
from dataclasses import dataclass, field

from filterd.mail import headers, mime, stamp
from filterd.mail.transfer import from_base64

_FILTERD_ID = re.compile(r"X-Filterd-Id\W{1,20}(?:\w{1,8}>\W{0,9}){0,4}([0-9a-f]{32})\b", re.IGNORECASE)
_MESSAGE_ID = re.compile(rb"<[^<>\s]{1,400}>")
_ARF_LABELS = {b"abuse": "spam", b"fraud": "spam", b"virus": "spam", b"not-spam": "ham"}
_ANSWERS = ("message/delivery-status", "message/global-delivery-status", "message/disposition-notification")
MOST_POINTERS = 50


@dataclass
class Report:
    originals: list[bytes] = field(default_factory=list)
    filterd_ids: list[str] = field(default_factory=list)  # quoted in its text
    references: list[str] = field(default_factory=list)  # the forwarded message's comes last
    feedback_type: str | None = None  # RFC 5965
    automatic: bool = False  # a bounce, receipt or auto-reply
    too_many: bool = False
    is_redirect: bool = False

    @property
    def label(self) -> str | None:
        return _ARF_LABELS.get((self.feedback_type or "").encode())


def message_id(value: bytes) -> str:
    """A Message-ID header's value, in the form that `references` has."""
    found = _MESSAGE_ID.search(value)
    return (found[0] if found else value.strip()[:400]).decode(errors="replace")


def read(raw: bytes) -> Report:
    report = Report()
    top, body = headers.split(raw, 0, len(raw))
    walk = _Unwrap(raw, report)
    walk.visit(top, body, len(raw), 0)
    report.too_many = "too-many-parts" in walk.message.defects
    for part in walk.message.parts:
        report.filterd_ids += [found.lower() for found in _FILTERD_ID.findall(part.text)[:MOST_POINTERS]]
    pointers = b" ".join(
        stamp.field(raw, name) for name in ("References", "In-Reply-To", "X-Forwarded-Message-Id")
    )
    report.references = [message_id(found) for found in _MESSAGE_ID.findall(pointers)[-MOST_POINTERS:]] + [
        *report.references
    ]
    if stamp.field(raw, "Resent-From") or stamp.field(raw, "Resent-To"):
        report.is_redirect = True
        report.references = [message_id(stamp.field(raw, "Message-ID"))]
    content_type = stamp.field(raw, "Content-Type").lower()
    report.automatic |= stamp.field(raw, "Auto-Submitted").lower().startswith(b"auto-replied")
    report.automatic |= (
        content_type.startswith(b"multipart/report") and b"feedback-report" not in content_type
    )
    return report


class _Unwrap(mime._Walk):
    def __init__(self, raw: bytes, report: Report) -> None:
        super().__init__(raw, mime.Message([]))
        self.report = report

    def visit(self, own: list[headers.Header], start: int, end: int, depth: int) -> None:
        values = dict(reversed(own))
        kind = values.get(b"content-type", b"").partition(b";")[0].strip().lower().decode("latin-1")
        described = values.get(b"content-type", b"") + values.get(b"content-disposition", b"")
        data = self.raw[start:end]
        encoding = values.get(b"content-transfer-encoding", b"").strip().lower()
        if encoding == b"base64":
            data = from_base64(data)
        elif encoding == b"quoted-printable":
            data = binascii.a2b_qp(data)
        if kind in ("message/rfc822", "message/global") or ".eml" in headers.decode(described).lower():
            self.report.originals.append(data)
        elif kind == "message/feedback-report":
            self.report.feedback_type = stamp.field(data, "Feedback-Type").lower().decode("latin-1")
        elif kind == "text/rfc822-headers":
            self.report.references.append(message_id(stamp.field(data, "Message-ID")))
        elif kind in _ANSWERS:
            self.report.automatic = True
        else:
            super().visit(own, start, end, depth)
