"""Mailboxes on an IMAP server: the login's own, or those of the users for whom it is a master user."""

import ipaddress
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, Self
from urllib.parse import unquote, urlsplit

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from filterd.errors import InputError, TemporaryError
from filterd.mail.folder_roles import Role, role
from filterd.mailboxes.mailbox import Account, Folder, MailboxError, Outline, State
from filterd.net import imap_client

TIMEOUT = 60
PAGE = 500  # Messages to a FETCH. Servers limit the length of a command.

# These hold no mail, or show mail that lies in other folders.
_NOT_REAL = {rb"\noselect", rb"\nonexistent", rb"\all", rb"\flagged", rb"\important"}


class Server(NamedTuple):
    host: str
    port: int
    login: str
    starts_with_tls: bool

    @classmethod
    def parse(cls, url: str) -> Self:
        wrong = InputError("the IMAP URL must look like imaps://LOGIN@HOST or imap://LOGIN@HOST:PORT")
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise wrong from None
        if parts.password is not None:
            raise InputError("take the password out of the IMAP URL, and set FILTERD_IMAP_PASSWORD")
        if parts.scheme not in ("imap", "imaps") or not parts.hostname or not parts.username:
            raise wrong
        if parts.path.strip("/") or parts.query or parts.fragment:
            raise wrong
        is_tls = parts.scheme == "imaps"
        return cls(parts.hostname, port or (993 if is_tls else 143), unquote(parts.username), is_tls)

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"


def accounts(
    server: Server, password: str, tls: ssl.SSLContext, users: Iterable[str] | None
) -> list[Account]:
    """With `users`, the login is a master user."""
    if users is None:
        return [Account(server.login, partial(ImapMailbox, server, password, tls))]
    return [Account(user, partial(ImapMailbox, server, password, tls, user)) for user in users]


def _connect(server: Server, tls: ssl.SSLContext) -> IMAPClient:
    """A fault here is no one mailbox's, so it ends the pass."""
    try:
        is_plain = server.is_loopback and not server.starts_with_tls
        client = imap_client.connect(
            server.host, server.port, None if is_plain else tls, not server.starts_with_tls, TIMEOUT
        )
    except ssl.SSLCertVerificationError as error:
        cause = f"its certificate is not trusted ({error.verify_message}); imap_ca names the authorities"
    except (IMAPClientError, OSError, UnicodeError) as error:
        cause = str(error)
    else:
        client.normalise_times = False
        return client
    raise TemporaryError(f"cannot use the IMAP server {server.host}:{server.port}: {cause}")


class ImapMailbox:
    """Folders are opened read-only and bodies are peeked at, so that no flag changes."""

    def __init__(self, server: Server, password: str, tls: ssl.SSLContext, user: str | None = None) -> None:
        self._server = server
        self._selected: tuple[str, bool] | None = None
        self._validity = 0
        self._client = _connect(server, tls)
        with self._explaining():
            try:
                imap_client.log_in(self._client, server.login, password, user)
            except BaseException:
                self._hang_up()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Never CLOSE, which would expunge.
        with suppress(IMAPClientError, OSError):
            self._client.logout()
        self._hang_up()

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._client.shutdown()

    def folders(self) -> list[Folder]:
        with self._explaining():
            _, of_others = self._namespaces()
            return [
                Folder(name, role(name, [flag.decode() for flag in flags]))
                for flags, _, name in self._client.list_folders()
                if not _NOT_REAL.intersection(map(bytes.lower, flags))
                and (name.upper() == "INBOX" or not name.startswith(of_others))
            ]

    def _namespaces(self) -> tuple[str, tuple[str, ...]]:
        """The prefix of the user's own folders, and those of shared ones, where others move the mail."""
        if not self._client.has_capability("NAMESPACE"):
            return "", ()
        own, *others = ([prefix for prefix, _ in kind or ()] for kind in self._client.namespace())
        return own[0] if own else "", tuple(prefix for kind in others for prefix in kind if prefix)

    def listing(self, folder: Folder) -> dict[str, State]:
        states: dict[int, State] = {}
        with self._explaining(folder):
            self._select(folder)
            for criterion, state in (
                ("ALL", State.UNREAD),
                ("SEEN", State.READ),
                ("ANSWERED", State.ANSWERED),
                ("DELETED", State.DELETED),
            ):
                states |= dict.fromkeys(self._client.search(criterion), state)
        return {f"{self._validity}/{uid}": state for uid, state in states.items()}

    def outlines(self, folder: Folder, keys: Sequence[str]) -> dict[str, Outline]:
        return {
            key: Outline(found[b"INTERNALDATE"].timestamp(), found[b"RFC822.SIZE"])
            for key, found in self._fetch(folder, keys, "INTERNALDATE", "RFC822.SIZE")
        }

    def headers(self, folder: Folder, keys: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        return (
            (key, found[b"BODY[HEADER]"]) for key, found in self._fetch(folder, keys, "BODY.PEEK[HEADER]")
        )

    def read(self, folder: Folder, key: str) -> bytes | None:
        return next((found[b"BODY[]"] for _, found in self._fetch(folder, [key], "BODY.PEEK[]")), None)

    def move(self, folder: Folder, key: str, target: Folder) -> bool:
        if not self.outlines(folder, [key]):
            return False
        with self._explaining(folder):
            self._select(folder, to_write=True)
            # RFC 6851. A copy and a delete could be cut in two.
            if uids := self._uids([key]):
                self._client.move(list(uids), target.name)
        return bool(uids)

    def make_junk(self) -> Folder:
        with self._explaining():
            junk = Folder(self._namespaces()[0] + "Junk", Role.JUNK)
            self._client.create_folder(junk.name)
            self._client.subscribe_folder(junk.name)
        return junk

    def _select(self, folder: Folder, to_write: bool = False) -> None:
        if self._selected not in ((folder.name, True), (folder.name, to_write)):
            self._selected = None
            self._validity = self._client.select_folder(folder.name, readonly=not to_write)[b"UIDVALIDITY"]
            self._selected = folder.name, to_write

    def _uids(self, keys: Sequence[str]) -> dict[int, str]:
        """Under another UIDVALIDITY, a number would name another message."""
        return {int(key.partition("/")[2]): key for key in keys if key.startswith(f"{self._validity}/")}

    def _fetch(
        self, folder: Folder, keys: Sequence[str], *items: str
    ) -> Iterator[tuple[str, dict[bytes, Any]]]:
        wanted = [item.replace(".PEEK", "").encode() for item in items]
        for at in range(0, len(keys), PAGE):
            with self._explaining(folder):
                self._select(folder)
                uids = self._uids(keys[at : at + PAGE])
                fetched = self._client.fetch(list(uids), items)
            for uid, found in fetched.items():
                if all(found.get(item) is not None for item in wanted):  # NIL, once it is expunged.
                    yield uids[uid], found

    @contextmanager
    def _explaining(self, folder: Folder | None = None) -> Iterator[None]:
        where = f"{self._server.host}:{self._server.port}" + (f", folder {folder.name}" if folder else "")
        try:
            yield
        except LoginError as error:
            raise MailboxError(f"{where}: the login was refused: {error}") from None
        except (IMAPClientError, OSError, UnicodeError) as error:
            raise MailboxError(f"{where}: {error}") from None
