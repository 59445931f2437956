"""SpamAssassin's report_safe wrapper: its report, with the spam enclosed.

A spammer can imitate one, to show the reader one text and have another learned. So a wrapper is
opened only if it was made at this site, only for learning, and only once.
"""

import re
from ipaddress import ip_address, ip_network
from itertools import islice

from filterd.errors import InputError
from filterd.mail import headers, mime, stamp

_ENCLOSURE = re.compile(rb"\nContent-Type: (?:message/rfc822|text/plain);\s*x-spam-type=\"?original", re.I)
_ADDRESS = re.compile(rb"[\[(](?:IPv6:)?(\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f:.]+)[\])]", re.I)
_HANDED_OVER = re.compile(rb"by |\(|from localhost |.* with (?:LMTP|local|spam-scanned)\b", re.I)
_INSIDE = [
    ip_network(network)
    for network in ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7")
]


def opened(raw: bytes) -> bytes:
    """The enclosed original. Any other message is returned as it is."""
    # filterd and SpamAssassin both remove this header from mail that arrives with it.
    if not stamp.field(raw, "X-Spam-Checker-Version").startswith(b"SpamAssassin"):
        return raw
    if not stamp.field(raw, "X-Spam-Flag").upper().startswith(b"YES") or not _ENCLOSURE.search(raw):
        return raw
    try:
        parts = list(islice(mime.leaves(raw), 3))
    except InputError:
        return raw
    if len(parts) != 2 or parts[0][0].media_type != "text/plain":
        return raw
    original = parts[1][1]
    added_hops = _hops(raw) - _hops(original)
    return original if _has_headers_of(raw, original) and all(map(_is_inside, added_hops)) else raw


def _has_headers_of(wrapper: bytes, original: bytes) -> bool:
    """SpamAssassin copies these, and may add a tag."""
    outer, inner = (
        {name: b"".join(value.split()) for name, value in stamp.key_fields(raw).items()}
        for raw in (wrapper, original)
    )
    return bool(inner) and all(value in outer.get(name, b"") for name, value in inner.items())


def _hops(raw: bytes) -> set[bytes]:
    found = headers.split(raw, 0, len(raw))[0]
    return {b" ".join(value.split()) for name, value in found if name == b"received"}


def _is_inside(hop: bytes) -> bool:
    """A sender cannot keep its address out of the Received header that this site writes."""
    try:
        addresses = [ip_address(found.decode()) for found in _ADDRESS.findall(hop)]
    except ValueError:
        return False
    if not addresses:
        return _HANDED_OVER.match(hop) is not None
    return all(any(address in network for network in _INSIDE) for address in addresses)
