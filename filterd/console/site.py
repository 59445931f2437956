"""What every request goes through: its session, its role, the check of its form, and the headers of its answer."""

import asyncio
import hmac
from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, unquote, urlsplit

import anyio.to_thread
from starlette import routing
from starlette.applications import Starlette
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from filterd.app import App, StoreDown, TooManyReports
from filterd.app.access.actors import NotAllowed
from filterd.app.held.held_mail import NotHeld
from filterd.app.held.links import BadLink
from filterd.app.history import NoRecord
from filterd.console.checkup import Checkup
from filterd.console.routes import ANYONE, ROUTES, Route
from filterd.console.visit import SESSION, Visit
from filterd.errors import InputError, TemporaryError
from filterd.telemetry import log

FORM_SECONDS = 60
MOST_FIELDS = 50
LOGINS_AT_ONCE = 8  # IMAP servers are slow to refuse. Those who wait must not take every thread.

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",  # Some addresses have a token in them.
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Site:
    """An ASGI application."""

    def __init__(self, app: App, checkup: Checkup) -> None:
        self._visit = partial(Visit, app=app, checkup=checkup)
        self._base = urlsplit(app.config.console_url or "").path.rstrip("/")
        self._logins = anyio.CapacityLimiter(LOGINS_AT_ONCE)
        routes = [routing.Route(one.path, partial(self._answer, one), methods=[one.method]) for one in ROUTES]
        self._starlette = Starlette(routes=routes, exception_handlers={HTTPException: self._no_route})
        self._starlette.router.redirect_slashes = False  # It would believe the Host header.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A proxy may pass our own path on, or take it off.
        path = scope["path"] + ("/" if scope["path"] == unquote(self._base) else "")
        path = path.removeprefix(unquote(self._base)) if path.startswith(f"{unquote(self._base)}/") else path
        await self._starlette({**scope, "path": self._base + path, "root_path": self._base}, receive, send)

    async def _answer(self, route: Route, request: Request) -> Response:
        visit = self._visit(request)
        threads = self._logins if (route.method, route.path) == ("POST", "/login") else None
        response = await anyio.to_thread.run_sync(_guarded, visit, partial(_admit, route))
        # Only now is the form read, so a stranger cannot have us hold a large one.
        if not response and route.method == "POST":
            response = await _read_form(visit, route.most_bytes)
        response = response or await anyio.to_thread.run_sync(_guarded, visit, route.handler, limiter=threads)
        assert response
        return _with_headers(response)

    def _no_route(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return _with_headers(self._visit(request).problem(error.status_code, "missing"))


def _admit(route: Route, visit: Visit) -> Response | None:
    if route.roles is ANYONE:
        return None
    visit.session = visit.app.sessions.find(visit.cookie(SESSION))
    if not visit.session:
        return visit.redirect("/login", "session-ended" if visit.cookie(SESSION) else "")
    return None if visit.actor.role in route.roles else visit.problem(403, "forbidden")


async def _read_form(visit: Visit, most_bytes: int) -> Response | None:
    """Returns the refusal, if there is one."""
    body = bytearray()
    try:
        async with asyncio.timeout(FORM_SECONDS):
            async for chunk in visit.request.stream():
                body += chunk
                if len(body) > most_bytes:
                    return visit.problem(413, "large")
        visit.form = ImmutableMultiDict(parse_qsl(body.decode(), max_num_fields=MOST_FIELDS))
    except (TimeoutError, ClientDisconnect, ValueError):
        return visit.problem(400, "stale")
    # A neighbouring site of the same domain could set our cookies, but the browser says where a form was.
    is_ours = visit.request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    if not is_ours or not hmac.compare_digest(
        visit.form.get("token", "").encode(), visit.form_token.encode()
    ):
        return visit.problem(403, "stale")
    return None


def _guarded(visit: Visit, step: Callable[[Visit], Response | None]) -> Response | None:
    try:
        return step(visit)
    except BadLink:
        return visit.problem(410, "link")
    except (NotHeld, NoRecord):
        return visit.problem(404, "gone")
    except NotAllowed:
        return visit.problem(403, "forbidden")
    except InputError as error:
        return visit.problem(400, "input", error)
    except TooManyReports:
        return visit.problem(429, "rate")
    except TemporaryError as error:
        log.warning("a page of the console failed", cause=error)
        # The cause may name our own hosts.
        cause = error if visit.is_administrator else ""
        if isinstance(error, StoreDown):
            return visit.problem(503, "store", cause)
        return visit.problem(503, "paused" if visit.app.is_paused else "later", cause)
    except Exception as error:
        log.bug("console", error)
        return visit.problem(500, "bug")


def _with_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
