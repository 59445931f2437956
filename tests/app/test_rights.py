"""Nobody sees or changes what is not theirs, whichever way they reach the application."""

import io

import pytest

from filterd.app import ADMINISTRATOR, Actor, HistoryQuery, LessonQuery, paging
from filterd.app.access.actors import NotAllowed, Role
from filterd.mail.envelope import Envelope
from filterd.store import history
from tests.support import mail

USERS = ANN, BOB, CAT = "ann@one.example", "bob@one.example", "cat@two.example"
DESK = Actor(Role.HELP_DESK, ("@one.example",))


@pytest.fixture
def engine(open_engine):
    """Each user has taught one lesson, and all got one message."""
    engine = open_engine()
    for user in USERS:
        engine.learn(mail.spam(1), "spam", user)
    filtering = engine.app.filtering
    [[checked]] = filtering.copies([filtering.mail(mail.ham(1), Envelope("", USERS))])
    history.add(engine.db, [engine.record(checked)], 1 << 20)
    return engine


@pytest.mark.parametrize(
    ("actor", "theirs"),
    [(ADMINISTRATOR, USERS), (DESK, (ANN, BOB)), (Actor.user("Ann+x@one.example"), (ANN,))],
)
def test_each_sees_and_undoes_only_their_own(engine, actor, theirs):
    app = engine.app
    [record] = app.history.search(actor, HistoryQuery()).items
    assert tuple(record.users) == theirs and app.history.get(actor, record.id) == record
    assert tuple(lesson.reporter for lesson in app.lessons.search(actor, LessonQuery()).items) == theirs
    everyones = app.lessons.plan_undo(ADMINISTRATOR, LessonQuery(label="spam"))
    assert app.lessons.undo(actor, everyones) == len(theirs)


@pytest.mark.parametrize("actor", [DESK, Actor.user(ANN), Actor.trap(ANN)])
def test_the_rest_is_refused(engine, actor):
    app = engine.app
    for call in (
        lambda: app.history.search(actor, HistoryQuery(recipient=CAT)),
        lambda: app.history.search(actor, HistoryQuery(recipient="@two.example")),
        lambda: app.lessons.search(actor, LessonQuery(reporter=CAT)),
        lambda: app.filtering.check(actor, mail.ham(1), CAT),
        lambda: app.teaching.learn(actor, mail.ham(1), "ham", CAT),
        lambda: app.teaching.forget(actor, [mail.spam(1)], CAT),
        lambda: app.imports.start(actor, CAT),
        lambda: app.erasure.erase(actor, ANN),
        lambda: app.maintenance.set_paused(actor, True),
        lambda: app.maintenance.backup(actor, io.BytesIO()),
        lambda: app.maintenance.reset(actor),
        lambda: app.overview.status(actor),
    ):
        with pytest.raises(NotAllowed):
            call()


@pytest.mark.parametrize(
    "actor",
    [DESK, Actor.user("@one.example"), Actor.user(""), Actor.user("SRS0=a=b=one.example=ann@two.example")],
)
def test_nothing_falls_back_to_the_administrator(engine, actor):
    with pytest.raises(NotAllowed):
        engine.app.teaching.learn(actor, mail.ham(2), "ham")


def test_pages_join_up(engine):
    app = engine.app
    history.add(engine.db, [engine.record(engine.check(mail.ham(n), ANN)) for n in range(5)], 1 << 20)
    records = paging.every(lambda cursor: app.history.search(DESK, HistoryQuery(recipient=ANN), cursor, 2))
    assert list(records) == app.history.search(DESK, HistoryQuery()).items
    lessons = paging.every(lambda cursor: app.lessons.search(ADMINISTRATOR, LessonQuery(), cursor, 2))
    assert tuple(lesson.reporter for lesson in lessons) == USERS
