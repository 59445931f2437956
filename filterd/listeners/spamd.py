"""SpamAssassin's spamd protocol, for spamc, Exim and Haraka."""

import re
import zlib
from contextlib import suppress

from filterd.app import Action, Actor, Checked, Fate, Result, Verdict
from filterd.app.async_app import Caller
from filterd.config import FORGET
from filterd.errors import InputError, TemporaryError
from filterd.listeners import haraka
from filterd.listeners.intake import Intake
from filterd.listeners.listener import Listener
from filterd.mail import stamp
from filterd.mail.envelope import Envelope
from filterd.mail.headers import section_end
from filterd.net.wire import HIGH_WATER, Closed, LineTooLong, Wire
from filterd.telemetry import log, metrics

# sysexits.h
EX_DATAERR, EX_TEMPFAIL, EX_PROTOCOL, EX_NOPERM, EX_TIMEOUT = 65, 75, 76, 77, 79
VERBS = ("PING", "SKIP", "CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL")
MOST_HEADERS = 50
REPORTED_TOKENS = 8
OK = b"SPAMD/1.1 0 EX_OK\r\n"

_REQUEST = re.compile(rb"([A-Z_]+) SPAMC/([0-9]{1,3})\.([0-9]{1,3})\s*")
_LENGTH = re.compile("[0-9]{1,18}")


class Refusal(Exception):
    pass


def failure(code: int, text: object) -> bytes:
    return b"SPAMD/1.0 %d %s\r\n" % (code, str(text).encode("unicode_escape"))


class SpamdListener(Listener):
    name = "spamd"
    too_busy = failure(EX_TEMPFAIL, "too many connections; try again later")

    async def converse(self, wire: Wire, client: str) -> None:
        await self.rest(wire)
        try:
            with Intake(self.config) as intake:
                await self._serve_request(wire, client, intake)
                await wire.drain()
            return
        except Refusal as refusal:
            reply = failure(*refusal.args)
        except InputError as error:
            reply = failure(EX_DATAERR, error)
        except TemporaryError as error:
            reply = failure(EX_TEMPFAIL, error)
        except Closed:
            reply = failure(EX_PROTOCOL, "the request was cut short")
        except LineTooLong as error:
            reply = failure(EX_PROTOCOL, error)
        except TimeoutError:
            metrics.refusals.inc("idle")
            reply = failure(EX_TIMEOUT, "the request stalled")
        log.event("refused", door=self.name, client=client, reply=reply.decode().strip())
        wire.write(reply)
        await self.linger(wire)

    async def _serve_request(self, wire: Wire, client: str, intake: Intake) -> None:
        if not self.is_trusted(client):
            metrics.refusals.inc("access")
            raise Refusal(EX_NOPERM, 'this client is not in "clients"')
        request = _REQUEST.fullmatch(wire.take_line() or await wire.readline())
        if not request or (verb := request[1].decode()) not in VERBS:
            raise Refusal(EX_PROTOCOL, f"expected one of {' '.join(VERBS)}, then SPAMC/1.5")
        if verb in ("PING", "SKIP"):
            wire.write(b"SPAMD/1.5 0 PONG\r\n" if verb == "PING" else b"")
            return
        headers = await _read_headers(wire)
        if verb == "TELL" and not self.config.spamd_learn:
            raise Refusal(EX_NOPERM, 'learning is off; see the setting "spamd_learn"')
        raw = await _read_message(wire, headers, intake)
        if verb == "TELL":
            wire.write(await self._tell(raw, headers))
            return

        user = headers.get("user")
        [checked] = await self.app.filter(raw, Envelope("", [user] if user else []))
        checked = checked.as_advice()
        if verb == "HEADERS" and "content-length" not in headers and haraka.is_sender_of(raw):
            body = haraka.headers_for(checked)
        elif verb == "CHECK":
            body = b""
        else:
            body = await self.app.on(raw, self._body, verb, checked)
        decision = checked.decision
        is_spam = decision.action is not Action.PASS
        # Haraka wants exactly one decimal. Rounding must not carry a score up to the threshold.
        shown = (
            min(decision.score, decision.tag_at - 0.1)
            if decision.verdict is not Verdict.SPAM
            else decision.score
        )
        shown = 0.0 if checked.is_observed else shown
        spam = f"Spam: {is_spam} ; {shown:.1f} / {decision.tag_at:.1f}\r\n".encode()
        # Exim, which speaks 1.2, wants the Spam line straight after the status.
        tell_length = verb != "CHECK" and (
            (int(request[2]), int(request[3])) >= (1, 3) or verb in ("PROCESS", "HEADERS")
        )
        wire.write(OK + spam + (b"Content-length: %d\r\n\r\n" % len(body) if tell_length else b"\r\n"))
        for at in range(0, len(body), HIGH_WATER):
            await wire.drain()
            wire.write(memoryview(body)[at : at + HIGH_WATER])
        await self.app.finish(checked, Fate(self.name, is_advice=True))

    def _body(self, verb: str, checked: Checked) -> bytes:
        decision = checked.decision
        if verb == "SYMBOLS":
            return ",".join([f"FILTERD_{decision.verdict.upper()}", *decision.rules]).encode()
        if verb == "REPORT" or (verb == "REPORT_IFSPAM" and decision.verdict is Verdict.SPAM):
            lines = [
                f"filterd {checked.id}: {decision.verdict}, {decision.score:.2f} points, {decision.tag_at:g} required"
            ]
            if checked.is_observed:
                lines[0] += ", observing"  # Exim's ACL reads this line.
            lines += [f"  rule {name}" for name in decision.rules]
            if decision.rules:
                lines += checked.report_lines()
            if decision.verdict is Verdict.SPAM:
                tokens = checked.tokens(REPORTED_TOKENS)
                lines += [
                    f"{weight:6.2f} {token.encode('unicode_escape').decode()}" for token, weight in tokens
                ]
            return "".join(line + "\n" for line in lines).encode()
        if verb not in ("PROCESS", "HEADERS"):
            return b""
        # procmail hands over the mbox separator, which must stay first.
        raw, first = checked.raw, checked.raw[: checked.raw.find(b"\n") + 1]
        separator = first if first.startswith(b"From ") else b""
        raw = raw[len(separator) :]
        newline = "\r\n" if raw.endswith(b"\r", 0, max(0, raw.find(b"\n"))) else "\n"
        end = section_end(raw)
        if verb == "HEADERS":
            raw = raw[: raw.find(b"\n", end) + 1 or len(raw)]
        if not checked.is_observed:
            # Two CRs end the headers early for some readers only, so all of them are cleaned here.
            head = stamp.without_bare_cr(raw[:end], newline.encode())
            if not raw.startswith(head):
                raw = stamp.without_verdicts(head) + raw[end:]
        return separator + bytes(checked.marked(checked.headers, raw, newline))

    async def _tell(self, raw: bytes, headers: dict[str, str]) -> bytes:
        sets, removes = ("local" in headers.get(name, "").lower() for name in ("set", "remove"))
        label = headers.get("message-class", "").lower() if sets else FORGET
        if sets and (removes or label not in self.config.labels):
            raise Refusal(
                EX_PROTOCOL, "TELL needs `Set: local` with a Message-class of spam or ham, or `Remove: local`"
            )
        if not sets and not removes:
            return OK + b"\r\n"  # Only for remote databases, and filterd reports to none.
        # Never as the administrator: the User header proves nothing.
        caller = Caller(self.name, Actor.user(headers.get("user") or "spamd"))
        if await self.app.learn(caller, raw, label) in (Result.UNCHANGED, Result.UNKNOWN):
            return OK + b"\r\n"
        return OK + (b"DidSet: local\r\n\r\n" if sets else b"DidRemove: local\r\n\r\n")


