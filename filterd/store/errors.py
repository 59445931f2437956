"""A fault that several parts of the store can find."""

from filterd.errors import TemporaryError


class StoreUnusable(TemporaryError):
    """Redis answers, but what it holds is not the model."""
