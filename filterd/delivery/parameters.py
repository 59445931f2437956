"""Keep from the next hop the MAIL and RCPT parameters of extensions that it did not offer.

Our client may send them all the same: filterd offers SIZE for its own limit, and Postfix's
before-queue proxy repeats its client's commands whatever we offer. Dovecot answers them with 555.
A parameter that is not listed here goes on, since leaving it out could break a promise, as it
would with REQUIRETLS. The next hop then answers for it.
"""

import re
from collections.abc import Container

# An address after FROM: or TO:, in brackets or bare. Quotes may hold what looks like a parameter.
PATH = r'\s*+(?:<((?:[^">]++|"(?:[^"\\]|\\.)*")*)>|([^\s<]\S*+))'

EXTENSION_OF = {
    b"SIZE": b"SIZE",  # RFC 1870
    b"BODY": b"8BITMIME",  # RFC 6152
    b"SMTPUTF8": b"SMTPUTF8",  # RFC 6531
    b"AUTH": b"AUTH",  # RFC 4954
    **dict.fromkeys((b"RET", b"ENVID", b"NOTIFY", b"ORCPT"), b"DSN"),  # RFC 3461
}

_UP_TO_PARAMETERS = re.compile(b"(?:MAIL|RCPT)[^:]*+:" + PATH.encode(), re.IGNORECASE)
_PARAMETER = re.compile(rb"[ \t]*+([^\s=]*+)\S*+")


def address_in(line: bytes) -> bytes:
    command = _UP_TO_PARAMETERS.match(line)
    return command[1] or command[2] or b"" if command else b""


def only_offered(line: bytes, offered: Container[bytes]) -> bytes:
    """Any command without what was not offered. The rest of it stays byte for byte."""
    if not (command := _UP_TO_PARAMETERS.match(line)) or command.end() == len(line) - 2:
        return line

    def kept(parameter: re.Match[bytes]) -> bytes:
        extension = EXTENSION_OF.get(parameter[1].upper())
        return b"" if extension and extension not in offered else parameter[0]

    return command[0] + _PARAMETER.sub(kept, line[command.end() :])
