"""What a mail folder is for, and what a move from one to another says about a message."""

import re
import unicodedata
from binascii import Error as Base64Error
from binascii import a2b_base64
from collections.abc import Iterable
from enum import Enum

from filterd.mail import folder_names


class Role(Enum):
    """Where a path has several, the first counts: Trash/Junk is a folder that was deleted."""

    TRASH = "deleted mail"
    JUNK = "junk"
    SENT = "sent mail"
    DRAFTS = "drafts"
    ARCHIVE = "archive"
    INBOX = "inbox"


def _plain(name: str) -> str:
    # A URL may have "+" for a space, and folding the Turkish İ leaves its dot behind.
    return re.sub(r"[\s_+'’.\u0307-]", "", unicodedata.normalize("NFKC", name).casefold())


_BY_NAME = {
    _plain(name): role
    for role, names in {
        Role.TRASH: folder_names.TRASH,
        Role.JUNK: folder_names.JUNK,
        Role.SENT: folder_names.SENT,
        Role.DRAFTS: folder_names.DRAFTS,
        Role.ARCHIVE: folder_names.ARCHIVE,
        Role.INBOX: folder_names.INBOX,
    }.items()
    for name in names.split(",")
}
_NOT_JUNK = {_plain(name) for name in folder_names.NOT_JUNK.split(",")}
# RFC 6154. \Flagged and \Important say nothing of a folder's role.
_BY_USE = {
    "trash": Role.TRASH,
    "junk": Role.JUNK,
    "spam": Role.JUNK,
    "sent": Role.SENT,
    "drafts": Role.DRAFTS,
    "archive": Role.ARCHIVE,
    "all": Role.ARCHIVE,
}


def role(name: str, special_use: Iterable[str] = ()) -> Role | None:
    r"""The role of an IMAP folder: by its special-use flags, or else by its name and those above it.

    >>> role("INBOX.Spam"), role("Odds", [r"\Junk"]), role("INBOX/Receipts")
    (<Role.JUNK: 'junk'>, <Role.JUNK: 'junk'>, None)
    """
    flagged = _first({_BY_USE.get(flag.lstrip("\\").lower()) for flag in special_use})
    return flagged or _of_path(re.split(r"/|\.(?![ +])", _from_imap_utf7(name)))


def role_on_disk(name: str) -> Role | None:
    """The role of a directory or mbox. Maildir++ writes Junk/2026 as ".Junk.2026", but bin.li is a user."""
    name = re.sub(r"(?i)\.(mbox|mbx|sbd)$", "", name)
    if name.lower().startswith((".", "inbox.", "[")):
        return role(name)
    return None if "." in name else role(name)


def taught_by_move(source: Role | None, target: Role | None) -> str | None:
    """The label that a user gives a message by moving it. A folder of unknown role may be a Trash."""
    if target is Role.JUNK and source not in (Role.JUNK, Role.SENT, Role.DRAFTS):
        return "spam"
    if source is Role.JUNK and target in (Role.INBOX, Role.ARCHIVE):
        return "ham"
    return None


def _of_path(path: list[str]) -> Role | None:
    names = [name for name in map(_plain, path) if name]
    roles = {_BY_NAME.get(name) for name in names}
    if len(names) > 1:
        roles.discard(Role.INBOX)  # Many servers keep every folder below INBOX.
    if _NOT_JUNK.intersection(names):
        roles.discard(Role.JUNK)
    return _first(roles)


def _first(roles: set[Role | None]) -> Role | None:
    return next((role for role in Role if role in roles), None)


def _from_imap_utf7(name: str) -> str:
    """RFC 3501, section 5.1.3."""

    def decode(run: re.Match[str]) -> str:
        try:
            return a2b_base64(run[1].replace(",", "/") + "==").decode("utf-16-be", "replace")
        except Base64Error:
            return run[0]

    return re.sub(r"&([A-Za-z0-9+,]+)-", decode, name)
