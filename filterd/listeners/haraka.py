"""The answer to Haraka's spamassassin plugin, which keeps its own copy of the message.

Of our answer it takes only X-Spam-* headers. For each it removes the message's own of that name,
and then adds ours unless it is empty.
"""

import re

from filterd.app import Checked
from filterd.mail import stamp

_PREAMBLE = re.compile(rb"X-Envelope-From: [^\n]{0,2000}\nX-Haraka-UUID: ")
_REMOVABLE = re.compile(rb"\n(x-spam-[!-9;-~]{1,200})[ \t]*:", re.IGNORECASE)


def is_sender_of(raw: bytes) -> bool:
    return bool(_PREAMBLE.match(raw))


def headers_for(checked: Checked) -> bytes:
    ours = {name.replace("X-Filterd-", stamp.HARAKA_PREFIX): value for name, value in checked.headers}
    if not checked.is_observed:
        # The flag by name, since it may stand below the headers that are looked through.
        forged = {
            "x-spam-flag",
            *(name.decode().lower() for name in _REMOVABLE.findall(stamp.top(checked.raw))),
        }
        for name in sorted(forged - {name.lower() for name in ours}):
            ours["X-Spam-" + name.removeprefix("x-spam-").title()] = ""
    return "".join([*(f"{name}: {value}\r\n" for name, value in ours.items()), "\r\n"]).encode()
