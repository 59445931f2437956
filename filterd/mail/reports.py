"""Take a feedback message apart: what it encloses, and what it points at."""

import re
from dataclasses import dataclass, field

from filterd.errors import InputError
from filterd.mail import addresses, mime, outlook, stamp
from filterd.mail.headers import VALUE

NEVER_TEACH = "bounces and automatic replies never teach"
MOST_POINTERS = 50
TEXT_SEARCHED = 256 * 1024

# In an HTML forward there is markup between the header's name and its value.
_FILTERD_ID = re.compile(
    rb"X-(?:Spam-)?Filterd-Id(?:[\s:*>]|&nbsp;|<[^<>]{0,200}>){1,20}([0-9a-f]{32})\b", re.IGNORECASE
)
_MESSAGE_ID = re.compile(rb"<[^<>\s]{1,400}>")
_POINTERS = re.compile(
    rb"\n(references|in-reply-to|x-forwarded-message-id)[ \t]*:(%s)" % VALUE, re.IGNORECASE
)
_ARF_LABELS = {"abuse": "spam", "fraud": "spam", "virus": "spam", "not-spam": "ham"}
_ANSWERS = ("message/delivery-status", "message/global-delivery-status", "message/disposition-notification")


@dataclass
class Report:
    originals: list[bytes] = field(default_factory=list)
    rebuilt: set[bytes] = field(default_factory=set)  # the originals that came as Outlook's .msg
    filterd_ids: list[str] = field(default_factory=list)  # quoted in its text
    references: list[str] = field(default_factory=list)  # the forwarded message's comes last
    feedback_type: str | None = None  # RFC 5965
    reporting_user: str = ""  # as Dovecot states it

    @property
    def label(self) -> str | None:
        return _ARF_LABELS.get(self.feedback_type or "")


def message_id(value: bytes) -> str:
    """A Message-ID header's value, in the form that `references` has."""
    found = _MESSAGE_ID.search(value)
    return (found[0] if found else value.strip()[:400]).decode(errors="replace")


def references(raw: bytes) -> list[str]:
    """The Message-IDs that it answers or forwards, the nearest last."""
    found = {name.lower(): value for name, value in reversed(_POINTERS.findall(stamp.top(raw)))}
    names = b"references", b"in-reply-to", b"x-forwarded-message-id"
    ids = _MESSAGE_ID.findall(b" ".join([found.get(name, b"") for name in names])) if found else []
    return [message_id(one) for one in dict.fromkeys(ids[-MOST_POINTERS:][::-1])][::-1]


def is_automatic(raw: bytes) -> bool:
    """A bounce, a receipt or an automatic reply."""
    content_type = stamp.field(raw, "Content-Type").lower()
    is_answer = content_type.startswith(b"multipart/report") and b"feedback-report" not in content_type
    return is_answer or stamp.field(raw, "Auto-Submitted").lower().startswith(b"auto-replied")


def dovecot_user(raw: bytes) -> str:
    """Whose report this is, if Sieve's vnd.dovecot.report wrote it and no mail server has relayed it."""
    if stamp.field(raw, "Received") or b"feedback-report" not in stamp.field(raw, "Content-Type").lower():
        return ""
    return read(raw).reporting_user


def read(raw: bytes) -> Report:
    """Raises InputError for what can be no report."""
    if is_automatic(raw):
        raise InputError(NEVER_TEACH)
    if stamp.field(raw, "Resent-From") or stamp.field(raw, "Resent-To"):
        # A redirect is the original itself, and whatever is attached to it is its sender's doing.
        return Report(references=[message_id(stamp.field(raw, "Message-ID"))])
    report = Report(references=references(raw))
    for part, data in mime.leaves(raw):
        if (kind := part.media_type) in _ANSWERS:
            raise InputError(NEVER_TEACH)
        if kind in ("message/rfc822", "message/global") or part.filename.lower().endswith(".eml"):
            report.originals.append(data)
        elif kind == "application/vnd.ms-outlook" or part.filename.lower().endswith(".msg"):
            if data.startswith(outlook.MAGIC):
                report.originals.append(original := outlook.as_mail(data))
                report.rebuilt.add(original)
            elif stamp.key_fields(data):  # Other programs give the name to plain messages.
                report.originals.append(data)
        elif kind == "message/feedback-report":
            user = stamp.field(data, "Dovecot-Reporting-User").decode(errors="replace")
            report.reporting_user = addresses.mailbox(user)
            report.feedback_type = stamp.field(data, "Feedback-Type").lower().decode("latin-1")
        elif kind == "text/rfc822-headers":
            report.references = [message_id(stamp.field(data, "Message-ID"))]
        if kind.startswith("text/"):
            found = _FILTERD_ID.findall(data, 0, TEXT_SEARCHED)
            report.filterd_ids += [
                one.decode().lower() for one in found[: MOST_POINTERS - len(report.filterd_ids)]
            ]
    return report
