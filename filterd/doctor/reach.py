"""Reach the daemon's listeners from its own host. Failures are OSError."""

import http.client
import socket
from contextlib import closing

from filterd.config import Endpoint
from filterd.doctor.finding import PATIENCE_SECONDS


def local(listener: Endpoint) -> Endpoint:
    return listener._replace(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listener.host, listener.host))


def connect(listener: Endpoint) -> socket.socket:
    return socket.create_connection(local(listener), PATIENCE_SECONDS)


def request(
    listener: Endpoint, path: str, body: bytes | None = None, token: str | None = None
) -> tuple[int, str]:
    headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
    with closing(http.client.HTTPConnection(*local(listener), timeout=PATIENCE_SECONDS)) as connection:
        try:
            connection.request("POST" if body else "GET", path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode(errors="replace")
        except http.client.HTTPException:
            raise OSError("what listens there does not speak HTTP") from None