async def _read_headers(wire: Wire) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(MOST_HEADERS):
        if not (line := (wire.take_line() or await wire.readline()).strip()):
            return headers
        name, colon, value = line.decode(errors="replace").partition(":")
        if not colon:
            raise Refusal(EX_PROTOCOL, "expected a header, or an empty line before the message")
        headers[name.strip().lower()] = value.strip()
    raise Refusal(EX_PROTOCOL, f"more than {MOST_HEADERS} headers")


async def _read_message(wire: Wire, headers: dict[str, str], intake: Intake) -> bytes:
    """To the stated length, or without one until the client half-closes."""
    length = headers.get("content-length")
    if length is not None and not _LENGTH.fullmatch(length):
        raise Refusal(EX_PROTOCOL, "Content-length is not a number")
    if headers.get("compress", "zlib").lower() != "zlib":
        raise Refusal(EX_PROTOCOL, "only zlib compression is understood")
    inflater = zlib.decompressobj() if "compress" in headers else None
    left = int(length or 0)
    intake.expect(left)
    with suppress(Closed):
        if left and not inflater:
            await wire.pour(intake.up_to(left))
            return await intake.message()
        while (left or length is None) and not intake.refusal:
            data = await wire.read(left or HIGH_WATER)
            left = max(0, left - len(data))
            if not inflater:
                intake.add(data)
            while inflater and data and not intake.refusal:
                try:
                    intake.add(inflater.decompress(data, HIGH_WATER))
                except zlib.error:
                    raise Refusal(EX_DATAERR, "the message is not valid zlib data") from None
                data = inflater.unconsumed_tail
            if inflater and inflater.eof:
                return await intake.message()
    if not intake.refusal and (left or inflater):
        raise Refusal(EX_PROTOCOL, "the message was cut short")
    return await intake.message()
