"""Start the daemon's processes, replace those that die or hang, reload on SIGHUP and drain on SIGTERM."""

import dataclasses
import gc
import mmap
import os
import pickle
import signal
import socket
import time
from collections.abc import Callable, Coroutine
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import uvloop

from filterd import __version__
from filterd.config import Config, alias_files
from filterd.console.checkup import Examine
from filterd.daemon import publisher, sockets, worker
from filterd.daemon.notify import notify
from filterd.delivery.choice import destination
from filterd.errors import FilterdError
from filterd.learning.store_opening import describe, embedded_store
from filterd.listeners.dealer import Dealer
from filterd.listeners.smtp import passwords
from filterd.net import tls
from filterd.telemetry import log, metrics
from filterd.telemetry.cells import Gauge, Metric, board

SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD}
HUNG_SECONDS = 60
RESTART_SECONDS = 0.5
AIDE_RESTART_SECONDS = 3  # One that keeps failing must not take a core from the mail.
RELOADED = {
    "tag_at",
    "reject_at",
    "quarantine",
    "quarantine_at",
    "hold_at",
    "subject_tag",
    "thresholds",
    "rules",
    "observe",
}

Work = Callable[[socket.socket], Coroutine[Any, Any, None]]


@dataclasses.dataclass
class Slot:
    """A process's place. Its sockets outlive it, so connections wait for its successor and are not refused."""

    listeners: dict[str, socket.socket]
    pid: int = 0
    channel: socket.socket | None = None
    started: float = 0.0


@dataclasses.dataclass
class Aide:
    """A process that handles no mail."""

    name: str
    slot: Slot
    heartbeat: "memoryview[float]" = dataclasses.field(
        default_factory=lambda: memoryview(mmap.mmap(-1, 8)).cast("d")
    )


@dataclasses.dataclass(kw_only=True)
class Console(Aide):
    examine: Examine
    print_link: bool


def serve(config: Config, reread: Callable[[], Config], examine: Examine, print_link: bool = False) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    for file in config.alias_files:
        alias_files.read(file)
    count = config.workers or len(os.sched_getaffinity(0))
    endpoints = sockets.wanted(config)
    if config.console_listen and config.console_imap and config.imap_ca:
        tls.for_client(config.imap_ca, "imap_ca")
    if config.feedback_passwords:
        passwords.read(config.feedback_passwords)
    kit = worker.Kit(
        config,
        config.policy(),
        config.tokenizer(),
        tls.for_server(config.tls_cert, config.tls_key),
        destination(config.relay, config) if config.relay else None,
    )
    sockets.allow_many_files()
    with ExitStack() as stack:
        log.event(f"filterd {__version__} starting", store=describe(config), workers=count)
        kit.embedded = stack.enter_context(embedded_store(config))
        # Blocked signals wait their turn in the loop, and cannot cut a fork in half.
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        kit.tokenizer.preload()
        console = None
        if endpoint := endpoints.pop("console", None):
            slot = Slot({"console": sockets.bind("console", endpoint, 1)[0]})
            console = Console("console", slot, examine=examine, print_link=print_link)
        bound = {name: sockets.bind(name, endpoint, count) for name, endpoint in endpoints.items()}
        board.share(count)
        kit.dealer = Dealer([*bound], count)
        slots = [Slot({name: each[number] for name, each in bound.items()}) for number in range(count)]
        supervisor = Supervisor(kit, slots, console, reread)
        stack.callback(supervisor.drain)
        supervisor.run()
    log.event("stopped")


