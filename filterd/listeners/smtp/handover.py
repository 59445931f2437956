"""Hand one message to the next hop: the envelope in step with the client, then a copy for each verdict."""

import time
from collections.abc import Awaitable, Callable, Sequence

from filterd.app import Action, Checked, Marked
from filterd.delivery.destination import DeliveryFailed, Destination, Forwarded, Transaction
from filterd.telemetry import log, metrics

UNAVAILABLE = b"451 4.4.1 The next hop is not available; try again later\r\n"
HELD = b"250 2.0.0 Ok: queued as %s\r\n"  # It does not tell a spammer what became of the message.


class Sent:
    """What came of one copy."""

    __slots__ = "copy", "kinds", "replies", "said", "seconds"

    def __init__(self, copy: Checked, replies: dict[int, bytes], said: str, seconds: float) -> None:
        self.copy, self.seconds = copy, seconds
        self.replies = replies  # by the recipient's place in the envelope
        self.kinds = {reply[:1] for reply in replies.values()}
        self.said = said  # for the log


class Handover:
    """From MAIL until `end`."""

    def __init__(self, destination: Destination, mail: bytes, forwarded: Forwarded) -> None:
        self._destination, self._mail, self._forwarded = destination, mail, forwarded
        self._transaction: Transaction | None = None
        self._accepted: list[tuple[str, bytes]] = []  # each recipient, and the RCPT line as it came
        self.has_failed = False  # Our fault ended the transaction, so what follows in it is 4xx too.

    async def begin(self, coming: Sequence[bytes]) -> bytes:
        try:
            return await self._begin(coming)
        except DeliveryFailed as error:
            return self._fail(error)

    async def recipient(self, address: str, line: bytes) -> bytes:
        try:
            reply = await self._transaction.recipient(line) if self._transaction else UNAVAILABLE
        except DeliveryFailed as error:
            return self._fail(error)
        if reply.startswith(b"2"):
            self._accepted.append((address, line))
        return reply

    async def deliver(
        self, copies: list[Checked], mark: Callable[[Checked], Awaitable[Marked]], has_one_answer: bool
    ) -> list[Sent]:
        """`copies` come mildest first. `has_one_answer` if the client cannot be answered for each recipient.

        Such a client sends everything again if any copy fails. So the hardest goes first, as the likeliest
        to be turned away, and after a failure nothing more is sent that would then be sent twice.
        """
        mildest, *harder = copies
        sent: list[Sent] = []
        is_stopped = False
        for copy in *reversed(harder), None:
            places = self._places(copy := copy or mildest)
            if is_stopped:
                sent.append(Sent(copy, dict.fromkeys(places, UNAVAILABLE), "another copy failed", 0.0))
                continue
            is_whole = not harder and len(places) == len(self._accepted)
            outcome = await self._send(copy, await mark(copy), places, is_whole)
            if has_one_answer and copy is not mildest and outcome.kinds == {b"5"}:
                # Trying again would never end, and keep the mail from the others too.
                mildest = mildest.joined_by([copy])
                continue
            sent.append(outcome)
            is_stopped = has_one_answer and outcome.kinds != {b"2"}
        return sent

    def leave_out(self, held: Checked) -> Sent:
        """The store has this copy, so the next hop does not get it."""
        return Sent(held, dict.fromkeys(self._places(held), HELD % held.id.encode()), "", 0.0)

    def end(self) -> None:
        transaction, self._transaction = self._transaction, None
        if transaction:
            transaction.end()

    def _places(self, copy: Checked) -> list[int]:
        theirs = {recipient.written for recipient in copy.recipients}
        return [place for place, (address, _) in enumerate(self._accepted) if address in theirs]

    async def _send(self, copy: Checked, message: Marked, places: list[int], is_whole: bool) -> Sent:
        started, is_junk = time.perf_counter(), copy.action is not Action.PASS
        replies: dict[int, bytes] = {}
        try:
            if copy.quarantine:
                replies = dict.fromkeys(places, await self._quarantine(copy.quarantine, message))
            else:
                if not is_whole:
                    replies = await self._begin_again({at: self._accepted[at][1] for at in places})
                await self._data(message, is_junk, [at for at in places if at not in replies], replies)
            said = replies[places[0]].decode(errors="replace").strip()
        except DeliveryFailed as error:
            replies, said = dict.fromkeys(places, self._fail(error)) | replies, str(error)
        return Sent(copy, replies, said, time.perf_counter() - started)

    async def _quarantine(self, address: str, message: Marked) -> bytes:
        replies = await self._begin_again({0: f"RCPT TO:<{address}>\r\n".encode()})
        await self._data(message, True, [] if replies else [0], replies)
        if not replies[0].startswith(b"2"):
            said = replies[0].decode(errors="replace").strip()
            raise DeliveryFailed(f"the quarantine address was refused: {said}")
        return replies[0]

    async def _begin_again(self, lines: dict[int, bytes]) -> dict[int, bytes]:
        """The next hop has all the recipients, so start again with these. Returns the refusals."""
        self.end()
        reply = await self._begin(list(lines.values()))
        if not self._transaction:
            return dict.fromkeys(lines, reply)
        replies = {place: await self._transaction.recipient(line) for place, line in lines.items()}
        return {place: reply for place, reply in replies.items() if not reply.startswith(b"2")}

    async def _data(
        self, message: Marked, is_junk: bool, places: list[int], replies: dict[int, bytes]
    ) -> None:
        """Fills in `replies`, also with those of an LMTP server that came before a failure."""
        if not places:
            return
        if not self._transaction:
            raise DeliveryFailed("it failed before the message came")
        try:
            answers = await self._transaction.deliver(message, is_junk)
        except DeliveryFailed as error:
            replies.update(zip(places, error.answered, strict=False))
            raise
        replies.update(zip(places, answers * (len(places) // len(answers)), strict=True))

    async def _begin(self, coming: Sequence[bytes]) -> bytes:
        self._transaction, reply = await self._destination.begin(self._mail, self._forwarded, coming)
        if not reply.startswith(b"2"):
            self.end()
        return reply

    def _fail(self, error: DeliveryFailed) -> bytes:
        metrics.errors.inc("relay")
        log.warning("the next hop failed", cause=error)
        self.has_failed = True
        self.end()
        return UNAVAILABLE
