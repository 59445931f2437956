"""The feedback listener: who may report, to which address, and what they are told."""

import asyncio
from collections import Counter
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult, _AuthMechAttr

from filterd.app import Actor
from filterd.app.async_app import Caller
from filterd.errors import InputError
from filterd.listeners.smtp import feedback_trust, passwords
from filterd.listeners.smtp.server import OK, Hangup, Server, SmtpListener
from filterd.mail import addresses, reports
from filterd.net.wire import Wire
from filterd.telemetry import log, metrics

MOST_FAILED_LOGINS = 3
NO_BOUNCES = b"550 5.7.1 Bounces never teach; send the report from your own address\r\n"


class Feedback(Server):
    def __init__(self, listener: SmtpListener, wire: Wire, client: str) -> None:
        super().__init__(listener, wire, client)
        self._purpose: tuple[str, bool] | None = None  # the label, and whether it is for a trap
        self._failed_logins = 0
        self._auth_methods = {
            "LOGIN": _AuthMechAttr(self.auth_LOGIN, True),
            "PLAIN": _AuthMechAttr(self.auth_PLAIN, True),
        }

    async def admit(self) -> None:
        self._standing = await feedback_trust.of(self.wire.transport, self.client, self.config)
        if (setting := self._standing.doubt) and not self.config.feedback_passwords:
            if not self.wire.ended:  # A probe of the port is gone before its owner can be looked up.
                metrics.refusals.inc("access")
                log.warning(f'client is not in "{setting}"', client=self.client, uid=self._standing.uid)
            raise Hangup(b"554 5.7.1 This client may not send reports; see %s\r\n" % setting.encode())

    async def extensions(self) -> list[bytes]:
        lines = [b"SIZE %d" % self.config.max_message_size, b"8BITMIME", b"SMTPUTF8"]
        return [*lines, b"AUTH LOGIN PLAIN"] if self.config.feedback_passwords and self.wire.is_tls else lines

    async def smtp_AUTH(self, arg: str) -> None:
        await (SMTP.smtp_AUTH(self, arg) if self.config.feedback_passwords else super().smtp_AUTH(arg))
        if self._failed_logins >= MOST_FAILED_LOGINS:
            raise Hangup(b"421 4.7.0 Too many failed logins\r\n")

    def _authenticate(self, mechanism: str, auth_data: Any) -> AuthResult:
        # aiosmtpd would check the password on the event loop. It only collects it, and _checked decides.
        return AuthResult(success=False, auth_data=auth_data)

    async def auth_PLAIN(self, _: Any, args: list[str]) -> AuthResult:
        return await self._checked(await super().auth_PLAIN(_, args))

    async def auth_LOGIN(self, _: Any, args: list[str]) -> AuthResult:
        return await self._checked(await super().auth_LOGIN(_, args))

    async def _checked(self, collected: AuthResult) -> AuthResult:
        if not collected.auth_data or not (file := self.config.feedback_passwords):
            return collected
        login = collected.auth_data.login.decode(errors="replace")
        try:
            if await asyncio.to_thread(passwords.verify, file, login, collected.auth_data.password):
                return AuthResult(success=True, auth_data=login)
        except InputError as error:
            log.warning("cannot check logins", cause=error)
            return AuthResult(success=False, handled=False, message="454 4.7.0 Cannot check logins now")
        self._failed_logins += 1
        metrics.refusals.inc("access")
        log.event("login failed", client=self.client)
        return AuthResult(success=False, handled=False)

    def reset(self) -> None:
        super().reset()
        self._purpose = None

    async def on_mail(self, sender: str) -> bytes:
        if self._standing.doubt and not self.session.authenticated:
            metrics.refusals.inc("access")
            return b"530 5.7.0 Log in first, with STARTTLS and AUTH\r\n"
        # Dovecot's own reports have a null sender.
        if not sender and (self.session.authenticated or not self._standing.writes_reports):
            return self._bounce()
        return OK

    def _bounce(self) -> bytes:
        metrics.feedback.inc("refused")
        return NO_BOUNCES

    async def on_recipient(self, recipient: str) -> bytes:
        labels = self.config.report_addresses
        if self.listener.app.is_trap(recipient) and not self._standing.doubt:
            if not self.sender:
                return self._bounce()
            purpose = "spam", True
        elif label := labels.get(addresses.parse(recipient)._replace(domain="").whole):
            purpose = label, False
        else:
            names = ", ".join(f"{name}@" for name in labels).encode("unicode_escape")
            return b"550 5.1.1 Not delivered: a report goes only to one of %s\r\n" % names[:400]
        if self._purpose not in (None, purpose):
            return b"550 5.5.3 A report goes to one address; send a separate one for this\r\n"
        self._purpose = purpose
        return OK

    async def on_message(self, raw: bytes) -> None:
        assert self._purpose
        app, (label, is_trap) = self.listener.app, self._purpose
        if is_trap:
            actor = Actor.trap(self.recipients[0])
        elif self.sender:
            actor = Actor.user(self.session.auth_data or self.sender)
        elif user := await app.on(raw, reports.dovecot_user, raw):
            actor = Actor.user(user)
        else:
            self.conclude([self._bounce()])
            return
        results = Counter(await app.report(Caller("smtp", actor), raw, label))
        self.conclude(
            [f"250 2.0.0 Ok: {', '.join(f'{n} {result}' for result, n in results.items())}\r\n".encode()]
        )


class FeedbackListener(SmtpListener):
    name = "feedback"
    server = Feedback
