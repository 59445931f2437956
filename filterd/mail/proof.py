"""Whether the site's own servers have proved that a message is from the address in its From header."""

import re
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from filterd.mail import addresses, auth_results, domains, stamp
from filterd.mail.addresses import Address
from filterd.mail.auth_results import Result
from filterd.mail.headers import VALUE, Head

LONGEST_FROM = 1000
MOST_HEADERS = 20  # from servers that we believe

# Not with a space before the colon, as a Head has them too: the mail server may not have removed such a forgery.
_FIELDS = re.compile(rb"\n((?:arc-)?authentication-results|arc-seal):(%s)" % VALUE, re.IGNORECASE)
_INSTANCE = re.compile(r"(?:^|;)\s*i\s*=\s*(\d{1,2})\s*(?:;|$)")
_SEALER = re.compile(r"(?:^|;)\s*d\s*=\s*([^\s;]+)")


class Standing(StrEnum):
    PROVEN = "proven"
    FAILED = "failed"
    UNPROVEN = "unproven"  # Our servers looked, and found nothing either way.
    UNKNOWN = "unknown"  # They did not look, or could not tell just then.


_MARKS = {Standing.PROVEN: "", Standing.UNPROVEN: "?"}


class Proof(NamedTuple):
    standing: Standing
    author: Address  # as From has it. An SRS address is not opened: the proof is for the forwarder's domain.
    by: str = ""  # DMARC, DKIM, SPF or ARC

    @property
    def party(self) -> str:
        """Whose record this message counts for.

        A sender's unproven mail has a record of its own, which shows whether they prove all that they send.
        """
        mark = _MARKS.get(self.standing)
        return "" if mark is None else mark + domains.party(self.author)


def author_of(value: bytes) -> str:
    """The address in the value of a From header."""
    return addresses.mailbox(value.rstrip()[-LONGEST_FROM:].decode(errors="replace"))


def prove(mail: bytes | Head, believed: Collection[str]) -> Proof:
    head = Head.of(mail)
    froms = head.all(b"from") or [b""]
    author = addresses.parse(author_of(froms[0]))
    if b"authentication-results" not in head.first:
        return Proof(Standing.UNKNOWN, author)
    fields: dict[bytes, list[bytes]] = {}
    for name, value in _FIELDS.findall(stamp.top(head.raw)):
        fields.setdefault(name.lower(), []).append(value)
    texts = (value.decode(errors="replace") for value in fields.get(b"authentication-results", ()))
    ours = [text for text in texts if any(server in text[:1000].lower() for server in believed)]
    headers = [
        one for one in map(auth_results.read, ours[:MOST_HEADERS]) if not one or one.server in believed
    ]
    if not headers or not author.domain:
        return Proof(Standing.UNKNOWN, author)
    # With two authors, the verifier may have proved one while the reader is shown the other.
    if None in headers or len(froms) > 1 or _names_several(froms[0]):
        return Proof(Standing.FAILED, author)
    results = [result for header in headers if header for result in header.results()]
    standing, by = _judge(results, author.domain)
    is_sealed = standing is not Standing.PROVEN and Result("arc", "pass", "") in results
    if is_sealed and _judge(_sealed_results(fields, believed), author.domain)[0] is Standing.PROVEN:
        standing, by = Standing.PROVEN, "ARC"
    return Proof(standing, author, by)


def _names_several(value: bytes) -> bool:
    bare = addresses.without_names(value[: 2 * LONGEST_FROM].decode(errors="replace"))
    is_unreadable = len(value) > 2 * LONGEST_FROM or "(" in bare
    return is_unreadable or bare.count("<") > 1 or sum("@" in part for part in bare.split(",")) > 1


def _judge(results: Sequence[Result], domain: str) -> tuple[Standing, str]:
    """DMARC has the last word, and a failure that of the first."""
    own = [result for result in results if result.domain and domains.are_aligned(result.domain, domain)]
    if any(result[:2] == ("dmarc", "fail") for result in results):
        return Standing.FAILED, "DMARC"
    for method in "dmarc", "dkim", "spf":
        if any(result[:2] == (method, "pass") for result in own):
            return Standing.PROVEN, method.upper()
    if any(result.result == "temperror" for result in own):
        return Standing.UNKNOWN, ""
    failed = next((result.method for result in own if result.result in ("fail", "hardfail")), None)
    return (Standing.FAILED, failed.upper()) if failed else (Standing.UNPROVEN, "")


def _sealed_results(fields: dict[bytes, list[bytes]], believed: Collection[str]) -> list[Result]:
    """What the last forwarder saw, if we believe it. A sound chain shows only who sealed it, and anyone can."""
    seals, statements = (
        _by_instance(fields.get(name, [])) for name in (b"arc-seal", b"arc-authentication-results")
    )
    last = max(seals, default=0)
    if len(seals.get(last, ())) != 1 or len(statements.get(last, ())) != 1:
        return []
    sealer, header = _SEALER.search(seals[last][0]), auth_results.read(statements[last][0].partition(";")[2])
    if not sealer or not header or header.server not in believed:
        return []
    domain = addresses.parse_domain(sealer[1])
    is_its_own = domains.registered(domain) == domains.registered(header.server) or header.server == domain
    return list(header.results()) if is_its_own else []


def _by_instance(values: list[bytes]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for text in (value.decode(errors="replace") for value in values):
        if instance := _INSTANCE.search(text):
            found.setdefault(int(instance[1]), []).append(text)
    return found
