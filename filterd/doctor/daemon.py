"""Is the daemon running, and what does it say of itself?"""

from collections.abc import Iterator
from contextlib import suppress

from prometheus_client.parser import text_string_to_metric_families

from filterd.app import App
from filterd.config import Config, Endpoint
from filterd.daemon import sockets
from filterd.doctor import reach
from filterd.doctor.finding import Finding, fault, ok, warning
from filterd.errors import InputError
from filterd.telemetry import metrics

LAGGING_SECONDS = 30
LOG = "`journalctl -u filterd`"
RESTART = "Restart the daemon if the config has changed"


def check(config: Config, app: App | None) -> Iterator[Finding]:
    try:
        listeners = sockets.wanted(config)
    except InputError:
        return  # The check of the config has said why.
    known = {name: endpoint for name, endpoint in listeners.items() if endpoint.is_fixed}
    silent = [f"{endpoint} ({name})" for name, endpoint in known.items() if not _listens(endpoint)]
    if silent and len(silent) == len(known):
        yield fault(
            f"not running: nothing listens on {', '.join(silent)}",
            f"Run `systemctl start filterd` or `filterd serve`. If it stops again, read {LOG}.",
        )
        return
    if silent:
        yield fault(f"nothing listens on {', '.join(silent)}", f"{RESTART}.")
    if "http" not in known:
        yield warning("it has no known HTTP port to be asked on", 'Give "http_listen" a fixed port.')
        return
    try:
        yield from _health(known["http"], app)
    except OSError as error:
        yield fault(f"no answer from {known['http']}: {error}", f"{RESTART}, and read {LOG}.")


def _listens(listener: Endpoint) -> bool:
    with suppress(OSError), reach.connect(listener):
        return True
    return False


def _health(http: Endpoint, app: App | None) -> Iterator[Finding]:
    values = _metrics(http)
    if metrics.workers.name not in values:
        yield fault(f"what listens on {http} is not filterd", 'Give "http_listen" a free port.')
        return
    if reach.request(http, "/readyz")[0] != 200:
        yield fault("it is starting or stopping", f"Try again in a minute, then read {LOG}.")
        return
    yield ok(f"ready; workers: {values[metrics.workers.name]:.0f}")

    if values[metrics.store_lost.name]:
        yield fault(
            "Redis no longer holds the model that it scores with",
            "Run `filterd restore FILE` with the last backup, or `filterd reset`. Do not restart it first.",
        )
    elif not values[metrics.store_up.name]:
        yield fault("it cannot reach Redis, so feedback waits", f"Bring Redis back; {LOG} has the cause.")
    elif (lag := values[metrics.lag.name]) > LAGGING_SECONDS:
        yield warning(
            f"its copy of the model is {lag:.0f} s behind", "Look for a starved CPU or a slow Redis."
        )
    elif app and app.is_trained and not values[metrics.trained.name]:
        yield fault(
            "it is untrained though this store is trained, so it uses another",
            f"{RESTART}. Its first log line names its store; train that one.",
        )
    if restarts := values[metrics.restarts.name]:
        yield warning(
            f"workers replaced since it started: {restarts:.0f}", f"Find `a worker ended` in {LOG}."
        )


def _metrics(http: Endpoint) -> dict[str, float]:
    try:
        families = text_string_to_metric_families(reach.request(http, "/metrics")[1])
        return {sample.name: sample.value for family in families for sample in family.samples}
    except ValueError:
        return {}
