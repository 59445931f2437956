"""The errors that filterd explains in one line, with no traceback."""


class FilterdError(Exception):
    """Its text names the cause, and is fit to show to an administrator."""


class InputError(FilterdError):
    """A flag, setting, file or request is wrong. Trying again will not help."""


class TemporaryError(FilterdError):
    """The fault is ours or a neighbour's. The same request may work later."""
