"""Keep the meaning of a threshold, whatever the model was taught. docs/maths.md gives the reasons."""

import math

from filterd.bayes.counts import Scored
from filterd.bayes.settings import UNIT

LIFT = 3.0  # Points, for a model that follows the site's mailboxes.
HALF_LIFT = 50  # Lessons of ham from mailboxes at which it gets half of them.
# Users keep more ham than they report spam. Past this ratio, the spam near the border scores too low.
USUAL_RATIO, STEEPEST = 3.0, 2.5

LOPSIDED = 2.0  # Times as much spam as ham in a script, from which a score above 0 is discounted,
MOST_DISCOUNT = 0.72  # by up to this much,
HALF_DISCOUNT = 30_000 * UNIT  # and by half as much once its ham has this many features: some 300 messages.


def lifted(scored: Scored, kept_ham: int, hard_ratio: float = 1.0) -> Scored:
    """The gap between 0 and the threshold is a guard against kinds of ham that nobody taught.

    A model that is shown the ham as it comes needs less of it. `hard_ratio` is the hard plane's ham over
    its spam. The rise is in proportion to a small score, so 0 stays 0.
    """
    score, contributions = scored
    if score <= 0 or not kept_ham:
        return scored
    steepness = min(STEEPEST, max(1.0, hard_ratio / USUAL_RATIO))
    factor = 1 + min(steepness, LIFT * math.sqrt(steepness) * kept_ham / (kept_ham + HALF_LIFT) / score)
    return factor * score, lambda: factor * contributions()


def credit(ham_mass: float, spam_mass: float) -> float:
    """How far to believe that text in a script is spam. Where ham is scarce, only spam has the everyday words."""
    if spam_mass <= LOPSIDED * ham_mass:
        return 1.0
    excess = 1 - LOPSIDED * ham_mass / spam_mass
    return 1 - MOST_DISCOUNT * excess * HALF_DISCOUNT / (HALF_DISCOUNT + ham_mass)
