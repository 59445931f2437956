"""The times of arrival that mailboxes and mail servers write down."""

import re
from datetime import UTC

_HEADERS_END = re.compile(rb"\n\r?\n")
_RECEIVED = re.compile(rb"^Received:(.*(?:\n[ \t].*)*)", re.I | re.M)
_DATE = re.compile(rb"^Date:(.*(?:\n[ \t].*)*)", re.I | re.M)
_MAILDIR_NAME = re.compile(r"\d{9,10}(?=[._])")
# asctime(), with the zone that some writers put before or after the year.
_FROM_LINE = re.compile(rb" (\w{3}) +(\d\d?) +(\d\d?:\d\d(?::\d\d)?) +(?:(\S+) +)??(\d{4})\b( [-+]\d{4})?")


def of_maildir_name(name: str) -> float | None:
    found = _MAILDIR_NAME.match(name)
    return float(found[0]) if found else None


def of_from_line(line: bytes) -> float | None:
    found = _FROM_LINE.search(line)
    if not found:
        return None
    month, day, clock, zone, year, late_zone = found.groups(b"")
    return _parse(b" ".join([day, month, year, clock, zone or late_zone]))


def of_headers(raw: bytes) -> float | None:
    """The top Received comes first: the sender writes Date, and spammers lie in it."""
    end = _HEADERS_END.search(raw)
    headers = raw[: end.start()] if end else raw
    for pattern in _RECEIVED, _DATE:
        if (found := pattern.search(headers)) and (time := _parse(found[1].rpartition(b";")[2])):
            return time
    return None


def _parse(text: bytes) -> float | None:
    from email.utils import parsedate_to_datetime  # Slow to import, and one message needs no date.

    try:
        moment = parsedate_to_datetime(text.decode("latin-1"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
