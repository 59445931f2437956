"""How long a peer may take over one message or reply, with no I/O."""


class Pace:
    """It may be silent for `silence` seconds at a time, and has `whole` seconds in all.

    Bytes buy back patience in proportion to all that has come. So a steady sender has the whole time,
    however slow it is, while one that sends much and then drips, to keep our memory, counts as silent.
    Only the time that we spend waiting for the peer counts.
    """

    __slots__ = ("_left", "_silence", "_size", "_whole", "patience")

    def __init__(self, silence: float, whole: float, size: int = 0) -> None:
        self._silence, self._whole, self._size = silence, whole, size
        self._left = whole
        self.patience = silence  # how long the next wait may last

    def note(self, waited: float, size: int) -> None:
        self._size += size
        self._left -= waited
        earned = self._whole * size / max(self._size, 1)
        self.patience = min(self._silence, self._left, self.patience - waited + earned)
