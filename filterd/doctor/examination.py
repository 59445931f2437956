"""Every check, in order. One that fails does not stop the rest."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from filterd.app import ADMINISTRATOR, App
from filterd.app.parts import Parts
from filterd.config import Config
from filterd.doctor import daemon, gtube, held, model, next_hop, senders, settings, store
from filterd.doctor.finding import Finding, fault
from filterd.errors import FilterdError
from filterd.learning.store_opening import open_store


def examine(config: Config, send_to: str | None) -> Iterator[tuple[str, Finding]]:
    yield from _about("config", settings.check(config))
    app = None
    with ExitStack() as stack:
        try:
            db = stack.enter_context(open_store(config))
            yield from _about("store", store.check(db, config))
            loading = App(Parts(config, db))
            status = loading.overview.status(ADMINISTRATOR)
            app = loading
            yield from _about("model", model.check(status, config))
            yield from _about("held", held.check(status, config))
        except FilterdError as error:
            yield "store", fault(error, store.remedy(config))
        yield from _about("next hop", next_hop.check(config))
        yield from _about("senders", senders.check(config, app))
        running = list(daemon.check(config, app))
        yield from _about("daemon", running)
        is_well = all(finding.level != "FAULT" for finding in running)
        yield from _about("GTUBE", gtube.check(config, app, ask_daemon=is_well))
        if send_to:
            yield "GTUBE", gtube.send(config, send_to)


def _about(topic: str, findings: Iterable[Finding]) -> Iterator[tuple[str, Finding]]:
    return ((topic, finding) for finding in findings)
