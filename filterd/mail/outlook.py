"""Rebuild a message from Outlook's .msg file (MS-OXMSG), which keeps its headers and bodies apart."""

import io
import re
import struct
from base64 import encodebytes
from urllib.parse import quote

import olefile

from filterd.errors import InputError
from filterd.mail import headers, mime
from filterd.mail.charsets import to_text

MAGIC = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
MOST_ENTRIES = 10_000  # A recipient or an attachment takes about ten.
LONGEST_NAME = 4096

# Property IDs, from MS-OXPROPS.
_CLASS, _SUBJECT, _HEADERS, _TO, _MESSAGE_ID = 0x001A, 0x0037, 0x007D, 0x0E04, 0x1035
_SENDER_SMTP, _SENDER, _TEXT, _HTML = 0x5D01, 0x0C1F, 0x1000, 0x1013
_LONG_FILENAME, _FILENAME, _MEDIA_TYPE = 0x3707, 0x3704, 0x370E
_INTERNET_CODE_PAGE, _MESSAGE_CODE_PAGE = 0x3FDE, 0x3FFD
# The code pages that are not known as "cp" and their number.
_CHARSETS = {
    20127: "us-ascii",
    20866: "koi8-r",
    21866: "koi8-u",
    **{28590 + number: f"iso-8859-{number}" for number in range(1, 16)},
    **dict.fromkeys((50220, 50221, 50222), "iso-2022-jp"),
    51932: "euc-jp",
    51949: "euc-kr",
    54936: "gb18030",
    65001: "utf-8",
}
_OF_THE_OLD_BODY = (b"content-type", b"content-transfer-encoding", b"content-length", b"mime-version")


def as_mail(data: bytes) -> bytes:
    """A .msg file as an Internet message, with its attachments' names only. Other data stays as it is."""
    if not data.startswith(MAGIC):
        return data
    try:
        with _File(data) as file:
            if not file.exists("__properties_version1.0") or not file.text(_CLASS):
                raise InputError("an Office file, not an Outlook message")
            return _head(file) + _body(file)
    except InputError:
        raise
    except Exception as error:  # olefile meets damage with errors of many kinds.
        raise InputError(f"a damaged Outlook .msg file ({error})") from None


class _File(olefile.OleFileIO):  # type: ignore[misc]
    """olefile believes the sizes that a file states, and would follow a loop of sectors for as long."""

    def __init__(self, data: bytes) -> None:
        super().__init__()
        self._size = len(data)
        shift, mini_shift, fat_sectors, mini_fat_sectors = struct.unpack_from("<HH10xI16xI", data, 30)
        if shift not in (9, 12) or mini_shift != 6:
            raise ValueError("unknown sector size")
        self._check(mini_fat_sectors << shift)
        self._check((fat_sectors - 109) << (2 * shift - 2))
        self.open(io.BytesIO(data))
        self._check(self.root.size)

    def _check(self, size: int) -> None:
        if size > self._size:
            raise ValueError("it is shorter than it says")

    def loaddirectory(self, sect: int) -> None:
        at = sect
        for _ in range(MOST_ENTRIES * 128 // self.sectorsize):
            if (at := self.fat[at]) >= len(self.fat):
                super().loaddirectory(sect)
                return
        raise InputError(f"an Outlook .msg file with more than {MOST_ENTRIES:,} entries")

    def stream(self, name: str, longest: int | None = None) -> bytes:
        if not self.exists(name):
            return b""
        self._check(size := self.get_size(name))
        return self.openstream(name).read() if size <= (longest or size) else b""

    def text(self, key: int, folder: str = "", longest: int | None = None) -> str:
        name = f"{folder}__substg1.0_{key:04X}"
        if wide := self.stream(name + "001F", longest):
            return wide.decode("utf-16-le", "replace").rstrip("\0")
        narrow = self.stream(name + "001E", longest).rstrip(b"\0")
        return narrow.decode() if narrow.isascii() else to_text(narrow, self.charset(_MESSAGE_CODE_PAGE))

    def charset(self, key: int) -> bytes:
        table = self.stream("__properties_version1.0", 16 * MOST_ENTRIES)[32:]
        numbers = dict(struct.iter_unpack("<2xH4xI4x", table))
        page = numbers.get(key) or numbers.get(_INTERNET_CODE_PAGE)
        return _CHARSETS.get(page, f"cp{page}").encode() if page else b""


def _head(file: _File) -> bytes:
    block = file.text(_HEADERS).encode().lstrip()
    block = re.sub(rb"\AMicrosoft Mail Internet Headers.*\n", b"", block)
    fields = headers.split(block, 0, len(block))[0]
    if not fields:  # Mail that never left Exchange has no Internet headers.
        stated = {
            b"from": file.text(_SENDER_SMTP) or file.text(_SENDER),
            b"to": file.text(_TO),
            b"subject": file.text(_SUBJECT),
            b"message-id": file.text(_MESSAGE_ID),
        }
        fields = [(name, " ".join(value.split()).encode()) for name, value in stated.items() if value]
    return b"".join(
        b"%s: %s\r\n" % (name.title(), value.rstrip())
        for name, value in fields
        if name not in _OF_THE_OLD_BODY
    )


def _body(file: _File) -> bytes:
    html = file.text(_HTML) or to_text(
        file.stream(f"__substg1.0_{_HTML:04X}0102"), file.charset(_INTERNET_CODE_PAGE)
    )
    texts = [_text(kind, text) for kind, text in ((b"plain", file.text(_TEXT)), (b"html", html)) if text]
    body = _multipart(b"alternative", texts or [_text(b"plain", "")])
    return b"MIME-Version: 1.0\r\n" + _multipart(b"mixed", [body, *_attachments(file)])


def _attachments(file: _File) -> list[bytes]:
    folders = [f"{entry.name}/" for entry in file.root.kids if entry.name.startswith("__attach_version")]
    parts = []
    for folder in folders[: mime.MAX_PARTS // 2]:
        long_name, name, kind = (
            file.text(key, folder, LONGEST_NAME) for key in (_LONG_FILENAME, _FILENAME, _MEDIA_TYPE)
        )
        if not re.fullmatch(r"(?a)(?!multipart/)[\w.+-]+/[\w.+-]+", kind.lower()):
            kind = "application/octet-stream"
        disposition = f"attachment; filename*=utf-8''{quote(long_name or name, safe='')}"
        parts.append(f"Content-Type: {kind}\r\nContent-Disposition: {disposition}\r\n\r\n".encode())
    return parts


def _text(kind: bytes, text: str) -> bytes:
    head = b"Content-Type: text/%s; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n" % kind
    return head + encodebytes(text.encode(errors="replace")).replace(b"\n", b"\r\n")


def _multipart(kind: bytes, parts: list[bytes]) -> bytes:
    """The kind serves as the boundary, since base64 has no dash."""
    if len(parts) == 1:
        return parts[0]
    inside = b"".join(b"--%s\r\n%s\r\n" % (kind, part) for part in parts)
    return b"Content-Type: multipart/%s; boundary=%s\r\n\r\n%s--%s--\r\n" % (kind, kind, inside, kind)
