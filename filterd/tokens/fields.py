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
    STRUCTURE = 1
    LATIN = 2  # With digits, punctuation and symbols. A later script overrules an earlier field.
    CYRILLIC = 3
    OTHER_SCRIPT = 4
    HANGUL = 5
    HAN = 6
    KANA = 7
