"""Mail that was deleted or moved, but stays in its mbox until the folder is compacted."""

import re

from filterd.mail import stamp

HEAD = 64 * 1024  # Dovecot and mutt put X-Status last among the headers.

# Thunderbird's flags Expunged and IMAPDeleted.
_MOZILLA_FLAGS = {"X-Mozilla-Status": 0x0008, "X-Mozilla-Status2": 0x0020_0000}


def is_marked(head: bytes, in_mbox: bool) -> bool:
    for name, flag in _MOZILLA_FLAGS.items():
        value = stamp.field(head, name)
        if re.fullmatch(rb"[0-9a-fA-F]{4,8}", value) and int(value, 16) & flag:
            return True
    return in_mbox and re.fullmatch(rb"[AFT ]*D[AFT ]*", stamp.field(head, "X-Status")) is not None
