"""Every address of the console, and who may use it. Whose mail they may touch is for the application to say."""

from typing import NamedTuple

from filterd.app.access.actors import Role
from filterd.console.pages import entry, explain, held, lessons, link, log, mail, overview, senders, static
from filterd.console.visit import Handler

ANYONE = None
LOGGED_IN = frozenset({Role.USER, Role.HELP_DESK, Role.ADMINISTRATOR})
ADMINISTRATORS = frozenset({Role.ADMINISTRATOR})


class Route(NamedTuple):
    method: str
    path: str
    roles: frozenset[Role] | None
    handler: Handler
    most_bytes: int = 64 * 1024  # of its form


ROUTES = [
    Route("GET", "/static/{name}", ANYONE, static.file),
    Route("GET", "/login", ANYONE, entry.login_form),
    Route("POST", "/login", ANYONE, entry.log_in),
    Route("GET", "/enter/{token}", ANYONE, entry.ask_to_enter),
    Route("POST", "/enter/{token}", ANYONE, entry.enter),
    Route("POST", "/language", ANYONE, entry.choose_language),
    Route("GET", "/link/{token}", ANYONE, link.ask),
    Route("POST", "/link/{token}", ANYONE, link.release),
    Route("GET", "/", LOGGED_IN, entry.home),
    Route("POST", "/logout", LOGGED_IN, entry.log_out),
    Route("GET", "/mail", LOGGED_IN, mail.search),
    Route("GET", "/mail/{id}", LOGGED_IN, mail.show),
    Route("POST", "/mail/{id}/report", LOGGED_IN, mail.report),
    Route("GET", "/held", LOGGED_IN, held.search),
    Route("GET", "/held/{id}", LOGGED_IN, held.show),
    Route("POST", "/held/{id}/release", LOGGED_IN, held.release),
    Route("GET", "/held/{id}/discard", LOGGED_IN, held.ask_to_discard),
    Route("POST", "/held/{id}/discard", LOGGED_IN, held.discard),
    Route("GET", "/senders", LOGGED_IN, senders.search),
    Route("POST", "/senders/add", LOGGED_IN, senders.add),
    Route("POST", "/senders/remove", LOGGED_IN, senders.remove),
    Route("GET", "/reports", LOGGED_IN, lessons.reports),
    Route("GET", "/undo", LOGGED_IN, lessons.preview),
    Route("POST", "/undo", LOGGED_IN, lessons.undo),
    Route("GET", "/lessons", ADMINISTRATORS, lessons.totals),
    Route("GET", "/overview", ADMINISTRATORS, overview.show),
    Route("POST", "/pause", ADMINISTRATORS, overview.pause),
    Route("POST", "/resume", ADMINISTRATORS, overview.resume),
    Route("POST", "/doctor", ADMINISTRATORS, overview.examine),
    Route("GET", "/explain", ADMINISTRATORS, explain.form),
    Route("POST", "/explain", ADMINISTRATORS, explain.explain, most_bytes=10 << 20),
    Route("GET", "/log", ADMINISTRATORS, log.search),
]
