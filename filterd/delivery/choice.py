"""The destination that the settings name."""

from pathlib import Path

from filterd.config import Config, Relay
from filterd.delivery.client import Route
from filterd.delivery.destination import Destination
from filterd.delivery.maildir import Maildir
from filterd.delivery.next_hop import NextHop
from filterd.errors import InputError
from filterd.net import tls


def destination(relay: Relay, config: Config) -> Destination:
    if isinstance(relay.target, Path):
        maildir = Maildir(relay.target)
        try:
            maildir.create()
        except OSError as error:
            raise InputError(f"cannot use the Maildir {relay.target}: {error.strerror}") from None
        return maildir
    return NextHop(route(relay, config))


def route(relay: Relay, config: Config) -> Route:
    assert not isinstance(relay.target, Path)
    verify = config.relay_tls == "verify" or (config.relay_tls == "auto" and not relay.target.is_loopback)
    context = tls.for_client(config.relay_ca) if verify else None
    timeouts = config.relay_timeout, config.relay_data_timeout
    return Route(relay.target, relay.protocol == "lmtp", config.our_name, context, *timeouts)
