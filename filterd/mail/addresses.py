"""Mail addresses in one spelling, so that rules, thresholds, lessons and history agree on who is meant."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import idna

LONGEST = 1000  # RFC 5321 allows 254 bytes, but lists and forwarders write longer ones.

DEEPEST_COMMENT = 3

_NAME_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+"@)|"(?:[^"\\]|\\.)*+"|\((?:[^()\\]|\\.)*+\)')
_BRACKETED = re.compile(r"<([^<>]*)>[^<>]*$")
_SOURCE_ROUTE = re.compile(r"^@(?:\[[^\]]*\]|[^:\[])*:")
_QUOTING = re.compile(r'\\(.)|"', re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[ "(),:;<>@\[\]\\]')
# SRS0=hash=time=domain=local, which a second forwarder wraps as SRS1=hash=forwarder==hash=time=domain=local.
_SRS = re.compile(r"srs(?:0|1[-+=][^=]*=[^=]*=)[-+=][^=]*=[^=]*=([^=]+)=(.+)")
_BATV = re.compile(r"(?:ms)?prvs\d?=[0-9a-z]+=(.+)")


class Address(NamedTuple):
    """A mailbox, a login with no domain, or `@domain`, which has no local part. All in lower case."""

    local: str
    domain: str = ""  # in Unicode, with no final dot
    extension: str = ""  # "+lists" of ann+lists@example.org, which is still Ann

    def __str__(self) -> str:
        """Without the extension. Parsing this gives the same address again."""
        return self._written(self.local)

    @property
    def whole(self) -> str:
        return self._written(self.local + self.extension)

    def _written(self, local: str) -> str:
        if _NEEDS_QUOTES.search(local):
            local = '"' + local.replace("\\", "\\\\").replace('"', '\\"') + '"'
        return f"{local}@{self.domain}" if self.domain else local

    @property
    def is_domain(self) -> bool:
        return bool(self.domain and not self.local)

    @property
    def is_forwarded(self) -> bool:
        """Whether a forwarder made it up to stand for someone else's (SRS)."""
        return _SRS.fullmatch(self.local) is not None

    def covers(self, other: "Address") -> bool:
        """Whether `other` is this mailbox, or is in this domain."""
        return self.domain == other.domain and (self.is_domain or self.local == other.local)


def parse(text: str) -> Address:
    """Any text will do. Letter case, quotes, a source route, a final dot and IDN spelling do not count.

    >>> str(parse('<@relay.example:"Ann+lists"@XN--BCHER-KVA.example.>'))
    'ann@bücher.example'
    """
    return _parse(text[:LONGEST])


@lru_cache(maxsize=16384)
def _parse(text: str) -> Address:
    text = _SOURCE_ROUTE.sub("", text.strip().removeprefix("<").removesuffix(">"))
    if not text.isprintable():
        text = "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in text)
    local, at, domain = text.rpartition("@")
    if not at or '"' in domain:
        local, domain = text, ""
    local = local.strip()
    if '"' in local:
        local = _QUOTING.sub(r"\1", local)
    local = unicodedata.normalize("NFC", local.lower())
    # A plus sign in an SRS address is part of its hash, or belongs to the address inside.
    plus = -1 if _SRS.fullmatch(local) else local.find("+", 1)
    local, extension = (local, "") if plus < 0 else (local[:plus], local[plus:])
    return Address(local, parse_domain(domain), extension)


def parse_domain(text: str) -> str:
    domain = text.lower().lstrip().rstrip(". ")
    if not domain.isascii() or "xn--" in domain:
        with suppress(UnicodeError):  # What is no domain name can only be compared as written.
            return idna.decode(domain, uts46=True).rstrip(".")
    return domain


def parse_sender(text: str) -> Address:
    """Who first sent it. A forwarder's SRS address is not the forwarder's own mail."""
    address = parse(text)
    if found := _SRS.fullmatch(address.local):
        return parse(Address(found[2], found[1]).whole)
    if found := _BATV.fullmatch(address.local):
        return address._replace(local=found[1])
    return address


def without_names(value: str) -> str:
    """An address header without its quoted display names and its comments."""
    for _ in range(DEEPEST_COMMENT if "(" in value else '"' in value):
        value = _NAME_OR_COMMENT.sub(lambda found: found[1] or "", value)
    return value


def mailbox(value: str) -> str:
    """The address in a From header. One in the display name or a comment is not it."""
    value = without_names(value)
    found = _BRACKETED.search(value)
    return (found[1] if found else value.partition("(")[0]).strip()
