import os
import socket
from contextlib import ExitStack

import pytest

from filterd.net import peers
from filterd.net.peers import End
from tests.support.accounts import socket_of

UID = 4321


@pytest.fixture(params=["netlink", "no netlink"])
def connect(request, monkeypatch):
    if request.param == "no netlink":
        monkeypatch.setattr(socket, "AF_NETLINK", socket.AF_UNSPEC)
    with ExitStack() as stack:

        def connect(source, target, listening):
            server = socket.socket(socket.AF_INET6 if ":" in listening else socket.AF_INET)
            stack.enter_context(server).bind((listening, 0))
            server.listen()
            client = stack.enter_context(socket_of(UID, socket.AF_INET6 if ":" in source else socket.AF_INET))
            client.bind((source, 0))
            client.connect((target, server.getsockname()[1]))
            accepted = stack.enter_context(server.accept()[0])
            return client, (End.of(accepted.getpeername()), End.of(accepted.getsockname()))

        yield connect


@pytest.mark.parametrize(
    "addresses",
    [
        ("127.0.0.1", "127.0.0.1", "127.0.0.1"),
        ("127.9.8.7", "127.0.0.1", "127.0.0.1"),
        ("::1", "::1", "::1"),
        ("::ffff:127.0.0.2", "::ffff:127.0.0.1", "127.0.0.1"),
        ("127.0.0.2", "127.0.0.1", "::ffff:127.0.0.1"),
    ],
)
def test_an_open_or_half_closed_socket_has_its_owner(connect, addresses):
    client, ends = connect(*addresses)
    assert peers.is_this_host(ends[0]) and peers.tcp_owner(*ends) == UID
    client.shutdown(socket.SHUT_WR)
    assert peers.tcp_owner(*ends) == UID


def test_a_closed_socket_is_nobodys(connect):
    client, ends = connect("127.0.0.1", "127.0.0.1", "127.0.0.1")
    client.close()
    assert peers.tcp_owner(*ends) is None


def test_a_listener_on_the_peers_port_is_not_the_peer(connect):
    _, (peer, ours) = connect("127.0.0.1", "127.0.0.1", "127.0.0.1")
    assert peers.tcp_owner(ours, peer) == os.geteuid()
    assert peers.tcp_owner(ours, peer._replace(port=1)) is None
