"""The HTTP listener: metrics, health checks, and the API."""

import hmac
import json
import re
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import unquote

import httptools

from filterd.app import ADMINISTRATOR, Fate, TooManyReports
from filterd.app.async_app import AsyncApp, Caller
from filterd.app.moves import Move
from filterd.config import FORGET
from filterd.errors import FilterdError, InputError, TemporaryError
from filterd.listeners.intake import Intake, TooLarge
from filterd.listeners.listener import Listener
from filterd.mail.envelope import Envelope
from filterd.mail.folder_roles import Role, role
from filterd.net.wire import Closed, Wire
from filterd.telemetry import exposition, log, metrics

LONGEST_HEAD = 32 * 1024
EXPLAINED_TOKENS = 20
PAGES = ("/metrics", "/healthz", "/readyz")
LEARN = "/v1/learn/LABEL"
PARAMETERS = {
    "/v1/check": ("user", "sender", "client", "explain"),
    LEARN: ("user",),
    "/v1/forget": ("user",),
    "/v1/move": ("user", "to", "to_use", "from", "from_use"),
}
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_STATUS = ((TooLarge, 413), (InputError, 400), (TooManyReports, 429), (TemporaryError, 503))


class Refusal(Exception):
    def __init__(self, status: int, text: str, header: str = "") -> None:
        super().__init__(text)
        self.status, self.header = status, header


def response(status: int, body: bytes, content_type: str = "application/json", header: str = "") -> bytes:
    head = f"HTTP/1.1 {status} {_PHRASES[status]}\r\nContent-Type: {content_type}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n{header}\r\n".encode() + body


def error_response(status: int, text: str, header: str = "") -> bytes:
    return response(
        status, json.dumps({"error": text}).encode() + b"\n", header=header + "Connection: close\r\n"
    )


