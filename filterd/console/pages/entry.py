"""Logging in and out, and choosing a language."""

import math

from starlette.responses import Response

from filterd.app.access.attempts import TooManyAttempts, WrongPassword
from filterd.app.access.sessions import Session
from filterd.console.visit import BADGE, LANGUAGE, SESSION, YEAR, Visit
from filterd.console.words import LANGUAGES
from filterd.net.imap_login import ImapDown
from filterd.telemetry import log


def home(visit: Visit) -> Response:
    return visit.redirect("/overview" if visit.is_administrator else "/mail")


def login_form(visit: Visit) -> Response:
    return visit.render("login", login="", refusal="")


def log_in(visit: Visit) -> Response:
    login, password = visit.field("login"), visit.form.get("password", "")
    try:
        session, badge = visit.app.logins.log_in(login, password, visit.client, visit.cookie(BADGE))
    except WrongPassword:
        # Not the login, which may be a password typed in the wrong box.
        log.event("console login refused", client=visit.client)
        return visit.render("login", 403, login=login, refusal="wrong")
    except TooManyAttempts as error:
        return visit.render("login", 429, login=login, refusal="wait", minutes=math.ceil(error.seconds / 60))
    except ImapDown as error:
        log.warning("the console cannot check passwords", cause=error)
        return visit.render("login", 503, login=login, refusal="imap")
    response = _welcome(visit, session)
    visit.set_cookie(response, BADGE, badge, YEAR)
    return response


def ask_to_enter(visit: Visit) -> Response:
    if not visit.app.sessions.is_link(visit.path_part("token")):
        return visit.problem(410, "used")
    return visit.render("enter")


def enter(visit: Visit) -> Response:
    session = visit.app.sessions.use_link(visit.path_part("token"))
    return _welcome(visit, session) if session else visit.problem(410, "used")


def _welcome(visit: Visit, session: Session) -> Response:
    visit.app.sessions.end(visit.cookie(SESSION))
    visit.session = session
    visit.note("login")
    if visit.is_administrator:
        visit.checkup.start()
    response = home(visit)
    visit.set_cookie(response, SESSION, session.token)
    return response


def log_out(visit: Visit) -> Response:
    visit.app.sessions.end(visit.cookie(SESSION))
    visit.note("logout")
    response = visit.redirect("/login", "logged-out")
    visit.set_cookie(response, SESSION, "", 0)
    return response


def choose_language(visit: Visit) -> Response:
    response = visit.redirect(visit.back("/"))
    if (language := visit.field("language")) in LANGUAGES:
        visit.set_cookie(response, LANGUAGE, language, YEAR)
    return response
