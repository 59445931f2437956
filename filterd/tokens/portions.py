"""The portions of a message that are judged apart, so that the rest cannot outweigh them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import Features
from filterd.tokens.unseen import Unseen

LEAD_WORDS = 120, 400  # The lengths of the two leads.


class Portions(NamedTuple):
    """A feature is in the portion up to a cut if it is first met by then. Headers and structure come first."""

    leads: list[int]  # The cuts of those leads that are much shorter than the text that is shown.
    shown: int | None  # The cut after that text, if attachments have more.
    met_at: NDArray[np.int32] | None  # For each feature, if there are cuts.
    has_text: bool  # That is shown, beyond a few words.
    unseen: Unseen | None


class Portioned(np.ndarray[tuple[int], np.dtype[np.uint32]]):
    """Features straight from a message, which know their portions. A copy, a slice or a stored lesson has none."""

    portions: Portions | None = None


def attach(features: Features, portions: Portions) -> Features:
    portioned = features.view(Portioned)
    portioned.portions = portions
    return portioned


def of(features: Features) -> Portions | None:
    return features.portions if isinstance(features, Portioned) else None
