"""Would the daemon start with these settings, and are they safe?"""

from collections.abc import Iterator

from filterd.app.held.holding import require_a_relay
from filterd.config import Config, alias_files
from filterd.daemon import sockets
from filterd.doctor.finding import Finding, fault, ok, warning
from filterd.errors import InputError
from filterd.listeners.smtp import passwords
from filterd.net import tls

OPEN_TO_ALL = {
    "clients": "anyone who reaches filterd can relay through it",
    "feedback_clients": "anyone who reaches the feedback listener can teach in any user's name",
    "xforward_peers": "any client can claim another's address",
    "proxy_peers": "any client can claim a trusted address",
}


def check(config: Config) -> Iterator[Finding]:
    try:
        listeners = sockets.wanted(config)
        require_a_relay(config, config.relay)
        tls.for_server(config.tls_cert, config.tls_key)
        for file in config.alias_files:
            alias_files.read(file)
        if config.feedback_passwords:
            passwords.read(config.feedback_passwords)
    except InputError as error:
        yield fault(error, "Mend the config. If the daemon is started with flags, give doctor the same ones.")
    else:
        yield ok(", ".join(f"{name} on {endpoint}" for name, endpoint in listeners.items()))

    for name, danger in OPEN_TO_ALL.items():
        if any(network.prefixlen == 0 for network in getattr(config, name)):
            yield fault(f'"{name}" holds every address, so {danger}', "List only your own networks.")
    if config.api_token and config.http_listen and not config.http_listen.is_loopback:
        yield warning(
            f"the API on {config.http_listen} takes its token and mail unencrypted",
            "Keep it to a private network, or put a TLS proxy in front.",
        )
    if config.observe:
        yield warning(
            "observe mode is on, so no mail is tagged as spam", 'Remove "observe" when the trial is over.'
        )
