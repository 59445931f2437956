"""A Naive Bayes spam filter for mail pipelines. docs/api.md shows how to call it from Python."""

from typing import TYPE_CHECKING

from filterd.errors import FilterdError, InputError, TemporaryError

if TYPE_CHECKING:
    from filterd.library import Engine

__all__ = ["Engine", "FilterdError", "InputError", "TemporaryError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Late, so that `filterd --help` need not import NumPy and Redis.
    if name == "Engine":
        from filterd.library import Engine

        return Engine
    raise AttributeError(name)
