"""A line of text for each record, so that a search reads only the records that match; and the charts' counts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from filterd.app.parts import Parts
from filterd.app.summaries import Summaries
from filterd.mail.addresses import Address
from filterd.store import history
from filterd.store.history import ID_LENGTH, Passed, Record

READ_SECONDS = 0.04  # that a request spends on bringing the summary up to date
FETCHED = 100  # records at a time
FEW = 20  # To look at that many lines costs less than to count another needle.
QUARTER = 900  # seconds. Every time zone's day starts on one.

# A line is "ID verdict= recipient> sender< subject", with tabs between. No field can hold a tab or a line end.
Needles = Sequence[Sequence[bytes]]  # A matching line has one of each group.


class Summary(NamedTuple):
    lines: bytes
    counts: Counter[tuple[int, str, str]]  # by quarter of an hour, verdict and action


class Traffic(NamedTuple):
    counts: Counter[tuple[int, str, str]]  # by the start of each quarter of an hour, verdict and action
    is_whole: bool  # False while the history is still being read


def folded(text: str) -> str:
    return " ".join(text.lower().split())


def to_needle(user: Address) -> bytes:
    return _bytes(f"{_start(user)}{user}>\t")


def from_needle(sender: Address) -> bytes:
    return _bytes(f"{_start(sender)}{sender}<\t")


def verdict_needle(verdict: str) -> bytes:
    return _bytes(f"\t{verdict}=\t")


def subject_needle(subject: str) -> bytes:
    return _bytes(folded(subject))


def _start(address: Address) -> str:
    return "" if address.is_domain else "\t"


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


class HistorySummary:
    def __init__(self, parts: Parts) -> None:
        self._parts, db = parts, parts.db
        self._summaries = Summaries(
            db, db.keys.history_index, history.EVERY_RECORD, self._summarize, lambda: history.rewrites(db)
        )

    def catch_up(self) -> bool:
        """One short step. True once there is no more to read."""
        return all(stretch.summary for stretch in self._summaries.current(READ_SECONDS))

    def traffic(self) -> Traffic:
        stretches, counts = self._summaries.current(READ_SECONDS), Counter[tuple[int, str, str]]()
        for stretch in stretches:
            counts.update(stretch.summary.counts if stretch.summary else {})
        return Traffic(counts, all(stretch.summary for stretch in stretches))

    def search(
        self, needles: Needles, low: str, high: str, scan: Callable[[str, str], Iterator[Record | Passed]]
    ) -> Iterator[Record | Passed]:
        """Newest first, the records between two IDs that may match. `scan` does what is not yet summarized."""
        for stretch in reversed(self._summaries.current(READ_SECONDS)):
            start, end = max(low, stretch.low[1:]), min(high, stretch.high[1:])
            if start >= end:
                continue
            if not stretch.summary:
                yield from scan(start, end)
                continue
            ids = [one for one in _matching(stretch.summary.lines, needles) if start <= one < end]
            for at in range(0, len(ids), FETCHED):
                yield from history.get_all(self._parts.db, ids[at : at + FETCHED])
            if start > low:
                yield Passed(start)

    def _summarize(self, entries: list[str]) -> Summary:
        aliases, lines, counts = self._parts.aliases, [], Counter[tuple[int, str, str]]()
        for record in history.get_all(self._parts.db, [entry[-ID_LENGTH:] for entry in entries]):
            marks = [f"{aliases.user(name)}>" for name in (*record.users, *record.addressed)]
            marks += {f"{aliases.sender(text).user}<" for text in {record.sender, record.author}}
            lines.append("\t".join([record.id, f"{record.verdict}=", *marks, folded(record.subject) + "\n"]))
            counts[int(record.time // QUARTER) * QUARTER, record.verdict, record.action] += 1
        return Summary(_bytes("".join(lines)), counts)


def _matching(lines: bytes, needles: Needles) -> list[str]:
    """IDs, newest first. Only the lines that have the rarest needle are looked at."""
    ids = set()
    for needle in _rarest(lines, needles):
        end = 0
        while (at := lines.find(needle, end)) >= 0:
            start, end = lines.rfind(b"\n", 0, at) + 1, lines.index(b"\n", at) + 1
            line = lines[start + ID_LENGTH : end]
            if all(any(map(line.__contains__, group)) for group in needles):
                ids.add(lines[start : start + ID_LENGTH].decode())
    return sorted(ids, reverse=True)


def _rarest(lines: bytes, needles: Needles) -> Sequence[bytes]:
    """Long needles are likely to be rare, and are the quickest to count, so they are tried first."""
    if len(needles) == 1:
        return needles[0]
    counted = []
    for group in sorted(needles, key=lambda group: -min(map(len, group))):
        if (count := sum(map(lines.count, group))) <= FEW:
            return group if count else ()
        counted.append((count, group))
    return min(counted, key=lambda pair: pair[0])[1]
