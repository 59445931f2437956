"""Tell mail from the other files that lie among it, and say what to do about those."""

import re
from codecs import BOM_UTF8

HEAD = 4096

_FIRST_HEADER = re.compile(rb"\s*(?:From |\w[\w.-]*[ \t]*:(?!//))")
# Real mail sometimes has a broken line above its headers.
_LATER_HEADER = re.compile(rb"(?:[^\r\n\0]+\r?\n)+(?:Received|From|Subject|Date|Content-Type):", re.I)
_EXPORT = "export it with `doveadm backup -u USER maildir:FOLDER:LAYOUT=fs`"
_OTHER_FORMATS = {
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|Dovecot-LZ4|\x04\x22\x4d\x18": (
        "compressed; unpack it first (for Dovecot's mail, see `doveadm backup` with compression off)"
    ),
    rb"[12] M[0-9a-f]+ C[0-9a-f]+": f"in Dovecot's mdbox or sdbox format; {_EXPORT}",
    rb"CRYPTED\x03\x07": f"encrypted by Dovecot; {_EXPORT}",
    rb"PK\x03\x04": "a zip archive or a spreadsheet; unpack it, or save it as CSV",
    rb"(?s).{257}ustar": "a tar archive; unpack it first",
    rb"!BDN|\xd0\xcf\x11\xe0": "an Outlook or Office file; export it as mbox, .eml or CSV",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; save it as UTF-8",
}


def other_format(head: bytes) -> str | None:
    """What a file that starts so is, if it is one of the kinds that people mistake for readable."""
    return next((what for magic, what in _OTHER_FORMATS.items() if re.match(magic, head)), None)


def why_not_mail(head: bytes) -> str | None:
    head = head.removeprefix(BOM_UTF8)
    if _FIRST_HEADER.match(head):
        old_mac = head.startswith(b"From ") and b"\r\r" in head and b"\n" not in head
        return "an mbox whose lines end in CR alone; convert them to LF" if old_mac else None
    if not head.strip():
        return "the file is empty"
    if what := other_format(head):
        return what
    return None if _LATER_HEADER.match(head) else "not mail: it does not start with a header such as Subject:"
