"""Decide which listeners to open, refuse unsafe ones, and bind them."""

import errno
import os
import resource
import socket
from ipaddress import ip_address
from pathlib import Path

from filterd.config import Config, Endpoint, TcpEndpoint, UnixEndpoint
from filterd.config.values import NEXT_HOPS
from filterd.errors import InputError
from filterd.listeners.listener import BACKLOG


def wanted(config: Config) -> dict[str, Endpoint]:
    if config.listen and not config.relay and not (config.milter_listen or config.spamd_listen):
        raise InputError(f"say where mail goes with --relay {NEXT_HOPS}")
    named = {
        "smtp": config.listen if config.relay else None,
        "feedback": config.feedback_listen,
        "http": config.http_listen,
        "milter": config.milter_listen,
        "spamd": config.spamd_listen,
    }
    listeners = {name: endpoint for name, endpoint in named.items() if endpoint}
    if not listeners:
        raise InputError("every listener is off")

    if console := config.console_listen:
        if not console.is_loopback and not (config.console_url or "").startswith("https://"):
            raise InputError(
                f"on {console}, the console would take passwords unencrypted; "
                'put a TLS proxy in front, and set "console_url" to its https:// address'
            )
        listeners["console"] = console
    if (smtp := named["smtp"]) and not smtp.is_loopback and not (config.clients or config.domains):
        raise InputError(
            f'listening on {smtp} would make an open relay; set "clients" or "domains" in the config'
        )
    for name in "milter", "spamd":
        if (endpoint := named[name]) and not endpoint.is_loopback and not config.clients:
            raise InputError(f'to offer {name} on {endpoint}, list the networks that may use it in "clients"')
    if config.feedback_passwords and not config.tls_cert:
        raise InputError("feedback_passwords needs tls_cert: logins are taken only over TLS")
    target = config.relay.target if config.relay else None
    if isinstance(target, Endpoint):
        for name, own in listeners.items():
            if _is_same(target, own):
                raise InputError(f"--relay {target} is filterd's own {name} listener")
    return listeners


def _is_same(target: Endpoint, own: Endpoint) -> bool:
    if isinstance(target, UnixEndpoint) and isinstance(own, UnixEndpoint):
        return os.path.realpath(target.path) == os.path.realpath(own.path)
    if isinstance(target, UnixEndpoint) or isinstance(own, UnixEndpoint) or target.port != own.port:
        return False
    ours, theirs = (host.replace("localhost", "127.0.0.1") for host in (own.host, target.host))
    try:
        return ours == theirs or (ip_address(ours).is_unspecified and target.is_loopback)
    except ValueError:
        return False


def bind(name: str, endpoint: Endpoint, workers: int) -> list[socket.socket]:
    """A socket per worker. The kernel deals connections among them, and listeners/dealer.py evens them out."""
    try:
        if isinstance(endpoint, UnixEndpoint):
            return _bind_path(Path(endpoint.path), workers)
        return _bind_port(endpoint, workers)
    except OSError as error:
        raise InputError(f"cannot listen on {endpoint} ({name}): {error.strerror}") from None


def endpoint_of(bound: socket.socket) -> Endpoint:
    address = bound.getsockname()
    return UnixEndpoint(address) if bound.family == socket.AF_UNIX else TcpEndpoint(*address[:2])


def _bind_port(endpoint: TcpEndpoint, workers: int) -> list[socket.socket]:
    family, *_, address = min(socket.getaddrinfo(*endpoint, type=socket.SOCK_STREAM))
    # A plain bind first. Sharing the port with a second filterd by accident would split the mail.
    with socket.socket(family) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(address)
        address = probe.getsockname()
        return [
            socket.create_server(address, family=family, backlog=BACKLOG, reuse_port=True)
            for _ in range(workers)
        ]


def _bind_path(path: Path, workers: int) -> list[socket.socket]:
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            if probe.connect_ex(str(path)) == errno.ECONNREFUSED:
                path.unlink()  # Left by a daemon that has ended.
    elif os.path.lexists(path):
        raise FileExistsError(errno.EEXIST, "something that is not a socket has that name")
    with socket.socket(socket.AF_UNIX) as bound:
        # Mode 0666, as Postfix's own sockets have: the folder decides who may connect.
        umask = os.umask(0o111)
        try:
            bound.bind(str(path))
        finally:
            os.umask(umask)
        bound.listen(BACKLOG)
        return [bound.dup() for _ in range(workers)]


def allow_many_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
