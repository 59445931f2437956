"""The console in the test's own process, with a visitor who fills in its forms."""

import re
from html import unescape

from starlette.testclient import TestClient

from filterd.app import ADMINISTRATOR, Action, Fate, HeldQuery
from filterd.app.access.sessions import Kind
from filterd.console.checkup import Checkup
from filterd.console.site import Site
from filterd.console.visit import SESSION
from filterd.mail.envelope import Envelope

STAFF_PASSWORD = "correct horse"


def receive(app, raw, *to, sender="someone@example.net"):
    """Do with a message what a listener does, short of relaying it. Returns the first copy."""
    [copies] = app.filtering.copies([app.filtering.mail(raw, Envelope(sender, to, "192.0.2.5"))])
    if held := [copy for copy in copies if copy.action is Action.HOLD]:
        app.holding.keep(app.holding.entries(held, "smtp"), raw)
    for copy in copies:
        app.outcomes.record(copy, Fate("smtp"))
    app._parts.recorder.flush()
    return copies[0]


def held_for(app, user):
    return app.held.search(ADMINISTRATOR, HeldQuery(user)).items


def words(response):
    """What a reader sees of a page."""
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


class Console:
    def __init__(self, app, findings=()):
        self.app, self.site = app, Site(app, Checkup(lambda: findings))

    def stranger(self, address="127.0.0.1", **headers):
        return Visitor(self.site, client=(address, 1024), follow_redirects=False, headers=headers)

    def user(self, name):
        return self._with_session(Kind.USER, name)

    def staff(self, login, *domains):
        if login not in self.app.logins.staff(ADMINISTRATOR):
            self.app.logins.set_staff(ADMINISTRATOR, login, STAFF_PASSWORD, domains)
        return self._with_session(Kind.STAFF, login)

    def _with_session(self, kind, name):
        visitor = self.stranger()
        visitor.cookies.set(SESSION, self.app.sessions.begin(kind, name), domain="testserver.local")
        return visitor


class Visitor(TestClient):
    def form_token(self):
        return re.search(r'name="token" value="(\w+)"', self.get("/login").text)[1]

    def submit(self, path, **fields):
        return self.post(path, data={"token": self.form_token()} | fields)

    def log_in(self, login, password=STAFF_PASSWORD):
        return self.submit("/login", login=login, password=password)

    def read(self, path, **query):
        response = self.get(path, params=query or None)
        assert response.status_code == 200, words(response)
        return words(response)

    @property
    def is_in(self):
        return self.get("/mail").status_code == 200
