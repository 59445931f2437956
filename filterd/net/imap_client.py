"""Connect to an IMAP server and log in."""

import ssl
from contextlib import suppress

from imapclient import IMAPClient


def connect(host: str, port: int, tls: ssl.SSLContext | None, starttls: bool, timeout: float) -> IMAPClient:
    """With `tls`, the server's certificate has been verified when this returns."""
    imap = IMAPClient(host, port, ssl=bool(tls) and not starttls, ssl_context=tls, timeout=timeout)
    if tls and starttls:
        try:
            imap.starttls(tls)
        except BaseException:
            with suppress(OSError):
                imap.shutdown()
            raise
    return imap


def log_in(imap: IMAPClient, login: str, password: str, as_user: str | None = None) -> None:
    """LOGIN is the more widely offered, but takes only ASCII and knows no master user."""
    if as_user or not (login + password).isascii():
        imap.plain_login(login, password, as_user)
    else:
        imap.login(login, password)
