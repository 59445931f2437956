"""Which account on this host is at the other end of a connection."""

import socket
import struct
import sys
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any, NamedTuple, Self

# linux/sock_diag.h and linux/inet_diag.h
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _REQUEST = 4, 20, 1
_LISTENING = 10
_NO_COOKIE = b"\xff" * 8


@lru_cache(maxsize=256)
def _address(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address


class End(NamedTuple):
    address: IPv4Address | IPv6Address
    port: int

    @classmethod
    def of(cls, name: tuple[Any, ...]) -> Self:
        return cls(_address(name[0]), name[1])

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET if self.address.version == 4 else socket.AF_INET6


class _Entry(NamedTuple):
    state: int
    uid: int
    inode: int


def unix_owner(connection: socket.socket) -> int:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return int(struct.unpack("iII", credentials)[1])


def is_this_host(peer: End) -> bool:
    """Ask the routing table. Connecting a UDP socket sends nothing."""
    if peer.address.is_loopback:
        return True
    with socket.socket(peer.family, socket.SOCK_DGRAM) as probe:
        try:
            # IPv6 picks the address itself as the source if it is ours. IPv4 may pick another of ours.
            if peer.address.version == 4:
                probe.bind((str(peer.address), 0))
            probe.connect((str(peer.address), peer.port))
        except OSError:
            # A link-local address cannot be probed without its interface, and must not pass for remote.
            return peer.address.version == 6 and peer.address.is_link_local
        return End.of(probe.getsockname()).address == peer.address


def tcp_owner(peer: End, ours: End) -> int | None:
    """The user ID that made the peer's socket. None if no process on this host holds it. It may take a while."""
    try:
        return tcp_owner_at_once(peer, ours)
    except OSError:
        return _owner(_searched_for(peer, ours))


def tcp_owner_at_once(peer: End, ours: End) -> int | None:
    """The same, or OSError: sandboxes forbid netlink, and some kernels lack tcp_diag."""
    return _owner(_looked_up(peer, ours))


def _owner(entry: _Entry | None) -> int | None:
    # The kernel shows a socket that was closed as root's, with no inode.
    return entry.uid if entry and entry.inode and entry.state != _LISTENING else None


def _looked_up(peer: End, ours: End) -> _Entry:
    """One look in the kernel's hash table, however many sockets there are (sock_diag(7))."""
    request = struct.pack("=BBxxI", peer.family, socket.IPPROTO_TCP, 0xFFFFFFFF)
    request += struct.pack("!HH16s16s4x", peer.port, ours.port, peer.address.packed, ours.address.packed)
    request += _NO_COOKIE
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHH8x", 16 + len(request), _SOCK_DIAG_BY_FAMILY, _REQUEST) + request)
        reply = kernel.recv(8192, socket.MSG_DONTWAIT)
    if struct.unpack_from("=4xH", reply)[0] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("the kernel named no socket")
    return _Entry(*struct.unpack_from("=xB62xII", reply, 16))


def _searched_for(peer: End, ours: End) -> _Entry | None:
    # An IPv6 socket can hold an IPv4 connection.
    tables = {"tcp": b"", "tcp6": bytes(10) + b"\xff\xff"} if peer.address.version == 4 else {"tcp6": b""}
    for name, prefix in tables.items():
        wanted = f": {_as_listed(peer, prefix)} {_as_listed(ours, prefix)} "
        if not (path := Path("/proc/self/net", name)).exists():
            continue
        with path.open(encoding="ascii") as table:
            for line in table:
                if wanted in line:
                    cells = line.split()
                    return _Entry(int(cells[3], 16), int(cells[7]), int(cells[9]))
    return None


def _as_listed(end: End, prefix: bytes) -> str:
    packed = prefix + end.address.packed
    words = (int.from_bytes(packed[at : at + 4], sys.byteorder) for at in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words) + f":{end.port:04X}"
