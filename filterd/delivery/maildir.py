"""Deliver to one Maildir, with spam in its Junk folder."""

import asyncio
import os
import re
import socket
import time
from collections.abc import Sequence
from pathlib import Path

from filterd.delivery.destination import EVERYTHING, DeliveryFailed, Extensions, Forwarded, Transaction
from filterd.delivery.parameters import address_in
from filterd.net.dots import PIECE
from filterd.policy.marking import Marked

OK = b"250 2.0.0 Ok\r\n"
_CONTROL = re.compile(rb"[\0-\x1f\x7f]")


class Maildir:
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._host = socket.gethostname().replace("/", "_").replace(":", "_")

    def create(self) -> None:
        self._root.parent.mkdir(parents=True, exist_ok=True)
        for folder in self._root, self._root / ".Junk":
            for needed in folder, folder / "tmp", folder / "new", folder / "cur":
                if not needed.is_dir():
                    needed.mkdir(mode=0o700, exist_ok=True)
                    _own_like_parent(needed)
                    _sync(needed.parent)

    async def extensions(self) -> Extensions:
        return {name: value for name, value in EVERYTHING.items() if name != b"DSN"}

    async def begin(
        self, mail: bytes, forwarded: Forwarded, coming: Sequence[bytes] = ()
    ) -> tuple[Transaction, bytes]:
        return _Delivery(self, address_in(mail)), OK

    async def store(self, sender: bytes, message: Marked, is_junk: bool) -> None:
        folder = self._root / ".Junk" if is_junk else self._root
        try:
            await asyncio.to_thread(self._write, folder, sender, message)
        except OSError as error:
            raise DeliveryFailed(f"cannot write to {self._root}: {error.strerror}") from None

    def _write(self, folder: Path, sender: bytes, message: Marked) -> None:
        if not (folder / "new").is_dir():
            self.create()
        seconds, micros = divmod(time.time_ns() // 1000, 1_000_000)
        name = f"{seconds}.M{micros:06d}P{os.getpid()}R{os.urandom(8).hex()}.{self._host}"
        draft = folder / "tmp" / name
        try:
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(b"Return-Path: <%s>\n" % _CONTROL.sub(b"?", sender))  # RFC 5321, 4.4
                for data, start in (message.head, 0), (message.raw, message.body_at):
                    for at in range(start, len(data), PIECE):
                        # Files have LF line ends, and the proxy has left no CR that is not in a CRLF.
                        file.write(data[at : at + PIECE].replace(b"\r", b""))
                file.flush()
                _own_like_parent(draft)
                os.fsync(file.fileno())
            draft.rename(folder / "new" / name)
        finally:
            draft.unlink(missing_ok=True)
        _sync(folder / "new")  # Or a crash could lose the name, after we have said 250.

    def close(self) -> None:
        pass


class _Delivery:
    def __init__(self, maildir: Maildir, sender: bytes) -> None:
        self._maildir, self._sender = maildir, sender

    async def recipient(self, line: bytes) -> bytes:
        return OK

    async def deliver(self, message: Marked, is_junk: bool) -> list[bytes]:
        await self._maildir.store(self._sender, message, is_junk)
        return [b"250 2.0.0 Delivered\r\n"]

    def end(self) -> None:
        pass


def _own_like_parent(path: Path) -> None:
    """What root delivers must be readable by the Maildir's owner."""
    if os.geteuid() == 0:
        parent = path.parent.stat()
        os.chown(path, parent.st_uid, parent.st_gid, follow_symlinks=False)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
