"""One request, as a page sees it, and the answers that a page can give."""

import hashlib
import re
import secrets
import time
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from urllib.parse import parse_qsl, urlencode, urlsplit

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from filterd.app import Actor, App
from filterd.app.access.actors import Role
from filterd.app.access.audit import Who
from filterd.app.access.sessions import Session
from filterd.console import words
from filterd.console.checkup import Checkup
from filterd.console.rendering import templates
from filterd.errors import InputError
from filterd.mail.envelope import in_networks

SESSION, FORM, BADGE, LANGUAGE = (f"filterd_{name}" for name in ("session", "form", "badge", "language"))
YEAR = 365 * 86400
PAGE_SIZE = 50
LONGEST_FIELD = 1000

_OWN_PLACE = re.compile(r"(?:/[\w-][\w.-]*)+(?:\?[\w%&=.+~-]*)?", re.ASCII)


class Visit:
    def __init__(self, request: Request, app: App, checkup: Checkup) -> None:
        self.request, self.app, self.checkup = request, app, checkup
        self.session: Session | None = None
        self.form = ImmutableMultiDict[str, str]()
        self.words = words.choose(self.cookie(LANGUAGE), request.headers.get("accept-language", ""))
        self._base: str = request.scope["root_path"]
        self._form_cookie = self.cookie(FORM) or secrets.token_hex(16)

    # --- What was asked

    def cookie(self, name: str) -> str:
        return self.request.cookies.get(name, "")

    def field(self, name: str) -> str:
        """From the form of a POST, or from the query of a GET."""
        fields = self.form if self.request.method == "POST" else self.request.query_params
        if len(value := fields.get(name, "").strip()) > LONGEST_FIELD:
            raise InputError(f"a field may have {LONGEST_FIELD:,} characters")
        return value

    def moment(self, name: str) -> float | None:
        try:
            return datetime.fromisoformat(text).timestamp() if (text := self.field(name)) else None
        except (ValueError, OverflowError):
            raise InputError("write a time as in 2027-01-31T09:00") from None

    def path_part(self, name: str) -> str:
        return str(self.request.path_params[name])

    @property
    def path(self) -> str:
        return str(self.request.scope["path"]).removeprefix(self._base)

    @property
    def here(self) -> str:
        """This page, to come back to. After a POST, the page that had the form."""
        if self.request.method == "POST":
            return self.back("")
        return _joined(self.path, dict(self.request.query_params) | {"done": ""})

    def back(self, otherwise: str) -> str:
        """Only ever a place in the console."""
        place = self.form.get("back", "")
        return place if _OWN_PLACE.fullmatch(place) else otherwise

    # --- Who asks

    @property
    def actor(self) -> Actor:
        assert self.session
        return self.session.actor

    @property
    def is_staff(self) -> bool:
        return self.session is not None and self.actor.role is not Role.USER

    @property
    def is_administrator(self) -> bool:
        return self.session is not None and self.actor.role is Role.ADMINISTRATOR

    def person(self, name: str = "user") -> str:
        """Whom the request names. A user need not name themselves. The application checks the right."""
        return self.field(name) or ("" if self.is_staff else self.actor.names[0])

    @cached_property
    def client(self) -> str:
        """Each proxy adds the address that it saw. What stands before the first stranger is theirs to forge."""
        client = self.request.client.host if self.request.client else "127.0.0.1"  # A Unix socket has none.
        forwarded = ",".join(self.request.headers.getlist("x-forwarded-for")).replace(",", " ").split()
        while forwarded and in_networks(client, self.app.config.console_proxies):
            client = forwarded.pop()
        return client[:64]

    @property
    def form_token(self) -> str:
        """Another site can send our cookies, but cannot read them, and so cannot work this out."""
        return hashlib.sha256(f"form {self._form_cookie} {self.cookie(SESSION)}".encode()).hexdigest()

    def note(self, action: str, user: str = "", detail: str = "") -> None:
        assert self.session
        self.app.audit.note(Who(self.session.name, self.actor.role, self.client), action, user, detail)

    # --- Answers

    def url(self, path: str, **query: object) -> str:
        return self._base + _joined(path, query)

    def url_with(self, **changes: object) -> str:
        return self.url(self.path, **dict(self.request.query_params) | {"done": ""} | changes)

    def redirect(self, place: str, done: str = "") -> Response:
        """`done` names the notice that the next page shows."""
        parts = urlsplit(place)
        return RedirectResponse(self.url(parts.path, **dict(parse_qsl(parts.query)) | {"done": done}), 303)

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        text = templates.get_template(f"{template}.html").render(
            visit=self,
            _=self.words.say,
            reported=self.words.reported,
            url=self.url,
            languages=words.LANGUAGES,
            zone=time.strftime("UTC%z").replace("+0000", ""),
            **values,
        )
        response = HTMLResponse(text.encode(errors="replace"), status)
        if not self.cookie(FORM):
            self.set_cookie(response, FORM, self._form_cookie)
        return response

    def problem(self, status: int, kind: str, cause: object = "") -> Response:
        return self.render("problem", status, kind=kind, cause=str(cause))

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None = None) -> None:
        is_tls = (self.app.config.console_url or "").startswith("https:") or (
            self.request.headers.get("x-forwarded-proto") == "https"
        )
        response.set_cookie(name, value, seconds, path=self._base or "/", secure=is_tls, httponly=True)


Handler = Callable[[Visit], Response]


def _joined(path: str, query: dict[str, object]) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in ("", None)})
    return f"{path}?{given}" if given else path
