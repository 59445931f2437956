"""The least clients for the spamd and milter listeners."""

import socket
import struct

from filterd.listeners.milter import packet

OPTIONS = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))


def exchange(port, request):
    """Send, half-close, and read to the end."""
    with socket.create_connection(("127.0.0.1", port), 30) as connection:
        connection.sendall(request)
        connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def milter_message(raw, to="alice@example.org", sender="someone@example.net"):
    """The packets of one message with CRLF line ends, as an MTA sends them once nothing needs a reply."""
    head, _, body = raw.partition(b"\r\n\r\n")
    fields = head.replace(b"\r\n ", b"\n ").replace(b"\r\n\t", b"\n\t").split(b"\r\n")
    return b"".join(
        [
            packet(b"M", f"<{sender}>\0".encode()),
            *(packet(b"R", f"<{one}>\0".encode()) for one in to.split(" ")),
            *(packet(b"L", b"%s\0%s\0" % field.partition(b":")[::2]) for field in fields),
            packet(b"N"),
            *(packet(b"B", body[at : at + 65535]) for at in range(0, len(body), 65535)),
            packet(b"E"),
        ]
    )
