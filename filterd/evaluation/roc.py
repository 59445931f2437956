"""How well scores rank spam above ham, whatever the threshold."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_Z_95 = 1.959964


@dataclass(frozen=True)
class Area:
    """(1-ROCA)%: how often, in 100, a ham outscores a spam. A tie counts half."""

    percent: float
    low: float | None  # The 95% interval, where there is enough to estimate it from.
    high: float | None


class Roc:
    """
    >>> Roc(ham=[-2, 1], spam=[1, 3]).area().percent  # One tie among four pairs.
    12.5
    """

    def __init__(self, ham: ArrayLike, spam: ArrayLike) -> None:
        self.ham: Floats = np.sort(np.asarray(ham, float))
        self.spam: Floats = np.sort(np.asarray(spam, float))

    def area(self) -> Area:
        """The interval is from DeLong's variance, on the logit scale so that it stays above 0."""
        ham, spam = self.ham, self.spam
        hams_above = len(ham) - _ranks(ham, spam)
        percent = 100 * float(hams_above.sum()) / len(ham) / len(spam)
        if min(len(ham), len(spam)) < 2 or not 0 < percent < 100:
            return Area(percent, None, None)
        variance = (hams_above / len(ham)).var(ddof=1) / len(spam)
        variance += (_ranks(spam, ham) / len(spam)).var(ddof=1) / len(ham)
        share = percent / 100
        odds = share / (1 - share)
        spread = math.exp(_Z_95 * math.sqrt(variance) / (share * (1 - share)))
        return Area(percent, 100 * odds / (odds + spread), 100 * odds / (odds + 1 / spread))

    def spam_missed(self, *, one_ham_in: int) -> float:
        """The share of spam missed by the lowest threshold that loses no more ham than that."""
        return float((self.spam <= self.ham[-1 - len(self.ham) // one_ham_in]).mean())

    def curve(self) -> tuple[Floats, Floats]:
        """The shares of ham lost and of spam missed, as the threshold falls past each score."""
        scores = np.unique(np.concatenate([self.ham, self.spam, [np.inf]]))[::-1]
        lost = 1 - np.searchsorted(self.ham, scores) / len(self.ham)
        return lost, np.searchsorted(self.spam, scores) / len(self.spam)


def _ranks(ordered: Floats, values: Floats) -> Floats:
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2
