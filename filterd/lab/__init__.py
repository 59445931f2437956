"""Offline tools on scikit-learn. Commands import them late, and the daemon never does."""

from filterd.errors import FilterdError

try:
    import sklearn  # noqa: F401
except ImportError:
    raise FilterdError(
        "this needs the lab extra; in filterd's checkout, run `deploy/install lab` or `pip install '.[lab]'`"
    ) from None