class Request:
    """Filled in by the parser's callbacks."""

    def __init__(self, wire: Wire, intake: Intake) -> None:
        self._wire, self._intake = wire, intake
        self._url = b""
        self._complete = False
        self.headers: dict[bytes, bytes] = {}
        self.keep_alive = False
        self.on_body = intake.add
        self._parser = httptools.HttpRequestParser(self)

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        self.keep_alive = self._parser.should_keep_alive()

    def on_message_complete(self) -> None:
        self._complete = True

    def _feed(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade:
            # An offer to change protocol may be passed over (RFC 9110, 7.8), but the parser stops at it.
            if not self.headers.pop(b"upgrade", None):
                raise Refusal(405, "use GET or POST", "Allow: GET, HEAD, POST\r\n") from None
            head = [
                b"%s %s HTTP/1.1" % (self._parser.get_method(), self._url),
                *map(b": ".join, self.headers.items()),
            ]
            self._parser, self._url, self._complete = httptools.HttpRequestParser(self), b"", False
            self._feed(b"\r\n".join([*head, b"", b""]))
        except httptools.HttpParserError as error:
            raise Refusal(400, f"malformed HTTP request: {error}") from None

    async def read_head(self) -> None:
        # The parser is fed no further than the end of a request, so that a pipelined one stays in the buffer.
        wire, room = self._wire, LONGEST_HEAD
        while (end := wire.buffer.find(b"\r\n\r\n", 0, room)) < 0:
            if len(wire.buffer) >= room:
                raise Refusal(431, f"the request's headers are longer than {LONGEST_HEAD} bytes")
            if len(wire.buffer) > 3:
                room -= len(wire.buffer) - 3
                self._feed(wire.take(len(wire.buffer) - 3))  # Garbage is refused without waiting for more.
            await wire.more()
        self._feed(wire.take(end + 4))
        self.method = self._parser.get_method()
        path, _, query = self._url.decode(errors="replace").partition("?")
        self.path = unquote(path)
        # A plus sign in an address is a plus sign.
        pairs = [pair.partition("=") for pair in query.split("&") if pair]
        self.query = {unquote(name): unquote(value) for name, _, value in pairs}
        self.keep_alive &= self._complete or self.method == b"POST"

    async def read_body(self) -> bytes:
        left = int(self.headers.get(b"content-length", 0))
        self._intake.expect(left)
        if self.headers.get(b"expect", b"").lower() == b"100-continue":
            self._wire.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        # The parser has refused a length beside chunks, so it has nothing to do for a body that has one.
        await (self._wire.pour(self._intake.up_to(left)) if left else self._read_chunks())
        return await self._intake.message()

    async def _read_chunks(self) -> None:
        framing = LONGEST_HEAD
        while not self._complete and not self._intake.refusal:
            # Chunks end at a line end, but only the parser knows at which.
            while not (buffer := self._wire.buffer):
                await self._wire.more()
            data = self._wire.take(buffer.find(b"\n\r\n") + 3 if b"\n\r\n" in buffer else len(buffer))
            before = self._intake.size
            self._feed(data)
            framing += 8 * (self._intake.size - before) - len(data)
            if framing < 0:
                raise Refusal(400, "too much chunk framing for so little data")


class HttpListener(Listener):
    name = "http"
    too_busy = error_response(503, "too many connections; try again later")

    def __init__(self, app: AsyncApp, is_ready: Callable[[], bool]) -> None:
        super().__init__(app)
        self._is_ready = is_ready

    async def converse(self, wire: Wire, client: str) -> None:
        while True:
            await self.rest(wire)
            with Intake(self.config) as intake:
                request = Request(wire, intake)
                try:
                    await request.read_head()
                    wire.write(await self._answer(request))
                except Exception as error:
                    wire.write(self._refusal(error))
                    break
            if not request.keep_alive:
                return
            if wire.is_congested:
                await wire.drain()
        await self.linger(wire)

    def _refusal(self, error: Exception) -> bytes:
        if isinstance(error, Refusal):
            return error_response(error.status, str(error), error.header)
        if isinstance(error, FilterdError):
            return error_response(
                next(status for kind, status in _STATUS if isinstance(error, kind)), str(error)
            )
        if isinstance(error, Closed):
            return error_response(400, "the request was cut short")
        if isinstance(error, TimeoutError):
            metrics.refusals.inc("idle")
            return error_response(408, "the request stalled")
        metrics.errors.inc("door")
        log.bug(self.name, error)
        return error_response(503, "temporary failure; try again later")

    async def _answer(self, request: Request) -> bytes:
        path = request.path
        if path in PAGES:
            if request.method not in (b"GET", b"HEAD"):
                raise Refusal(405, "use GET", "Allow: GET, HEAD\r\n")
            page = self._page(path)
            return page if request.method == b"GET" else page[: page.index(b"\r\n\r\n") + 4]
        if not (known := PARAMETERS.get(LEARN if path.startswith("/v1/learn/") else path)):
            raise Refusal(404, f"no such path; there are {', '.join([*PAGES, *PARAMETERS])}")
        if request.method != b"POST":
            raise Refusal(405, "use POST, with the raw message as the body", "Allow: POST\r\n")
        self._authorize(request)
        label = FORGET if path == "/v1/forget" else path.removeprefix("/v1/learn/")
        if path.startswith("/v1/learn/") and label not in self.config.labels:
            raise Refusal(404, f"unknown class; use one of {', '.join(self.config.labels)}")
        # A misspelt `user` would otherwise teach as the administrator.
        if unknown := request.query.keys() - known:
            raise Refusal(400, f"unknown parameter {min(unknown)[:40]!r}; this path takes {', '.join(known)}")
        raw = await request.read_body()

        if path == "/v1/move":
            result = await self._move(raw, request.query)
        elif not raw:
            raise Refusal(400, "the body is empty; send the raw message")
        elif path == "/v1/check":
            result = await self._check(raw, request.query)
        else:
            result = {"result": await self.app.learn(self._caller(request.query), raw, label)}
        header = "Connection: keep-alive\r\n" if request.keep_alive else "Connection: close\r\n"
        return response(200, json.dumps(result).encode() + b"\n", header=header)

    def _page(self, path: str) -> bytes:
        if path == "/metrics":
            self.app.settle()
            return response(200, exposition.render(), exposition.CONTENT_TYPE)
        if path == "/readyz" and (self.closing or not self._is_ready()):
            return response(503, b"not ready\n", "text/plain")
        return response(200, b"ok\n", "text/plain")

    def _authorize(self, request: Request) -> None:
        if not self.config.api_token:
            raise Refusal(403, "the API is off until FILTERD_API_TOKEN is set")
        scheme, _, token = request.headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer" or not hmac.compare_digest(
            token.strip(), self.config.api_token.encode()
        ):
            metrics.refusals.inc("access")
            raise Refusal(
                401, "send the token as `Authorization: Bearer TOKEN`", "WWW-Authenticate: Bearer\r\n"
            )

    async def _move(self, raw: bytes, query: dict[str, str]) -> dict[str, object]:
        def role_of(end: str) -> Role | None:
            return role(query.get(end, ""), re.findall(r"\w+", query.get(f"{end}_use", "")))

        if not query.get("user") or not query.get("to"):
            raise Refusal(400, "a move needs `user`, who moved the message, and `to`, the folder")
        has_source = query.get("from") or query.get("from_use")
        move = Move.between(role_of("from"), role_of("to")) if has_source else Move.into(role_of("to"))
        if not raw:
            return {"result": "needed" if move.label else "ignored"}
        return {"result": await self.app.move(self._caller(query), raw, move) or "ignored"}

    def _caller(self, query: dict[str, str]) -> Caller:
        """Whoever has the token is an administrator, and may name the user that they speak for."""
        return Caller(self.name, ADMINISTRATOR, query.get("user"))

    async def _check(self, raw: bytes, query: dict[str, str]) -> dict[str, object]:
        app, user = self.app, query.get("user")
        envelope = Envelope(query.get("sender", ""), [user] if user else [], query.get("client", ""))
        [checked] = await app.filter_delivered(raw, envelope)
        result = {"id": checked.id, **checked.summary()}
        if (explain := query.get("explain", "0").lower()) not in ("0", "false", "no"):
            tokens = checked.tokens(None if explain == "all" else EXPLAINED_TOKENS)
            result["tokens"] = [{"token": token, "weight": weight} for token, weight in tokens]
        await app.finish(checked.as_advice(), Fate(self.name, is_advice=True))
        return result
