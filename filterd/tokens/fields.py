"""The layout of a feature: a field in the top three bits, and a hash in the rest.

Stored lessons hold features, so this layout never changes.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Features = NDArray[np.uint32]  # Sorted and unique, and therefore grouped by field.

FIELD_SHIFT = 29
EVERY_MESSAGE = 0  # The one marker: its count is the total weight of a class.


class Field(IntEnum):
    """A kind of evidence. The model compares ham with spam within each field."""

    HEADER = 0
    SENDER = 1
    STRUCTURE = 2
    LATIN = 3  # With digits, punctuation and symbols. The scripts below overrule the fields above.
    CYRILLIC = 4
    OTHER_SCRIPT = 5
    HAN = 6
    KANA = 7
