"""The SMTP or LMTP server after us, and the idle connections to it."""

import asyncio
import time
from collections.abc import Sequence

from filterd.delivery.client import Client, Route
from filterd.delivery.destination import EVERYTHING, DeliveryFailed, Extensions, Forwarded, Transaction

# Each idle connection holds a process in Postfix, so they are kept only while mail is flowing.
IDLE_SECONDS = 2.0
MOST_USES = 1000


class NextHop:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._idle: list[tuple[float, Client]] = []  # oldest first
        self._sweep: asyncio.TimerHandle | None = None
        self._extensions = EVERYTHING
        self._heard = -IDLE_SECONDS

    async def extensions(self) -> Extensions:
        """While it is down, the last known or all: a sender would bounce mail for lack of one."""
        if time.monotonic() - self._heard > IDLE_SECONDS:
            try:
                self._give_back(await self._connect())
            except DeliveryFailed:
                self._heard = time.monotonic()
        return self._extensions

    async def begin(
        self, mail: bytes, forwarded: Forwarded, coming: Sequence[bytes] = ()
    ) -> tuple[Transaction, bytes]:
        while True:
            # A used connection may have been closed unnoticed. Nothing is delivered yet, so try a new one.
            is_used = bool(self._idle)
            client = self._idle.pop()[1] if is_used else await self._connect()
            try:
                if is_used and not client.is_fit:
                    raise DeliveryFailed("closed while idle")
                return client, await client.begin(mail, forwarded, coming)
            except BaseException as error:
                client.close()
                if not (is_used and isinstance(error, DeliveryFailed)):
                    raise
                self.close()

    async def _connect(self) -> Client:
        client = await Client.connect(self._route, self._give_back)
        self._extensions, self._heard = client.extensions, time.monotonic()
        return client

    def _give_back(self, client: Client) -> None:
        if client.uses >= MOST_USES:
            client.close()
            return
        self._heard = time.monotonic()
        self._idle.append((self._heard, client))
        self._sweep = self._sweep or asyncio.get_running_loop().call_later(IDLE_SECONDS, self._close_stale)

    def _close_stale(self) -> None:
        while self._idle and time.monotonic() - self._idle[0][0] >= IDLE_SECONDS:
            self._idle.pop(0)[1].close()
        self._sweep = (
            asyncio.get_running_loop().call_later(IDLE_SECONDS / 4, self._close_stale) if self._idle else None
        )

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()
