"""The text that a mail program shows of a calendar invitation (RFC 5545).

Mail programs show invitations that a calendar library would refuse, so only the lines are read.
"""

import binascii
import re
from typing import NamedTuple

_FOLD = re.compile(r"\r?\n[ \t]")
_LINE = re.compile(
    r'^(summary|description|location|comment|contact|url|attach|organizer|x-alt-desc)((?:;(?>[^":\n]++|"[^"\n]*+")*)?):(.*)',
    re.I | re.M,
)
_NAME = re.compile(r';cn="?([^";]*)', re.I)
_ESCAPE = re.compile(r"\\(.)")


class Invitation(NamedTuple):
    text: str
    markup: str  # Outlook's description, which is HTML.


def read(source: str) -> Invitation:
    if "BEGIN:" not in source[:1000].upper():
        return Invitation(source, "")
    texts, pages = [], []
    for name, parameters, value in _LINE.findall(_FOLD.sub("", source)):
        if "quoted-printable" in parameters.lower():
            value = binascii.a2b_qp(value.encode()).decode(errors="replace")
        value = _ESCAPE.sub(lambda escape: "\n" if escape[1] in "nN" else escape[1], value)
        if name.lower() == "x-alt-desc":
            pages.append(value)
        elif name.lower() == "organizer":
            texts += _NAME.findall(parameters)
        elif "base64" not in parameters.lower():
            texts.append(value)
    return Invitation("\n".join(texts), "".join(pages))
