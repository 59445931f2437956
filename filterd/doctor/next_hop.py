"""Can mail go on? This greets the next hop as the daemon does, and sends nothing."""

import asyncio
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

from filterd.config import Config, UnixEndpoint
from filterd.delivery.choice import route
from filterd.delivery.client import Client, Route
from filterd.doctor.finding import PATIENCE_SECONDS, Finding, fault, ok
from filterd.errors import FilterdError


def check(config: Config) -> Iterator[Finding]:
    if not (relay := config.relay) or not (config.listen or config.policy().holds):
        return
    if isinstance(relay.target, Path):
        yield _maildir(relay.target.absolute())
        return
    try:
        way = route(relay, config)
        asyncio.run(_greet(dataclasses.replace(way, timeout=min(way.timeout, PATIENCE_SECONDS))))
    except FilterdError as error:
        need = (
            "filterd's user must be able to enter the socket's folder, and to write to the socket."
            if isinstance(relay.target, UnixEndpoint)
            else "Postfix needs deploy/postfix/return.master.cf in its master.cf."
        )
        yield fault(error, f'Start the server there, or mend "relay", "relay_tls" or "relay_ca". {need}')
    else:
        yield ok(f"{relay} answers" + (", with a valid certificate" if way.tls else ""))


async def _greet(way: Route) -> None:
    (await Client.connect(way, Client.close)).close()


def _maildir(folder: Path) -> Finding:
    nearest = next(path for path in (folder / "new", folder, *folder.parents) if os.path.lexists(path))
    if os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir():
        return ok(f"this user can write to the Maildir {folder}")
    return fault(
        f"cannot write to the Maildir {folder}",
        f"Make {nearest} a folder of filterd's user. Under systemd, add it to ReadWritePaths= too.",
    )
