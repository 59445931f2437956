"""The application as the listeners see it: it never blocks the event loop, and logs and counts every outcome."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from time import perf_counter, time
from typing import Any, NamedTuple, TypeVar

from filterd.app.access.actors import Actor, Role
from filterd.app.application import App
from filterd.app.checked import Checked
from filterd.app.correspondence import Sent
from filterd.app.held import passes
from filterd.app.held.holding import FULL
from filterd.app.moves import Move
from filterd.app.outcomes import Fate
from filterd.checks.check import Mail
from filterd.errors import FilterdError, InputError, TemporaryError
from filterd.learning.teaching_rules import Result
from filterd.mail.envelope import Envelope
from filterd.policy.decision import Action
from filterd.store.held import Held
from filterd.store.lesson import Source
from filterd.store.lessons import TooManyReports
from filterd.telemetry import log, metrics

T = TypeVar("T")

# Past either of these, a message is checked on a thread, so that the others go on.
LARGE = 128 * 1024
MANY_RECIPIENTS = 50
TOGETHER = 16
QUIET_TURNS = 5  # From accepting a connection to having its message takes the loop that many.
# Finished messages are logged, counted and recorded together, which costs less than one by one.
MOST_FINISHED = 32
FINISHED_SECONDS = 0.02
PERSONAL_SECONDS = 2.0
MOST_WAITING_REPORTS = 200
MOST_WAITING_SENT = 20
MOST_NOTING_BYTES = 64 << 20


class Caller(NamedTuple):
    """Who teaches, and through which listener."""

    listener: str
    actor: Actor
    for_user: str | None = None


class AsyncApp:
    def __init__(self, app: App) -> None:
        self._app, self.config = app, app.config
        self._loop = asyncio.get_running_loop()
        # Apart, so that a Redis that hangs holds up only what needs it.
        self._reading = ThreadPoolExecutor(2, "read")
        self._fetching = ThreadPoolExecutor(1, "personal")
        self._learning = ThreadPoolExecutor(4, "learn")
        self._holding = ThreadPoolExecutor(4, "hold")
        self._noting = ThreadPoolExecutor(1, "correspondents")
        self._noting_bytes = 0
        self._arrivals: list[tuple[Mail, asyncio.Future[list[Checked]]]] = []
        self._finished: list[tuple[Checked, Fate]] = []
        self._settling: asyncio.TimerHandle | None = None
        self._reports = 0
        self._sent: set[asyncio.Task[None]] = set()
        self._traps = {*map(self.config.aliases.user, self.config.traps)}

    @property
    def is_observing(self) -> bool:
        return self._app.is_observing

    @property
    def passes_everything(self) -> bool:
        return self._app.passes_everything

    def is_trap(self, address: str) -> bool:
        return self.config.aliases.user(address) in self._traps

    async def filter(self, raw: bytes, envelope: Envelope) -> list[Checked]:
        """A copy for each different verdict, the mildest first. Call `finish` on each once its fate is known."""
        copies = await self._copies(raw, envelope)
        if passes.is_shown(raw):
            with suppress(TimeoutError):
                if await self._ask_store(self._app.holding.has_pass, copies[0]):
                    return [replace(copies[0], decision=passes.decision(copies[0].tag_at))]
        return copies

    async def hold(self, copies: list[Checked], listener: str) -> tuple[list[Checked], list[Checked]]:
        """Returns the copies that are now durably held, and those to deliver, the mildest first."""
        if copies[-1].action is not Action.HOLD:
            return [], copies
        wanted = [copy for copy in copies if copy.action is Action.HOLD]
        rest = [copy for copy in copies if copy.action is not Action.HOLD]
        holding, raw, entries = self._app.holding, copies[0].raw, list[Held]()
        try:
            entries = await self.on(raw, holding.entries, wanted, listener)
            await self._ask_store(holding.keep, entries, raw)
        except Exception as error:  # Whatever went wrong, the mail goes on.
            holding.count_failure(error, wanted[0].id)
            doubtful = [] if isinstance(error, FULL) else entries
            rest += [copy.not_held([e for e in doubtful if e.record_id == copy.id]) for copy in wanted]
            return [], sorted(rest, key=lambda copy: copy.decision.hardness)
        return wanted, rest

    async def _ask_store(self, work: Callable[..., T], *args: Any) -> T:
        """The time limit includes the wait for a thread, since a Redis that hangs has them all."""
        async with asyncio.timeout(2 * self.config.redis_timeout):
            return await self._loop.run_in_executor(self._holding, work, *args)

    async def _copies(self, raw: bytes, envelope: Envelope) -> list[Checked]:
        filtering = self._app.filtering
        if not self._app.has_model and self.config.without_model == "defer":
            log.warning("deferring mail until the model can be read")
            raise TemporaryError("the filter has no model yet; try again later")
        mail = filtering.mail(raw, envelope)
        if lacking := filtering.lacking_personal(mail):
            with suppress(TimeoutError):
                async with asyncio.timeout(PERSONAL_SECONDS):
                    await self._loop.run_in_executor(self._fetching, filtering.load_personal, lacking)
        if _is_heavy(mail):
            return (await self._loop.run_in_executor(self._reading, filtering.copies, [mail]))[0]
        if not self._arrivals:
            self._loop.call_soon(self._check_arrivals)
        self._arrivals.append((mail, future := self._loop.create_future()))
        return await future  # type: ignore[no-any-return]

    async def filter_delivered(self, raw: bytes, envelope: Envelope) -> list[Checked]:
        """The same for what may be a delivered copy, with our stamp on it."""
        return await self.filter(await self.on(raw, self._app.filtering.as_received, raw), envelope)

    def _check_arrivals(self, seen: int = 0, quiet_turns: int = 0) -> None:
        """Score together what has already arrived. A turn of the loop takes microseconds."""
        waiting = len(self._arrivals)
        quiet_turns = quiet_turns + 1 if waiting == seen else 0
        if waiting < TOGETHER and quiet_turns < QUIET_TURNS:
            self._loop.call_soon(self._check_arrivals, waiting, quiet_turns)
            return
        mails, futures = zip(*self._arrivals[:TOGETHER], strict=True)
        del self._arrivals[:TOGETHER]
        if self._arrivals:
            self._loop.call_soon(self._check_arrivals)
        for future, copies in zip(futures, self._app.filtering.copies(mails), strict=True):
            if not future.done():
                future.set_result(copies)

    async def on(self, raw: bytes, work: Callable[..., T], *args: Any) -> T:
        """Do work whose cost grows with this message."""
        return (
            work(*args) if len(raw) < LARGE else await self._loop.run_in_executor(self._reading, work, *args)
        )

    async def finish(self, checked: Checked, fate: Fate) -> None:
        if checked.doubtful and not fate.failure:
            self._app.held_upkeep.withdraw_later(checked.doubtful)
        if _is_heavy(checked.mail):
            self.settle()
            self._app.outcomes.announce([(checked, fate)])
            await self._loop.run_in_executor(self._reading, self._app.outcomes.record, checked, fate)
            return
        self._finished.append((checked, fate))
        if len(self._finished) >= MOST_FINISHED:
            self.settle()
        elif not self._settling:
            self._settling = self._loop.call_later(FINISHED_SECONDS, self.settle)

    def settle(self) -> None:
        """Log, count and record the finished messages now."""
        if self._settling:
            self._settling.cancel()
        finished, self._finished, self._settling = self._finished, [], None
        self._app.outcomes.announce(finished)
        for checked, fate in finished:
            self._app.outcomes.record(checked, fate)

    async def learn(self, caller: Caller, raw: bytes, label: str) -> Result:
        """Teach the message itself."""
        teaching = self._app.teaching
        results = await self._teach(
            caller, label, lambda: [teaching.learn(caller.actor, raw, label, caller.for_user)]
        )
        return results[0]

    async def report(self, caller: Caller, raw: bytes, label: str) -> list[Result]:
        """Teach what a feedback message is about."""
        return await self._teach(caller, label, lambda: self._app.teaching.report(caller.actor, raw, label))

    async def move(self, caller: Caller, raw: bytes, move: Move) -> Result | None:
        """Teach what a move between folders says of the message, if it says anything."""
        if not move.label:
            return None
        teaching = self._app.teaching
        results = await self._teach(
            caller, move.label, lambda: teaching.move(caller.actor, raw, move, caller.for_user)
        )
        return results[0] if results else None

    def learn_sent(self, caller: Caller, raw: bytes) -> None:
        """Learn outgoing mail as ham if there is time. The sender does not wait for it."""

        async def learn() -> None:
            with suppress(FilterdError):
                await self._teach(
                    caller, "ham", lambda: self._app.teaching.sent(caller.actor, raw), Source.OUTGOING
                )

        if len(self._sent) < MOST_WAITING_SENT:
            self._sent.add(task := self._loop.create_task(learn()))
            task.add_done_callback(self._sent.discard)

    def note_sent(self, user: str, raw: bytes, recipients: list[str]) -> None:
        """Remember to whom the user wrote. The sender does not wait for it, and `sync` finds what is missed."""

        def note() -> None:
            try:
                self._app.correspondence.note(Actor.user(user), user, [Sent(raw, recipients, time())])
            except FilterdError as error:
                log.warning("cannot remember correspondents", cause=error)

        if self.config.correspondents and self._noting_bytes < MOST_NOTING_BYTES:
            self._noting_bytes += (cost := len(raw) + LARGE)
            future = self._loop.run_in_executor(self._noting, note)
            future.add_done_callback(lambda _: self._noted(cost))

    def _noted(self, cost: int) -> None:
        self._noting_bytes -= cost

    async def _teach(
        self, caller: Caller, label: str, work: Callable[[], list[Result]], source: Source | None = None
    ) -> list[Result]:
        self.settle()  # The report may be about one of them.
        started = perf_counter()
        name = next(iter(caller.actor.names), None) if caller.for_user is None else caller.for_user
        usual = Source.TRAP if caller.actor.role is Role.TRAP else Source.USER
        fields = {
            "door": caller.listener,
            "label": label,
            "source": source or (Source.ADMINISTRATOR if name is None else usual),
            "reporter": name and self.config.aliases.user(name),
        }
        self._reports += 1
        try:
            if self._reports > MOST_WAITING_REPORTS:
                raise TemporaryError("too many reports are waiting; try again later")
            results = await self._loop.run_in_executor(self._learning, work)
        except FilterdError as error:
            result = "refused" if isinstance(error, InputError) else "deferred"
            metrics.feedback.inc(result)
            log.event("feedback", result=result, **fields, cause=error)
            if isinstance(error, TooManyReports):
                metrics.refusals.inc("rate")
            elif not isinstance(error, InputError):
                # The cause may name our own hosts, and the reply may reach a user.
                raise TemporaryError("the report cannot be stored now; try again later") from None
            raise
        finally:
            self._reports -= 1
        if not results:
            return results
        metrics.durations.observe(took := perf_counter() - started, "learn")
        for outcome, count in Counter(results).items():
            metrics.feedback.inc(outcome, by=count)
        log.event("feedback", result=",".join(results), **fields, learn_ms=f"{took * 1000:.2f}")
        return results


def _is_heavy(mail: Mail) -> bool:
    return len(mail.raw) >= LARGE or len(mail.recipients) > MANY_RECIPIENTS
