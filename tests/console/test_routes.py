"""Every route in the table, as each role and as nobody."""

import re
import time
from types import SimpleNamespace

import pytest

from filterd.app import ADMINISTRATOR, Actor
from filterd.app.access.actors import Role
from filterd.console.routes import ANYONE, ROUTES
from tests.support import mail
from tests.support.console import held_for, receive, words

ANN, BOB, CAT = "ann@one.example", "bob@one.example", "cat@two.example"
# Said here again, so that a slip in the table is not taken for the truth.
OPEN = {"/static/{name}", "/login", "/enter/{token}", "/language", "/link/{token}"}
FOR_ADMINISTRATORS = {"/lessons", "/overview", "/pause", "/resume", "/doctor", "/explain", "/log"}
ROLES = {
    "nobody": lambda console: console.stranger(),
    "ann": lambda console: console.user(ANN),
    "her neighbour": lambda console: console.user(BOB),
    "her help desk": lambda console: console.staff("desk1", "one.example"),
    "another help desk": lambda console: console.staff("desk2", "two.example"),
    "administrator": lambda console: console.staff("boss"),
}
MAY_ACT_FOR_ANN = {"ann", "her help desk", "administrator"}


def stored(app):
    """All that Redis holds."""
    with app._parts.db.client() as client:
        readers = {b"hash": client.hgetall, b"zset": lambda key: client.zrange(key, 0, -1, withscores=True)}
        return {key: readers.get(client.type(key), client.dump)(key) for key in client.scan_iter(count=1000)}


def belongings(app, number):
    """Ann gets one of everything, and each has "private" in it."""
    wanted, unwanted = (
        re.sub(rb"Subject: .*", b"Subject: private matter\r", make(number)) + b"private body\r\n"
        for make in (mail.ham, mail.spam)
    )
    record = receive(app, wanted, ANN, sender="private@example.net")
    receive(app, unwanted, ANN, sender="private@example.net")
    app.lists.add(ADMINISTRATOR, "block", "private@example.com", ANN)
    app.teaching.learn(Actor.user(ANN), wanted, "ham")
    return SimpleNamespace(record=record.id, held=held_for(app, ANN)[0].id)


def attempt(visitor, route, hers, **changes):
    """Ask for Ann's things in every way that a route could take, but with no token of hers."""
    path = route.path.format(
        id=hers.held if route.path.startswith("/held") else hers.record, token="guess", name="console.css"
    )
    fields = {"user": ANN, "id": hers.held} | changes
    if route.method == "GET":
        return visitor.get(path, params=fields)
    sender = "new@example.com" if path.endswith("add") else "private@example.com"
    usual = {"sender": sender, "kind": "allow", "label": "ham" if path == "/undo" else "spam"}
    usual |= {"shown": time.time(), "message": "" if path == "/undo" else "Subject: hi\r\n\r\nhello"}
    return visitor.submit(path, **usual | fields)


def test_the_table_says_who_may_come():
    for route in ROUTES:
        everyone = {Role.USER, Role.HELP_DESK, Role.ADMINISTRATOR}
        roles = {Role.ADMINISTRATOR} if route.path in FOR_ADMINISTRATORS else everyone
        assert route.roles == (ANYONE if route.path in OPEN else roles)


@pytest.mark.parametrize("role", ROLES)
def test_nobody_sees_or_changes_what_is_not_theirs_and_no_get_changes_anything(console, role):
    app, visitor = console.app, ROLES[role](console)
    hers = belongings(app, 100)
    for number, route in enumerate(sorted(ROUTES, key=lambda route: route.path == "/logout"), 101):
        before = stored(app)
        response = attempt(visitor, route, hers)
        is_about_ann = route.path not in OPEN | FOR_ADMINISTRATORS | {"/", "/logout"}
        may_change = False
        if route.path in OPEN:
            assert response.status_code < 500 and "private" not in words(response), route
            may_change = (route.method, route.path) == ("POST", "/login")  # It counts the wrong password.
        elif role == "nobody":
            assert response.headers["location"] == "/login", route
        elif route.path in FOR_ADMINISTRATORS and role != "administrator":
            assert response.status_code == 403, route
        elif is_about_ann and role not in MAY_ACT_FOR_ANN:
            assert response.status_code in (403, 404), route
            # Nor does it help to name nobody, a whole domain, or oneself.
            for name in (
                ("", "@one.example", BOB, CAT) if route.method == "GET" or "{id}" in route.path else ()
            ):
                assert "private" not in words(attempt(visitor, route, hers, user=name)), route
        else:
            assert response.status_code in (200, 303), (route, words(response))
            assert route.method == "POST" or not is_about_ann or re.search("private|ann@", words(response))
            may_change = route.method == "POST" and route.path not in ("/doctor", "/explain")

        assert (stored(app) != before) == may_change, route
        shows_body = route.path == "/held/{id}" and role in ("ann", "administrator")
        assert ("private body" in response.text) == shows_body, route
        assert "default-src 'none'" in response.headers["content-security-policy"], route
        assert response.headers["referrer-policy"] == "no-referrer", route
        if may_change and is_about_ann:
            hers = belongings(app, number)


