"""Our Received header (RFC 5321, 4.4)."""

import re

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_.:\[\]-]")


def host_name(text: str) -> str:
    """What a client calls itself, fit for a header or a command."""
    return _NOT_IN_A_NAME.sub("_", text[:255])


def literal(address: str) -> str:
    return f"IPv6:{address}" if ":" in address else address


def received(helo: str, client: str, our_name: str, protocol: str, message_id: str, date: str) -> str:
    return (
        f"from {host_name(helo) or 'unknown'} ([{literal(host_name(client)) or 'unknown'}])"
        f"\r\n\tby {our_name} (filterd) with {protocol}"
        f"\r\n\tid {message_id}; {date}"
    )
