import asyncio
import os
from contextlib import ExitStack

import pytest

from filterd.app import ADMINISTRATOR, Actor, App, HeldQuery, paging
from filterd.app.async_app import AsyncApp
from filterd.config import load
from filterd.mail.envelope import Envelope


class Holder:
    """The application with no daemon around it. It takes all mail from spam.example for spam."""

    as_user = staticmethod(Actor.user)

    def __init__(self, app):
        self.app, self.db = app, app._parts.db

    def offer(self, raw, to="ann@example.org", sender="x@spam.example"):
        """The copies that were held, and those that a listener would deliver."""

        async def offer():
            front = AsyncApp(self.app)
            envelope = Envelope(sender, [to] if isinstance(to, str) else to, "192.0.2.7", "mx.spam.example")
            return await front.hold(await front.filter(raw, envelope), "smtp")

        return asyncio.run(offer())

    def hold(self, raw, to="ann@example.org", **more):
        """The newest entry."""
        held, delivered = self.offer(raw, to, **more)
        assert held and not delivered
        return next(one for one in self.listed() if one.record_id == held[0].id)

    def listed(self, actor=ADMINISTRATOR, **query):
        return [*paging.every(lambda cursor: self.app.held.search(actor, HeldQuery(**query), cursor, 3))]


@pytest.fixture
def plain_redis(start_redis):
    return start_redis()


@pytest.fixture
def open_holder(plain_redis, sink):
    usual = {
        "redis": plain_redis.url,
        "relay": sink.address,
        "hold_at": 5,
        "rules": [{"name": "spammer", "sender": ["spam.example"], "action": "deny"}],
    }
    with ExitStack() as stack:
        yield lambda **more: Holder(stack.enter_context(App.open(load(os.devnull, {}, **usual | more))))


@pytest.fixture
def holder(open_holder):
    return open_holder()
