"""The console's process. It shares no thread, lock or connection with the workers, so mail never waits for it."""

import asyncio
import logging
import os
import socket
import sys
import threading
import time
from contextlib import suppress

import uvicorn

from filterd.app import ADMINISTRATOR, App
from filterd.app.access.sessions import link_to
from filterd.console.checkup import Checkup, Examine
from filterd.console.rendering import compile_templates
from filterd.console.site import Site
from filterd.daemon import sockets, worker
from filterd.errors import FilterdError
from filterd.telemetry import log

MOST_CONNECTIONS = 500
DRAIN_SECONDS = 10  # A release that has begun should be finished.
REFRESH_SECONDS = 5
EXPIRE_SECONDS = 3600


async def work(
    kit: worker.Kit,
    listener: socket.socket,
    supervisor: socket.socket,
    heartbeat: "memoryview[float]",
    examine: Examine,
    print_link: bool,
) -> None:
    """Serve until the supervisor closes its end, or dies."""
    app, stopping = worker.new_app(kit), asyncio.Event()
    compile_templates()
    _load_model(app)
    # uvicorn's own log would quote addresses, and some have a token in them.
    logging.getLogger("uvicorn").addHandler(logging.NullHandler())
    settings = uvicorn.Config(
        Site(app, Checkup(examine)),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        http="h11",  # It bounds the size of a request's headers.
        proxy_headers=False,
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = uvicorn.Server(settings)
    sys.setswitchinterval(0.001)  # A page should not wait long for the thread that summarizes.
    threading.Thread(target=_keep_up, args=(app,), name="refresh", daemon=True).start()
    if print_link:
        threading.Thread(target=_print_link, args=(app, listener), daemon=True).start()

    tasks = [
        asyncio.create_task(server.serve([listener])),
        asyncio.create_task(worker.obey(supervisor, app, stopping)),
    ]
    while not tasks[0].done():
        heartbeat[0] = time.monotonic()
        server.should_exit |= stopping.is_set()
        await asyncio.wait(tasks[:1], timeout=worker.BEAT_SECONDS)
    tasks[0].result()
    os._exit(0)  # Threads that wait on a hung Redis must not keep the process.


def _load_model(app: App) -> None:
    with suppress(FilterdError):  # Most pages do without it.
        app.load_model()


def _keep_up(app: App) -> None:
    """Do ahead of time what a page would otherwise wait for."""
    expired = -EXPIRE_SECONDS * 1.0
    while True:
        try:
            with suppress(FilterdError):  # The workers say what is wrong with the store.
                _load_model(app)
                while not (app.history.summarize() & app.lesson_review.summarize()):
                    time.sleep(0.005)  # Locks are not fair.
                if time.monotonic() - expired > EXPIRE_SECONDS:
                    app.sessions.expire()
                    app.audit.expire()
                    expired = time.monotonic()
        except Exception as error:
            log.bug("console", error)
        time.sleep(REFRESH_SECONDS)


def _print_link(app: App, listener: socket.socket) -> None:
    """On standard output, which is not the log."""
    try:
        link = link_to(
            app.config.console_url, sockets.endpoint_of(listener), app.sessions.new_link(ADMINISTRATOR)
        )
        print(f"\nThe console is ready. This link logs you in, once, within an hour:\n{link}\n", flush=True)
    except (FilterdError, OSError) as error:
        log.event("warning: no link to the console; run `filterd console`", cause=error)
