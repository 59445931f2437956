"""Where a link leads, however it is written."""

import re
from functools import lru_cache
from typing import NamedTuple

from ada_url import URL, HostType

from filterd.mail import domains

MAX_AUTHORITY = 300

# A browser takes backslashes for slashes, and any number of them. With no scheme at all, mail programs
# take what looks like a host name for one.
_TARGET = re.compile(
    r"""[\0-\x20]*+
    (?: (?:https?|ftp):[/\\]*+
      | (?:[a-z][a-z0-9+.-]*+:)?[/\\]{2,}+
      | (?=[\w%-]++[.。][\w%-][^/\\?\#:@]*+(?::\d|[/\\?\#]|\Z))
    )([^/\\?\#]++)""",
    re.I | re.X,
)
_WITH_SCHEME = re.compile(r"://([^\s/\\?#<>\"']++)")
_WITH_WWW = re.compile(r"www\.(?<![\w/.@-]www\.)[\w.-]++")
# A name that a browser leaves as it is. One that ends in a number would be an address.
_PLAIN = re.compile(r"(?:[a-z0-9-]++\.)++[a-z]++", re.I | re.A)
_NAME = re.compile(r"[\w.-]{1,100}")
_NAMED_AS_TEXT = re.compile(r"(?:\w++://)?((?:[\w-]++\.)+[^\W\d_]{2,}+)(?:[/:?#]\S*+)?")
_NO_TRAITS = frozenset[str]()


class Host(NamedTuple):
    name: str
    domain: str  # The registered one. An address has none.
    traits: frozenset[str]


def of_target(target: str, base: str = "") -> Host | None:
    """The host that an `href` or a `src` leads to."""
    if found := _TARGET.match(target.replace("\n", "").replace("\t", "").replace("\r", "")):
        return _host(found[1][-MAX_AUTHORITY:])
    return of_target(base) if base and ":" not in target.partition("/")[0] else None


def in_text(text: str, most: int) -> list[Host]:
    """Those that a mail program would make links of."""
    authorities = _WITH_SCHEME.findall(text)[:most] + _WITH_WWW.findall(text)[:most]
    hosts = []
    for authority in authorities:
        if host := _host(authority[-MAX_AUTHORITY:].rstrip(".,;:!)]")):
            hosts.append(host)
    return hosts


def named_by(text: str) -> Host | None:
    """The host that a link's text names, if the text is an address and nothing else."""
    found = "." in text and _NAMED_AS_TEXT.fullmatch(text)
    host = _host(found[1]) if found else None
    # "report.pdf" is no host.
    return (
        host
        if host and ("://" in text or domains.suffixes().publicsuffix(host.name, accept_unknown=False))
        else None
    )


@lru_cache(maxsize=4096)
def _host(authority: str) -> Host | None:
    if _PLAIN.fullmatch(authority) and "xn--" not in (name := authority.lower()):
        return _named(name, _NO_TRAITS)  # The library takes five times as long to say so.
    try:
        url = URL(f"http://{authority}")
    except ValueError:
        # No browser follows it, but a reader may mend it.
        found = _NAME.match(authority.rpartition("@")[2])
        return Host(name := found[0].lower(), name, _NO_TRAITS) if found else None
    name, is_address = url.hostname.rstrip("."), url.host_type != HostType.DEFAULT
    traits = {
        "address": is_address,
        "login": "@" in authority,
        "port": url.port not in ("", "443"),
        "punycode": "xn--" in name,
        "escapes": "%" in authority,
    }
    held = frozenset(trait for trait, holds in traits.items() if holds)
    return Host(name[-100:], "", held) if is_address else _named(name, held)


def _named(name: str, traits: frozenset[str]) -> Host:
    return Host(name[-100:], (domains.suffixes().privatesuffix(name) or name)[-100:], traits)
