"""The engine as the doors see it: never blocking the event loop, and with every outcome logged and counted."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import perf_counter
from typing import Any, TypeVar

from filterd.app import moves
from filterd.app.checker import Arrival, Checked
from filterd.app.engine import Engine
from filterd.errors import FilterdError, InputError, TemporaryError
from filterd.learning.teacher import Reporter, Result
from filterd.policy import marking
from filterd.policy.decision import Verdict
from filterd.policy.rules import Envelope
from filterd.store.lessons import TooManyReports
from filterd.telemetry import log, metrics
from filterd.telemetry.log import quoted

T = TypeVar("T")

LARGE = 128 * 1024  # Larger messages are read on a thread, so that the others go on.
TOGETHER = 16
QUIET_TURNS = 2  # The loop accepts one connection a turn, and reads from it in the next.
PERSONAL_SECONDS = 2.0
MOST_WAITING_REPORTS = 200
MOST_WAITING_SENT = 20


class Service:
    def __init__(self, engine: Engine) -> None:
        self.engine, self.config = engine, engine.config
        self._loop = asyncio.get_running_loop()
        # Apart, so that a Redis that hangs holds up only what needs it.
        self._reading = ThreadPoolExecutor(2, "read")
        self._fetching = ThreadPoolExecutor(1, "personal")
        self._learning = ThreadPoolExecutor(4, "learn")
        self._arrivals: list[tuple[Arrival, asyncio.Future[Checked]]] = []
        self._reports = 0
        self._sent: set[asyncio.Task[None]] = set()

    async def check(self, raw: bytes, envelope: Envelope) -> Checked:
        engine = self.engine
        if not engine.local.loaded and self.config.without_model == "defer":
            log.warning("deferring mail until the model can be read")
            raise TemporaryError("the filter has no model yet; try again later")
        users = engine.checker.users(envelope)
        if engine.lacks_personal(users):
            with suppress(TimeoutError):
                async with asyncio.timeout(PERSONAL_SECONDS):
                    await self._loop.run_in_executor(self._fetching, engine.load_personal, users[0])
        arrival = Arrival(raw, envelope, users)
        if len(raw) >= LARGE:
            return (await self.on(raw, engine.checker.check, [arrival]))[0]
        if not self._arrivals:
            self._loop.call_soon(self._check_arrivals)
        self._arrivals.append((arrival, future := self._loop.create_future()))
        return await future  # type: ignore[no-any-return]

    def _check_arrivals(self, seen: int = 0, quiet_turns: int = 0) -> None:
        """Score together what is already at the door. A turn of the loop takes microseconds."""
        waiting = len(self._arrivals)
        quiet_turns = quiet_turns + 1 if waiting == seen else 0
        if waiting < TOGETHER and quiet_turns < QUIET_TURNS:
            self._loop.call_soon(self._check_arrivals, waiting, quiet_turns)
            return
        arrivals, futures = zip(*self._arrivals[:TOGETHER], strict=True)
        del self._arrivals[:TOGETHER]
        if self._arrivals:
            self._loop.call_soon(self._check_arrivals)
        for future, checked in zip(futures, self.engine.checker.check(arrivals), strict=True):
            if not future.done():
                future.set_result(checked)

    async def on(self, raw: bytes, work: Callable[..., T], *args: Any) -> T:
        """Do work whose cost grows with this message."""
        return (
            work(*args) if len(raw) < LARGE else await self._loop.run_in_executor(self._reading, work, *args)
        )

    async def finish(
        self, checked: Checked, door: str, failure: str = "", relay_seconds: float = 0, reply: object = None
    ) -> None:
        """Call once the message's fate is known. `failure` is `defer` or `refused` if it did not get through."""
        verdict, action, score, _, rules = checked.decision
        metrics.messages.inc(door, verdict, failure or action)
        metrics.durations.observe(checked.tokenize_seconds, "tokenize")
        metrics.durations.observe(checked.score_seconds, "score")
        if verdict is not Verdict.UNSCORED:
            metrics.scores.observe(score)
        sender, recipients, client, _, queue_id = checked.envelope
        line = (
            f"message id={checked.id} door={door} verdict={verdict} score={score:.2f} action={failure or action}"
            f" from={quoted(sender)} to={quoted(','.join(recipients))} client={quoted(client)}"
            f" size={len(checked.raw)} tokenize_ms={checked.tokenize_seconds * 1000:.2f}"
            f" score_ms={checked.score_seconds * 1000:.2f}"
        )
        if relay_seconds:
            metrics.durations.observe(relay_seconds, "relay")
            line += f" relay_ms={relay_seconds * 1000:.2f} reply={quoted(reply)}"
        if queue_id:
            line += f" queue_id={quoted(queue_id)}"
        if rules:
            line += f" rules={','.join(rules)}"
        if checked.policy.observe and verdict is not Verdict.UNSCORED and not failure:
            other = marking.other_verdict(checked.raw)
            metrics.comparisons.inc("spam" if verdict is Verdict.SPAM else "ham", other)
            line += f" other={other}"
        log.line(line)
        if self.config.history and not failure and checked.reading:
            try:
                record = await self.on(checked.raw, self.engine.checker.record, checked)
                self.engine.recorder.add(record, checked.reading.features)
            except Exception as error:
                metrics.errors.inc("history")
                log.bug("history", error)

    async def learn(self, raw: bytes, label: str, reporter: Reporter, door: str) -> Result:
        """Teach the message itself."""
        engine = self.engine
        results = await self._teach(
            lambda: engine.teach([engine.sample(raw)], label, reporter), label, reporter, door
        )
        return results[0]

    async def move(self, raw: bytes, move: moves.Move, reporter: Reporter, door: str) -> Result | None:
        """Teach what a move between folders says of the message, if it says anything."""
        engine, label = self.engine, move.label
        if not label:
            return None

        def work() -> list[Result]:
            sample = moves.moved(engine.db, raw, reporter.name, move, engine.sample)
            return engine.teach([sample], label, reporter) if sample else []

        return next(iter(await self._teach(work, label, reporter, door)), None)

    def learn_sent(self, raw: bytes, reporter: Reporter) -> None:
        """Learn outgoing mail as ham if there is time. The sender does not wait for it."""

        async def learn() -> None:
            with suppress(FilterdError):
                sample = await self.on(raw, self.engine.sample, raw)
                # A stolen login sends spam too, and without a model there is no telling.
                if self.engine.looks_like_ham(sample):
                    await self._teach(
                        lambda: self.engine.teach([sample], "ham", reporter), "ham", reporter, "milter"
                    )

        if len(self._sent) < MOST_WAITING_SENT:
            self._sent.add(task := self._loop.create_task(learn()))
            task.add_done_callback(self._sent.discard)

    async def report(self, raw: bytes, label: str, reporter: Reporter) -> list[Result]:
        """Teach what a feedback message is about."""
        return await self._teach(lambda: self.engine.report(raw, label, reporter), label, reporter, "smtp")

    async def _teach(
        self, work: Callable[[], list[Result]], label: str, reporter: Reporter, door: str
    ) -> list[Result]:
        started = perf_counter()
        fields = {"door": door, "label": label, "source": reporter.source, "reporter": reporter.name or None}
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