class Supervisor:
    def __init__(
        self, kit: worker.Kit, workers: list[Slot], console: Console | None, reread: Callable[[], Config]
    ) -> None:
        self._kit, self._workers, self._console, self._reread = kit, workers, console, reread
        self._publisher = Aide("publisher", Slot({}))
        self._slots = [*workers, self._publisher.slot, *([console.slot] if console else [])]

    def run(self) -> None:
        announced, started = False, time.monotonic()
        while True:
            self._tend_aide(self._publisher, self._run_publisher)
            # Workers wait for its file, where each would otherwise read the tables for itself.
            if self._publisher.heartbeat[0] or time.monotonic() - started > AIDE_RESTART_SECONDS:
                for number, slot in enumerate(self._workers):
                    self._tend(number, slot)
            if not announced and worker.all_are_ready():
                announced = True
                bound = self._slots[0].listeners | self._slots[-1].listeners
                where = {name: sockets.endpoint_of(sock) for name, sock in bound.items()}
                log.event("ready", **where, relay=self._kit.config.relay)
                notify("READY=1")
            if announced and (console := self._console):  # Mail comes first.
                self._tend_aide(console, partial(self._run_console, console))
                console.print_link = False
            if metrics.workers.value():
                notify("WATCHDOG=1")
            self._revive_store()
            found = signal.sigtimedwait(SIGNALS, 0.25 if announced else 0.01)
            if found and found.si_signo == signal.SIGHUP:
                self._reload()
            elif found and found.si_signo != signal.SIGCHLD:
                return

    def _tend(self, number: int, slot: Slot) -> None:
        if slot.pid and (ended := os.waitpid(slot.pid, os.WNOHANG))[0]:
            log.event(
                "error: a worker ended; replacing it",
                pid=slot.pid,
                status=os.waitstatus_to_exitcode(ended[1]),
            )
            metrics.restarts.inc()
            slot.pid = 0
            for metric in Metric.all:
                if isinstance(metric, Gauge):
                    metric.clear(number)
        if slot.pid and 0 < metrics.workers.by_worker()[number] < time.monotonic() - HUNG_SECONDS:
            os.kill(slot.pid, signal.SIGKILL)
        if not slot.pid and time.monotonic() - slot.started > RESTART_SECONDS:
            self._spawn("worker", slot, number, partial(worker.work, self._kit, number, slot.listeners))

    def _tend_aide(self, aide: Aide, work: Work) -> None:
        slot = aide.slot
        if slot.pid and (ended := os.waitpid(slot.pid, os.WNOHANG))[0]:
            status = os.waitstatus_to_exitcode(ended[1])
            log.event(f"error: the {aide.name} ended; replacing it", pid=slot.pid, status=status)
            slot.pid = 0
        if slot.pid and max(aide.heartbeat[0], slot.started) < time.monotonic() - HUNG_SECONDS:
            os.kill(slot.pid, signal.SIGKILL)
        if not slot.pid and time.monotonic() - slot.started > AIDE_RESTART_SECONDS:
            # It shares our row of the metrics, in which it counts other things than we do.
            self._spawn(aide.name, slot, -1, work)

    async def _run_publisher(self, channel: socket.socket) -> None:
        await publisher.work(self._kit, channel, self._publisher.heartbeat)

    async def _run_console(self, console: Console, channel: socket.socket) -> None:
        # Only this process pays for the web framework.
        from filterd.daemon.console import work

        listener = console.slot.listeners["console"]
        await work(self._kit, listener, channel, console.heartbeat, console.examine, console.print_link)

    def _spawn(self, name: str, slot: Slot, row: int, work: Work) -> None:
        if slot.channel:
            slot.channel.close()
        slot.channel, theirs = socket.socketpair()
        slot.channel.settimeout(5)
        gc.freeze()  # The collector would otherwise write to, and so copy, every shared page.
        slot.started, slot.pid = time.monotonic(), os.fork()
        if slot.pid:
            theirs.close()
            return
        try:
            self._close_sockets(keep=slot)
            board.own = board.rows[row]
            # A terminal signals the whole group, but stopping and reloading go through the supervisor.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
            uvloop.run(work(theirs))
        except BaseException as error:
            log.bug(name, error)
        finally:
            os._exit(1)

    def _close_sockets(self, keep: Slot | None = None) -> None:
        for slot in self._slots:
            for sock in [slot.channel, *(slot.listeners.values() if slot is not keep else ())]:
                if sock:
                    sock.close()

    def _revive_store(self) -> None:
        try:
            if self._kit.embedded:
                self._kit.embedded.revive()
        except (FilterdError, OSError) as error:
            log.warning("cannot start the embedded Redis", cause=error)

    def _reload(self) -> None:
        notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        try:
            config = self._reread()
        except FilterdError as error:
            metrics.errors.inc("reload")
            log.event("error: not reloaded; the old rules and thresholds stay", cause=error)
        else:
            self._kit.policy = config.policy()
            data = pickle.dumps(self._kit.policy)
            for slot in self._slots:
                # A worker that is gone gets the new policy when it is replaced.
                with suppress(OSError):
                    if slot.channel:
                        slot.channel.sendall(len(data).to_bytes(4) + data)
            names = (field.name for field in dataclasses.fields(config) if field.name not in RELOADED)
            waiting = [name for name in names if getattr(config, name) != getattr(self._kit.config, name)]
            log.event("reloaded", rules=len(config.rules), needs_restart=",".join(waiting) or None)
        notify("READY=1")

    def drain(self) -> None:
        """Closing a worker's channel tells it to finish what is in flight."""
        notify("STOPPING=1")
        self._close_sockets()
        deadline = time.monotonic() + worker.DRAIN_SECONDS + 15
        running = {slot.pid for slot in self._slots if slot.pid}
        while running := {pid for pid in running if not os.waitpid(pid, os.WNOHANG)[0]}:
            for pid in running if time.monotonic() > deadline else ():
                os.kill(pid, signal.SIGKILL)
            notify("WATCHDOG=1")
            signal.sigtimedwait({signal.SIGCHLD}, 0.25)
