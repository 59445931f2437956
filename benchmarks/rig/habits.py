"""Made-up users who get real mail, and deal with it as people might. The habits are assumed, not observed."""

import os
import random
from collections import defaultdict
from typing import NamedTuple

from filterd.app import ADMINISTRATOR, Pass
from tests.support.maildirs import DAY

PER_DAY = 100


class Habits(NamedTuple):
    """The chance of each deed. What is left over is deleted or ignored, in equal parts; in Junk it is ignored."""

    reads_ham: float = 0.6
    reports_spam: float = 0.3
    rescues_ham: float = 0.5
    keeps_spam: float = 0.05
    misfiles: float = 0.005  # moves ham into Junk, or spam out of it
    puts_off: float = 0.0  # until the next day, each day

    def deed(self, chance, label, is_junked):
        if is_junked:
            return (
                "move"
                if chance.random() < (self.rescues_ham if label == "ham" else self.misfiles)
                else "ignore"
            )
        keeps, moves = (
            (self.reads_ham, self.misfiles) if label == "ham" else (self.keeps_spam, self.reports_spam)
        )
        rest = (1 - keeps - moves) / 2
        return chance.choices(["keep", "move", "delete", "ignore"], [keeps, moves, rest, rest])[0]


USUAL = Habits()
CARELESS = Habits(keeps_spam=0.1, misfiles=0.01)
BUSY = Habits(reads_ham=0.4, reports_spam=0.15, puts_off=0.5)


class Life:
    """Each day the users deal with their mail, then new mail comes, and then `filterd sync` runs."""

    def __init__(self, app, boxes, habits, users, syncs, seed):
        self._app, self._boxes, self._habits, self._syncs = app, boxes, habits, syncs
        self._users, self._chance = (
            [f"user{number}@example.org" for number in range(users)],
            random.Random(seed),
        )
        self._due = defaultdict(list)  # by day

    def live(self, pairs):
        """Each message's label, and the score that it was delivered with."""
        results = []
        for day, first in enumerate(range(0, len(pairs), PER_DAY)):
            for deed in self._due.pop(day, ()):
                self._do(*deed)
            for path in self._boxes.top.rglob("*.host*") if self._syncs else ():
                os.utime(path, (arrived := path.stat().st_mtime - DAY, arrived))
            results += [
                (label, self._deliver(day, label, raw)) for label, raw in pairs[first : first + PER_DAY]
            ]
            if self._syncs:
                self._app.sync.run(ADMINISTRATOR, Pass(False, print), False, iter)
        return results

    def _deliver(self, day, label, raw):
        user = self._chance.choice(self._users)
        checked = self._app.filtering.check(ADMINISTRATOR, raw, user)
        is_junked = checked.verdict == "spam"
        path = self._boxes.put(
            user, bytes(checked.marked(checked.headers, raw)), ".Junk" if is_junked else ""
        )
        while self._chance.random() < self._habits.puts_off:
            day += 1
        self._due[day + 1].append((self._habits.deed(self._chance, label, is_junked), user, path, is_junked))
        return checked.score

    def _do(self, deed, user, path, is_junked):
        if deed == "move" and not self._syncs:
            self._app.teaching.learn(ADMINISTRATOR, path.read_bytes(), "ham" if is_junked else "spam", user)
        if deed != "ignore":
            self._boxes.move(
                path, {"keep": "", "delete": ".Trash", "move": "" if is_junked else ".Junk"}[deed]
            )
