"""What a part's headers say of it, and what kind of text it holds whatever they say."""

import re
from collections.abc import Mapping
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from filterd.mail import headers
from filterd.mail.headers import MAX_VALUE

SNIFFED = 400  # Bytes at the start of an attachment.


class Kind(IntEnum):
    PLAIN = auto()
    HTML = auto()
    CALENDAR = auto()
    MESSAGE = auto()


_BY_MEDIA_TYPE = {
    **dict.fromkeys(("text/html", "text/x-amp-html", "text/watch-html", "text/enriched"), Kind.HTML),
    **dict.fromkeys(("application/xhtml+xml", "image/svg+xml"), Kind.HTML),
    **dict.fromkeys(("text/calendar", "text/x-vcalendar", "application/ics"), Kind.CALENDAR),
    **dict.fromkeys(("message/rfc822", "message/global", "message/news"), Kind.MESSAGE),
}
_BY_ENDING = {
    **dict.fromkeys(("html", "htm", "shtml", "shtm", "xhtml", "xht", "hta", "svg"), Kind.HTML),
    **dict.fromkeys(("ics", "vcs", "ical"), Kind.CALENDAR),
    **dict.fromkeys(("eml", "mht", "mhtml"), Kind.MESSAGE),
    "txt": Kind.PLAIN,
}
_BY_START = {
    Kind.HTML: re.compile(
        rb"(?:<\?xml[^>]*+>\s*+)?<(?:!--|!doctype html|(?:html|head|body|meta|title|style|script|svg|div|p"
        rb"|table|form|center|font|span|img|br|h[1-6]|a|b)[\s/>])",
        re.I,
    ),
    Kind.CALENDAR: re.compile(rb"BEGIN:VCALENDAR", re.I),
    Kind.MESSAGE: re.compile(
        rb"(?:[\w-]++:.*+\n(?:[ \t].*+\n)*)*?(?:from|subject|received|return-path|mime-version):", re.I
    ),
}
_COMMENTS = rb"(?:\s|\([^()]*+\))*"
_MEDIA_TYPE = re.compile(rb'%b"?([\w.+-]{1,40})%b/%b([\w.+-]{1,80})' % ((_COMMENTS,) * 3))
_FIRST_WORD = re.compile(rb"""%b["']?([\w-]*)""" % _COMMENTS)
_PARAMETER = re.compile(
    rb'[;\s)](boundary|charset|name|filename|delsp)([*\d]{0,4})\s*+=\s*+(?:"([^"]*)|([^;\s]*))', re.I
)


class Label(NamedTuple):
    media_type: str
    kind: Kind | None
    filename: str = ""
    charset: bytes = b""
    boundary: bytes = b""
    encoding: bytes = b""
    is_attachment: bool = False
    joins_lines: bool = False  # A space at the end of a line stands for no break at all (RFC 3676).

    def as_plain(self) -> "Label":
        return self._replace(media_type="text/plain", kind=_kind("text/plain", self.filename))


def read(first: Mapping[bytes, bytes], usual: str = "text/plain") -> Label:
    """From the first value of each header."""
    return _label(
        first.get(b"content-type", b"")[:MAX_VALUE],
        first.get(b"content-disposition", b"")[:MAX_VALUE],
        first.get(b"content-transfer-encoding", b"")[:MAX_VALUE],
        usual,
    )


@lru_cache(maxsize=256)  # Mail programs have only a few ways to label a text.
def _label(content_type: bytes, disposition: bytes, encoding: bytes, usual: str) -> Label:
    parameters = _parameters(content_type + b";" + disposition)
    found = _MEDIA_TYPE.match(content_type)
    media_type = b"/".join(found.groups()).lower().decode() if found else usual
    name = parameters.get(b"filename") or parameters.get(b"name")
    filename = headers.decode(name) if name else ""
    return Label(
        media_type,
        _kind(media_type, filename),
        filename,
        parameters.get(b"charset", b""),
        parameters.get(b"boundary", b""),
        _first_word(encoding),
        _first_word(disposition) == b"attachment",
        parameters.get(b"delsp", b"").lower() == b"yes",
    )


def _kind(media_type: str, filename: str) -> Kind | None:
    """A file opens by the ending of its name."""
    kind = _BY_MEDIA_TYPE.get(media_type)
    if filename and not kind:
        kind = _BY_ENDING.get(filename.rstrip(". ").rpartition(".")[2].lower())
    return kind or (Kind.PLAIN if media_type.startswith("text/") else None)


def sniffed(start: bytes) -> Kind | None:
    start = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    return next((kind for kind, pattern in _BY_START.items() if pattern.match(start)), None)


def _first_word(value: bytes) -> bytes:
    found = value and _FIRST_WORD.match(value)
    return found[1].lower() if found else b""


def _parameters(value: bytes) -> dict[bytes, bytes]:
    """RFC 2231 lets a value come in pieces, escaped, after the name of its charset."""
    found: dict[bytes, bytes] = {}
    for name, stars, quoted, bare in _PARAMETER.findall(value):
        name, piece = name.lower(), quoted or bare
        if stars.endswith(b"*"):
            piece = unquote_to_bytes(piece.split(b"'", 2)[-1])
        found[name] = found.get(name, b"") + piece if stars.strip(b"*0") else found.get(name, piece)
    return found
