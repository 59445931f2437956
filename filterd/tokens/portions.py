"""The portions of a message that are judged apart, so that the rest cannot outweigh them."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filterd.tokens.fields import Features

LEAD_WORDS = 120, 400  # The lengths of the two leads.


class Reach(IntEnum):
    """How far into a message one must read to meet a feature. Headers and structure come first."""

    SHORT_LEAD = 0
    LONG_LEAD = 1
    SHOWN = 2
    OFFERED = 3


class Portions(NamedTuple):
    reach: NDArray[np.uint8] | None  # Of each feature. None if the short lead has them all.
    leads: int  # How many of the leads are much shorter than the text that is shown.
    has_offered: bool
    has_text: bool  # That is shown, beyond a few words.
    # The features of each text that the reader is not shown. They are worked out only if asked for.
    unseen: Callable[[], Sequence[Features]] | None


class Portioned(np.ndarray[tuple[int], np.dtype[np.uint32]]):
    """Features straight from a message, which know their portions. A copy, a slice or a stored lesson has none."""

    portions: Portions | None = None


def attach(features: Features, portions: Portions) -> Features:
    portioned = features.view(Portioned)
    portioned.portions = portions
    return portioned


def of(features: Features) -> Portions | None:
    return features.portions if isinstance(features, Portioned) else None
