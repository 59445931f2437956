"""A bound on the work that one page may cause, in proportion to its size."""

STEPS_FOR_ANY_PAGE = 20_000
STEPS_PER_CHARACTER = 4


class TooCostly(Exception):
    pass


class Effort:
    """A step is about a quarter of a microsecond."""

    def __init__(self, source: str) -> None:
        self._left = STEPS_FOR_ANY_PAGE + STEPS_PER_CHARACTER * len(source)

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooCostly
