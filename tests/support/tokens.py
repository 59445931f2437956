"""A message's tokens, as `filterd explain` shows them."""

import numpy as np

from filterd.tokens import Tokenizer


def names(raw, tokenizer=None):
    """Each feature's token."""
    [reading] = (tokenizer or Tokenizer()).read([raw])
    found = reading.names(np.arange(1, len(reading.features)))
    return dict(zip(reading.features[1:].tolist(), found, strict=True))


def tokens(raw):
    return set(names(raw).values())
