"""Decide which listeners to open, refuse unsafe ones, and bind them."""

import resource
import socket
from ipaddress import ip_address

from filterd.config import Config, Endpoint
from filterd.errors import InputError
from filterd.listeners.listener import BACKLOG


def wanted(config: Config) -> dict[str, Endpoint]:
    if config.listen and not config.relay and not (config.milter_listen or config.spamd_listen):
        raise InputError("say where mail goes with --relay HOST:PORT, lmtp://HOST:PORT or maildir:PATH")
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
            if target.port == own.port and _is_same_host(target, own):
                raise InputError(f"--relay {target} is filterd's own {name} listener")
    return listeners


def _is_same_host(target: Endpoint, own: Endpoint) -> bool:
    ours, theirs = (host.replace("localhost", "127.0.0.1") for host in (own.host, target.host))
    try:
        return ours == theirs or (ip_address(ours).is_unspecified and target.is_loopback)
    except ValueError:
        return False


def bind(name: str, endpoint: Endpoint, workers: int) -> list[socket.socket]:
    """A socket per worker, on one port. The kernel deals connections among them."""
    try:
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
    except OSError as error:
        raise InputError(f"cannot listen on {endpoint} ({name}): {error.strerror}") from None


def allow_many_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
