"""Reach the daemon's listeners from its own host. Failures are OSError."""

import http.client
import socket
from contextlib import closing

from filterd.config import Endpoint, UnixEndpoint
from filterd.doctor.finding import PATIENCE_SECONDS


def local(listener: Endpoint) -> Endpoint:
    if isinstance(listener, UnixEndpoint):
        return listener
    return listener._replace(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listener.host, listener.host))


def connect(listener: Endpoint) -> socket.socket:
    if not isinstance(address := local(listener), UnixEndpoint):
        return socket.create_connection(address, PATIENCE_SECONDS)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(address.path)
        return connection.dup()


def request(
    listener: Endpoint, path: str, body: bytes | None = None, token: str | None = None
) -> tuple[int, str]:
    headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
    with closing(http.client.HTTPConnection("localhost")) as connection:
        connection.sock = connect(listener)
        try:
            connection.request("POST" if body else "GET", path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode(errors="replace")
        except http.client.HTTPException:
            raise OSError("what listens there does not speak HTTP") from None
