"""Take a feedback message apart: what it encloses, and what it points at."""

import email
import re
from dataclasses import dataclass, field
from email.message import Message
from itertools import count

from filterd.errors import InputError
from filterd.mail import headers, stamp

MOST_PARTS = 1000
MOST_NESTING = 20
MOST_POINTERS = 50
LONGEST_PARAMETERS = 4096  # Python takes quadratic time to split longer ones.
TEXT_SEARCHED = 256 * 1024

# In an HTML forward there is markup between the header's name and its value.
_FILTERD_ID = re.compile(
    rb"X-Filterd-Id(?:[\s:*>]|&nbsp;|<[^<>]{0,200}>){1,20}([0-9a-f]{32})\b", re.IGNORECASE
)
_MESSAGE_ID = re.compile(rb"<[^<>\s]{1,400}>")
_ARF_LABELS = {"abuse": "spam", "fraud": "spam", "virus": "spam", "not-spam": "ham"}
_ANSWERS = ("message/delivery-status", "message/global-delivery-status", "message/disposition-notification")


@dataclass
class Report:
    originals: list[bytes] = field(default_factory=list)
    filterd_ids: list[str] = field(default_factory=list)  # quoted in its text
    references: list[str] = field(default_factory=list)  # the forwarded message's comes last
    feedback_type: str | None = None  # RFC 5965

    @property
    def label(self) -> str | None:
        return _ARF_LABELS.get(self.feedback_type or "")


def message_id(value: bytes) -> str:
    """A Message-ID header's value, in the form that `references` has."""
    found = _MESSAGE_ID.search(value)
    return (found[0] if found else value.strip()[:400]).decode(errors="replace")


def refuse_if_automatic(raw: bytes, part_type: str = "") -> None:
    content_type = stamp.field(raw, "Content-Type").lower()
    if (
        part_type in _ANSWERS
        or stamp.field(raw, "Auto-Submitted").lower().startswith(b"auto-replied")
        or (content_type.startswith(b"multipart/report") and b"feedback-report" not in content_type)
    ):
        raise InputError("bounces and automatic replies never teach")


def read(raw: bytes) -> Report:
    """Raises InputError for what can be no report."""
    refuse_if_automatic(raw)
    if stamp.field(raw, "Resent-From") or stamp.field(raw, "Resent-To"):
        # A redirect is the original itself, and whatever is attached to it is its sender's doing.
        return Report(references=[message_id(stamp.field(raw, "Message-ID"))])
    pointers = b" ".join(
        stamp.field(raw, name) for name in ("References", "In-Reply-To", "X-Forwarded-Message-Id")
    )
    report = Report(
        references=[message_id(found) for found in _MESSAGE_ID.findall(pointers)[-MOST_POINTERS:]]
    )
    for part in _parts(raw):
        kind, data = part.get_content_type(), part.get_payload(decode=True)
        refuse_if_automatic(b"", kind)
        if not isinstance(data, bytes):
            continue
        if kind in ("message/rfc822", "message/global") or _filename(part).lower().endswith(".eml"):
            report.originals.append(data)
        elif kind == "message/feedback-report":
            report.feedback_type = stamp.field(data, "Feedback-Type").lower().decode("latin-1")
        elif kind == "text/rfc822-headers":
            report.references = [message_id(stamp.field(data, "Message-ID"))]
        if kind.startswith("text/"):
            found = _FILTERD_ID.findall(data, 0, TEXT_SEARCHED)
            report.filterd_ids += [
                one.decode().lower() for one in found[: MOST_POINTERS - len(report.filterd_ids)]
            ]
    return report


def _filename(part: Message) -> str:
    try:
        return headers.decode(part.get_filename("").encode(errors="replace"))
    except (ValueError, TypeError):  # RFC 2231 lets the sender name any codec, and number pieces any way.
        return ""


def _parts(raw: bytes) -> list[Message]:
    parts = count()

    class Part(Message):
        def __init__(self) -> None:
            super().__init__()
            self.depth = 0
            if next(parts) > MOST_PARTS + 2:
                raise InputError(f"more than {MOST_PARTS} attachments; send fewer in each report")

        def attach(self, payload: "Part") -> None:  # type: ignore[override]
            super().attach(payload)
            payload.depth = self.depth + 1
            if payload.depth > MOST_NESTING:
                raise InputError(f"parts are nested more than {MOST_NESTING} deep")

        def set_raw(self, name: str, value: str) -> None:
            super().set_raw(name, value[:LONGEST_PARAMETERS])

        def get_content_maintype(self) -> str:
            # The parser then leaves an enclosed message as bytes. Parsed and written again, it would differ.
            return super().get_content_maintype().replace("message", "application")

    try:
        return list(email.message_from_bytes(raw, Part).walk())
    except (ValueError, TypeError):
        raise InputError("the report's MIME structure cannot be read") from None
