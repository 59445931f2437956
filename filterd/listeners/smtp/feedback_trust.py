"""How far a client of the feedback listener is believed before it logs in."""

import asyncio
import os
import socket
import time
from typing import NamedTuple

from filterd.config import Config, accounts
from filterd.mail.envelope import in_networks
from filterd.net import peers

# Reports come in bursts, and looking up an account takes a thread, since it may ask a directory server.
REMEMBERED_SECONDS = 2.0


class Standing(NamedTuple):
    doubt: str = ""  # the setting that leaves it out; empty if its envelope sender is believed
    uid: int | None = None
    writes_reports: bool = False  # It is a program on this host, and not one that relays others' mail.


_remembered: dict[int | None, tuple[float, Standing]] = {}  # by user ID, with the time


async def of(transport: asyncio.BaseTransport, client: str, config: Config) -> Standing:
    if not in_networks(client, config.feedback_clients):
        return Standing("feedback_clients")
    connection = transport.get_extra_info("socket")
    if connection.family == socket.AF_UNIX:
        return await _of_account(peers.unix_owner(connection), config)
    peer, ours = peers.End.of(connection.getpeername()), peers.End.of(connection.getsockname())
    if not peers.is_this_host(peer):
        return Standing()
    try:
        uid = peers.tcp_owner_at_once(peer, ours)
    except OSError:
        uid = await asyncio.to_thread(peers.tcp_owner, peer, ours)
    return await _of_account(uid, config)


async def _of_account(uid: int | None, config: Config) -> Standing:
    now = time.monotonic()
    if uid not in _remembered or now - _remembered[uid][0] > REMEMBERED_SECONDS:
        _remembered[uid] = now, await asyncio.to_thread(_looked_up, uid, config)
    return _remembered[uid][1]


def _looked_up(uid: int | None, config: Config) -> Standing:
    # Root and our own account could write to the store anyway.
    if uid not in (0, os.geteuid()) and uid not in accounts.user_ids(config.feedback_accounts):
        return Standing("feedback_accounts", uid)
    return Standing("", uid, writes_reports=uid not in accounts.user_ids(accounts.MAIL_SERVERS))
