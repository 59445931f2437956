"""Ask the site's IMAP server whether a password is right."""

import ssl
from contextlib import suppress

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from filterd.errors import TemporaryError
from filterd.net import imap_client

TIMEOUT = 20  # Dovecot takes up to 15 seconds to refuse.


class ImapDown(TemporaryError):
    pass


def accepts(
    server: tuple[str, int],
    tls: ssl.SSLContext | None,
    starttls: bool,
    login: str,
    password: str,
    client: str,
) -> bool:
    """With `tls`, no password is sent before the server's certificate is verified."""
    try:
        imap = imap_client.connect(*server, tls, starttls, TIMEOUT)
        try:
            if imap.has_capability("ID") and client.replace(".", "").replace(":", "").isalnum():
                # Dovecot then slows down the client that guesses, and not every user of the console.
                imap.id_({"x-originating-ip": client})
            return _logs_in(imap, login, password)
        finally:
            with suppress(IMAPClientError, OSError):
                imap.logout()
            with suppress(OSError):
                imap.shutdown()
    except (IMAPClientError, OSError, UnicodeError) as error:
        raise ImapDown(f"cannot use the IMAP server {server[0]}:{server[1]}: {error}") from None


def _logs_in(imap: IMAPClient, login: str, password: str) -> bool:
    try:
        imap_client.log_in(imap, login, password)
    except LoginError as error:
        # RFC 5530: these say that the password was not looked at.
        if "[UNAVAILABLE]" in str(error) or "[PRIVACYREQUIRED]" in str(error):
            raise
        return False
    return True
