"""One worker process: the application, and the listeners in front of it."""

import asyncio
import gc
import os
import pickle
import signal
import socket
import ssl
import sys
import time
from dataclasses import dataclass

from filterd.app import App
from filterd.app.async_app import AsyncApp
from filterd.app.parts import Parts
from filterd.config import Config
from filterd.daemon import heap
from filterd.delivery.destination import Destination
from filterd.learning.store_opening import connect
from filterd.listeners.dealer import Dealer
from filterd.listeners.http import HttpListener
from filterd.listeners.intake import Intake
from filterd.listeners.listener import Listener
from filterd.listeners.milter import MilterListener
from filterd.listeners.smtp.feedback import FeedbackListener
from filterd.listeners.smtp.proxy import ProxyListener
from filterd.listeners.spamd import SpamdListener
from filterd.policy.decision import Policy
from filterd.store.embedded.server import Embedded
from filterd.telemetry import metrics
from filterd.tokens import Tokenizer

DRAIN_SECONDS = 60
BEAT_SECONDS = 0.25
TRIM_SECONDS = 5
# Mail waits while the collector runs. So it looks at few objects at a time, and seldom at the full caches.
GC_THRESHOLDS = 5000, 0, 200


@dataclass
class Kit:
    """Made once by the supervisor, so that mistakes show before any worker starts and memory is shared."""

    config: Config
    policy: Policy
    tokenizer: Tokenizer
    tls: ssl.SSLContext | None
    destination: Destination | None
    embedded: Embedded | None = None
    dealer: Dealer | None = None


async def work(kit: Kit, number: int, sockets: dict[str, socket.socket], supervisor: socket.socket) -> None:
    """Serve until the supervisor closes its end, or dies. What it sends meanwhile is a new policy."""
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stopping.set)
    app = new_app(kit)
    app.start_upkeep()

    front = AsyncApp(app)
    listeners = [_listener(name, front, kit) for name in sockets]
    by_name = dict(zip(sockets, listeners, strict=True))
    assert kit.dealer
    kit.dealer.join(number, lambda name, connection: by_name[name].adopt(connection))
    for listener in listeners:
        await listener.open(sockets[listener.name], kit.dealer)
    gc.freeze()
    gc.set_threshold(*GC_THRESHOLDS)
    heap.keep(kit.config.max_in_flight)
    # When a thread of ours wakes to follow the store, it should not wait long, and neither should mail.
    sys.setswitchinterval(0.001)
    tasks = [loop.create_task(_beat(listeners)), loop.create_task(obey(supervisor, app, stopping))]
    tasks.append(loop.create_task(_trim()))

    await stopping.wait()
    for listener in listeners:
        listener.close()
    if busy := {task for listener in listeners for task in listener.tasks}:
        await asyncio.wait(busy, timeout=DRAIN_SECONDS)
    for task in tasks:
        task.cancel()
    if kit.destination:
        kit.destination.close()
    await asyncio.sleep(0.02)  # The last replies leave.
    front.settle()
    app.stop_upkeep()
    os._exit(0)  # Threads that wait on a hung Redis must not keep the process.


def new_app(kit: Kit) -> App:
    app = App(Parts(kit.config, connect(kit.config, kit.embedded), kit.tokenizer))
    app.apply(kit.policy)
    app.rely_on_publisher()
    return app


def all_are_ready() -> bool:
    return all(metrics.workers.by_worker())


def _listener(name: str, app: AsyncApp, kit: Kit) -> Listener:
    if name == "smtp":
        assert kit.destination
        return ProxyListener(app, kit.tls, kit.destination)
    if name == "feedback":
        return FeedbackListener(app, kit.tls)
    if name == "http":
        return HttpListener(app, all_are_ready)
    return MilterListener(app) if name == "milter" else SpamdListener(app)


async def _beat(listeners: list[Listener]) -> None:
    while True:
        metrics.workers.set(time.monotonic())
        metrics.connections.set(sum(len(listener.tasks) for listener in listeners))
        metrics.in_flight.set(Intake.held)
        await asyncio.sleep(BEAT_SECONDS)


async def _trim() -> None:
    while True:
        heap.give_back()
        await asyncio.sleep(TRIM_SECONDS)


async def obey(supervisor: socket.socket, app: App, stopping: asyncio.Event) -> None:
    reader, writer = await asyncio.open_connection(sock=supervisor)
    try:
        while True:
            size = int.from_bytes(await reader.readexactly(4))
            app.apply(pickle.loads(await reader.readexactly(size)))
    except (asyncio.IncompleteReadError, OSError):
        writer.close()
        stopping.set()
