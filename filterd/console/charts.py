"""Columns of messages by hour and by day. The template draws them, in shares of the chart's size."""

import math
from bisect import bisect_right
from collections import Counter
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from filterd.app import Verdict
from filterd.app.history_summary import Traffic
from filterd.app.sync.sweeping import RETURNED, SWEPT

KINDS = ("delivered", "marked", "stopped")  # from the bottom of a column up
_STOPPED = ("hold", "quarantine", "reject")
_MOVES = (SWEPT, RETURNED)  # These records are about mail that has been counted.


class Column(NamedTuple):
    label: str
    counts: Counter[str]  # by kind


class Chart(NamedTuple):
    columns: list[Column]

    @property
    def totals(self) -> Counter[str]:
        return sum((column.counts for column in self.columns), Counter())

    @property
    def top(self) -> int:
        """A round number above every column, whose half is round too."""
        half = max(1, math.ceil(max(column.counts.total() for column in self.columns) / 2))
        step = int(10 ** (len(str(half)) - 1))
        return 2 * step * math.ceil(half / step)


def by_hour(traffic: Traffic, now: datetime) -> Chart:
    this_hour = now.replace(minute=0, second=0, microsecond=0).timestamp()
    return _chart(traffic, [this_hour - 3600 * back for back in reversed(range(24))], "%H:00")


def by_day(traffic: Traffic, today: date, days: int) -> Chart:
    dates = (today - timedelta(back) for back in reversed(range(days)))
    return _chart(traffic, [datetime.combine(day, time()).timestamp() for day in dates], "%m-%d")


def _chart(traffic: Traffic, starts: list[float], label: str) -> Chart:
    columns = [Column(datetime.fromtimestamp(start).strftime(label), Counter()) for start in starts]
    for (moment, verdict, action), count in traffic.counts.items():
        if action not in _MOVES and (after := bisect_right(starts, moment)):
            kind = "stopped" if action in _STOPPED else "marked" if verdict == Verdict.SPAM else "delivered"
            columns[after - 1].counts[kind] += count
    return Chart(columns)
