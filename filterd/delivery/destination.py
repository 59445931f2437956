"""What the proxy needs of a place to send mail. Replies are whole SMTP replies, as bytes."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from filterd.errors import TemporaryError
from filterd.policy.marking import Marked

Extensions = Mapping[bytes, bytes]  # EHLO keywords and their parameters
Forwarded = Mapping[bytes, bytes]  # XFORWARD attributes

EVERYTHING: Extensions = {b"8BITMIME": b"", b"SMTPUTF8": b"", b"DSN": b""}


class DeliveryFailed(TemporaryError):
    """No answer to pass on. The client gets a plain 451 and the log gets the cause."""

    def __init__(self, cause: str, answered: Sequence[bytes] = ()) -> None:
        super().__init__(cause)
        self.answered = answered  # LMTP replies that came before the failure


class Transaction(Protocol):
    async def recipient(self, line: bytes) -> bytes: ...

    async def deliver(self, message: Marked, is_junk: bool) -> list[bytes]:
        """One reply, or from an LMTP server one per accepted recipient."""

    def end(self) -> None:
        """Called exactly once. Whatever was not delivered is abandoned."""


class Destination(Protocol):
    async def extensions(self) -> Extensions: ...

    async def begin(
        self, mail: bytes, forwarded: Forwarded, coming: Sequence[bytes] = ()
    ) -> tuple[Transaction, bytes]:
        """Pass on a MAIL line. `coming` are commands sure to follow, which may be sent along with it."""

    def close(self) -> None: ...