def test_no_post_counts_without_the_visitors_own_form(console):
    hers, visitor = belongings(console.app, 100), console.staff("boss")
    another = console.staff("boss").form_token()
    before = stored(console.app)
    for route in (route for route in ROUTES if route.method == "POST"):
        for token in "", another:
            assert "out of date" in words(attempt(visitor, route, hers, token=token)), route
        visitor.headers["Sec-Fetch-Site"] = "same-site"
        assert "out of date" in words(attempt(visitor, route, hers)), route
        del visitor.headers["Sec-Fetch-Site"]
    assert stored(console.app) == before


@pytest.mark.parametrize("role", ["her neighbour", "another help desk"])
def test_undo_by_source_or_import_reaches_no_further(console, role):
    belongings(app := console.app, 100)
    run = app.imports.start(ADMINISTRATOR)
    run.learn(app.imports.read([("ham", mail.ham(200))]))
    visitor, before = ROLES[role](console), app.maintenance.count_lessons(ADMINISTRATOR)
    for chosen in {"source": "user"}, {"source": "administrator"}, {"import": run.id}:
        assert "nothing to take back" in visitor.read("/undo", **chosen)
        visitor.submit("/undo", shown=time.time(), **chosen)
    assert app.maintenance.count_lessons(ADMINISTRATOR) == before


def test_a_link_asks_first_and_reaches_only_what_it_names(console, tmp_path):
    app, visitor = console.app, console.stranger()
    first, second = belongings(app, 100), belongings(app, 101)
    receive(app, mail.spam(102), BOB)
    [bobs] = held_for(app, BOB)
    one, every = (f"/link/{app.links.sign(ADMINISTRATOR, ANN, held)}" for held in (first.held, None))
    entry = f"/enter/{app.sessions.new_link(ADMINISTRATOR)}"

    before = stored(app)
    assert visitor.read(one).count("private matter") == 1 and visitor.read(every).count("private matter") == 2
    assert "works only once" in visitor.read(entry)
    assert "private body" not in visitor.read(one) + visitor.read(every) and bobs.subject not in visitor.read(
        every
    )
    assert visitor.submit(one, id=second.held).status_code == 403
    assert visitor.submit(every, id=bobs.id).status_code == visitor.submit(every).status_code == 404
    assert visitor.get(one[:-2]).status_code == 410
    assert stored(app) == before and not visitor.is_in

    assert "on its way" in visitor.read(visitor.submit(one).headers["location"])
    assert visitor.submit(one).status_code == 404 and "no longer held" in visitor.read(one)
    assert "now allowed" in visitor.read(
        visitor.submit(every, id=second.held, allow="yes").headers["location"]
    )
    assert len(list(tmp_path.glob("Maildir/new/*"))) == 2 and not visitor.is_in
    assert "allow" in {entry.kind for entry in app.lists.search(ADMINISTRATOR, ANN).items}


def test_bad_fields_get_a_clear_answer_on_every_route(console):
    hers, visitor = belongings(console.app, 100), console.staff("boss")
    fields = {
        "/mail": ("user", "sender", "subject", "verdict", "since", "until", "before"),
        "/held": ("user", "sender", "subject", "until", "before"),
        "/undo": ("user", "label", "since", "shown"),
        "/explain": ("user", "sender", "client"),
        "/senders/add": ("user", "sender", "kind"),
    } | dict.fromkeys(("/log", "/lessons", "/reports", "/senders"), ("user", "before"))
    for route in (route for route in ROUTES if route.path in fields):
        for name in fields[route.path]:
            for value in "\0\t\n\"'<@", "0001-01-01", "9" * 32:
                assert attempt(visitor, route, hers, **{name: value}).status_code < 500, (route, name, value)
    assert "1,000 characters" in words(visitor.get("/mail", params={"subject": "x" * 1001}))
    assert visitor.submit("/senders/add", sender="x" * 100_000).status_code == 413
