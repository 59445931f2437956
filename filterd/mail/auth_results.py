"""Read Authentication-Results headers (RFC 8601), as far as they bear on who wrote a message."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

import authres

from filterd.mail import addresses

LONGEST = 8192
MOST_RESULTS = 30

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_PIECE = re.compile(rf'{_QUOTED}|\\.|[^"\\();]++|.', re.DOTALL)
_IN_COMMENT = re.compile(r'\\.|[^"\\()]++|.', re.DOTALL)
_SERVER = re.compile(r'\s*+"?([^\s"/]*+)')
_METHOD = re.compile(r"\s*+(dmarc|dkim|spf|arc)\s*+(?:/\s*+1\s*+)?=\s*+[\w-]++", re.IGNORECASE)
_PROPERTY = re.compile(rf'([\w.-]++)\s*+=\s*+((?:{_QUOTED}|[^\s"])*+)|{_QUOTED}|\S')
# For each method, the properties that name the domain, the better first.
_NAMING = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom", "smtp.helo"),
    "arc": (),
}


class Result(NamedTuple):
    method: str
    result: str  # pass, fail, none, temperror and so on
    domain: str  # that it is about; empty if it names none


class Header(NamedTuple):
    server: str  # the authserv-id, without the queue ID that some servers put after a slash
    clauses: list[str]

    def results(self) -> Iterator[Result]:
        return filter(None, map(_result, self.clauses[:MOST_RESULTS]))


def read(value: str) -> Header | None:
    """None if it is malformed, as when a sender's own text has broken out of a comment."""
    clauses = _without_comments(value) if len(value) <= LONGEST else None
    server = clauses and _SERVER.match(clauses[0])
    return Header(server[1].lower(), clauses[1:]) if clauses and server else None


def _without_comments(value: str) -> list[str] | None:
    clauses, depth, quotes, at = [""], 0, 0, 0
    while found := (_IN_COMMENT if depth else _PIECE).match(value, at):
        piece, at = found[0], found.end()
        depth += (piece == "(") - (piece == ")")
        quotes += piece == '"'
        if depth < 0 or (not depth and quotes % 2):
            return None
        if piece == ";" and not depth:
            clauses.append("")
        elif not depth:
            clauses[-1] += " " if piece == ")" else piece
    return None if depth else clauses


def _result(clause: str) -> Result | None:
    """The library gets only what we use. It refuses properties that real servers write, such as IPv6 addresses."""
    if not (method := _METHOD.match(clause)):
        return None
    properties = {name.lower(): value for name, value in reversed(_PROPERTY.findall(clause, method.end()))}
    name = next((name for name in _NAMING[method[1].lower()] if properties.get(name, "").strip('"')), None)
    domain = properties[name].rpartition("@")[2].strip('"') if name else ""
    return _parsed(f"{method[0]} {name}={quote(domain)}" if domain else method[0])


@lru_cache(maxsize=4096)
def _parsed(clause: str) -> Result | None:
    try:
        [found] = authres.AuthenticationResultsHeader.parse_value(f"server; {clause}").results
    except (authres.AuthResError, ValueError):
        return None
    domain = unquote(found.properties[0].value) if found.properties else ""
    return Result(found.method.lower(), found.result.lower(), addresses.parse_domain(domain))
