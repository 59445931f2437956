"""Find the messages under a path, leaving out the folders that would teach the wrong thing."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filterd.corpus import files
from filterd.corpus.item import Item, Tell, failure
from filterd.errors import InputError
from filterd.mail.folder_roles import Role, role_on_disk

# What Dovecot, Courier, Thunderbird and file managers keep beside the mail.
_CONTROL = re.compile(
    r"dovecot([.-](index|list|mailbox|uid|keywords|acl|sieve|svbin|lda|virtual|attributes|quota).*)"
    r"|courier(imap|pop3|maildir)\w*|maildir(folder|size)|subscriptions|.*\.(msf|lock|sieve|svbin)"
    r"|(msgFilterRules|popstate)\.dat|table_of_contents|Thumbs\.db|desktop\.ini"
)
_FLAGGED_DELETED = re.compile(r"[:;!]2,[A-Z]*T")
# Sent mail and drafts never pass the filter, and would teach it to trust a forged own address.
_LEFT_OUT = {
    "ham": {Role.JUNK, Role.TRASH, Role.SENT, Role.DRAFTS},
    "spam": {Role.TRASH, Role.SENT, Role.DRAFTS},
}


def messages(path: str, label: str | None = None, *, problem: Tell, note: Tell) -> list[Item]:
    """List a message, an mbox, a Maildir, a folder of any of these, or "-" for standard input."""
    walk = _Walk(label, problem, note)
    with walk.reporting(path):
        walk.start(path)
    if not walk.items and not walk.explained:
        problem(f"{path}: no messages found")
    return walk.items


@dataclass
class _Walk:
    label: str | None
    problem: Tell
    note: Tell
    items: list[Item] = field(default_factory=list)
    explained: bool = False  # Finding nothing needs no further word.
    visited: set[Path] = field(default_factory=set)  # Symbolic links can make loops.

    @contextmanager
    def reporting(self, name: object) -> Iterator[None]:
        try:
            yield
        except (OSError, InputError) as error:
            self.explained = True
            self.problem(failure(name, error) if isinstance(error, OSError) else str(error))

    def start(self, name: str) -> None:
        path = Path(name)
        if not name:
            raise InputError("a path is empty")  # Path("") would mean the current folder.
        if name == "-":
            self.take(files.in_stream("-", sys.stdin.buffer, self.label), name)
        elif not path.is_dir() and not path.is_file():
            with path.open("rb") as pipe:
                self.take(files.in_stream(name, pipe, self.label), name)
        elif _is_maildir(path.parent) and _is_housekeeping(path):  # From a pattern like Maildir/*
            self.explained = True
            self.note(f"{path}: left out (the Maildir's own, not mail)")
        elif _holds_maildir_files(path):
            self.check_named(path.parent)
            self.maildir_folders([path])
            self.explained |= path.name == "new"  # It is usually empty.
        elif path.is_dir():
            self.check_named(path)
            self.folder(path, is_named=True)
        elif _holds_maildir_files(path.parent):
            self.explained = True
            self.maildir_files([path], path)
        else:
            self.check_named(path)
            self.take(files.in_file(path, self.label), path)

    def check_named(self, path: Path) -> None:
        """A name is taken at its word, unless it is part of an account: Mail/* may have swept it up."""
        found = role_on_disk(path.name)
        if self.label != "ham" or found not in (Role.JUNK, Role.TRASH):
            return
        if _is_maildir(path) or any(
            role_on_disk(other.name) is Role.INBOX for other in path.parent.glob("*")
        ):
            raise InputError(f"{path}: an account's Junk and Trash are never taken as ham")
        self.note(f"{path}: taken as ham because you named it, though it looks like {found.value}")

    def take(self, items: list[Item], where: object) -> None:
        """What is marked deleted may have been moved, out of Junk too, so it teaches no class."""
        kept = [item for item in items if not (item.deleted and self.label)]
        if deleted := len(items) - len(kept):
            self.explained = True
            self.note(f"{where}: {deleted} marked as deleted, left out of the {self.label}")
        self.items += kept

    def folder(self, path: Path, is_named: bool = False, is_spam: bool = False) -> None:
        """`is_spam` says that it lies in a junk folder, or in a Maildir that was named as spam."""
        if (real := path.resolve()) in self.visited:
            return
        self.visited.add(real)
        maildir, children = _is_maildir(path), _children(path)
        is_spam |= role_on_disk(real.name) is Role.JUNK or role_on_disk(path.name) is Role.JUNK
        if self.label == "spam" and not is_spam and _is_account(path, children, is_named):
            children = self.junk_of(path)
        elif maildir:
            is_spam = True
            self.maildir_folders([path / "cur", path / "new"])
        for child in children:
            if (found := role_on_disk(child.name)) and found in _LEFT_OUT.get(self.label or "", ()):
                self.note(f"{child}: left out of the {self.label} ({found.value})")
                continue
            with self.reporting(child):
                if child.is_dir():
                    self.folder(child, is_spam=is_spam)
                else:
                    self.take(files.in_file(_regular(child), self.label), child)

    def junk_of(self, account: Path) -> list[Path]:
        if junk := self.junk_below(account):
            names = ", ".join(str(path.relative_to(account)) for path in junk)
            taken = f"so only {names} is taken as spam"
        else:
            self.explained = True
            taken = "with no Junk folder, so it is left out of the spam"
        inbox = "its cur and new" if _is_maildir(account) else "that itself"
        self.note(f"{account}: a whole account, {taken} (for its inbox, name {inbox})")
        return junk

    def junk_below(self, path: Path) -> list[Path]:
        """Junk may lie below another folder, as in [Gmail]/Spam."""
        junk = []
        for child in _children(path):
            if (found := role_on_disk(child.name)) is Role.JUNK:
                junk.append(child)
            elif found not in _LEFT_OUT["spam"] and child.is_dir() and not child.is_symlink():
                with self.reporting(child):
                    junk += self.junk_below(child)
        return junk

    def maildir_folders(self, folders: list[Path]) -> None:
        paths: list[Path] = []
        for folder in filter(Path.is_dir, folders):
            with self.reporting(folder):
                paths += [path for path in folder.iterdir() if not path.name.startswith(".")]
        self.maildir_files(paths, folders[0].parent)

    def maildir_files(self, paths: list[Path], where: Path) -> None:
        if self.label == "ham":
            kept = [path for path in paths if not _FLAGGED_DELETED.search(path.name)]
            if deleted := len(paths) - len(kept):
                self.note(f"{where}: {deleted} flagged as deleted, left out of the ham")
            paths = kept
        for path in sorted(paths, key=_by_number):
            with self.reporting(path):
                self.items += files.in_maildir_file(_regular(path), self.label)


def _children(path: Path) -> list[Path]:
    maildir = _is_maildir(path)
    return [child for child in sorted(path.iterdir(), key=_by_number) if _may_hold_mail(child, maildir)]


def _is_account(path: Path, children: list[Path], is_named: bool) -> bool:
    """A Maildir that was named is taken for a collection of spam, unless it shows signs of a user."""
    roles = {role_on_disk(child.name) for child in children}
    if roles & {Role.INBOX, Role.SENT, Role.DRAFTS}:
        return True
    return _is_maildir(path) and (not is_named or Role.JUNK in roles)


def _is_maildir(path: Path) -> bool:
    # Archives and git drop empty folders, so not all three need be there. os.path.isdir, unlike
    # Path.is_dir, does not raise inside a folder that we may not enter.
    cur, new, tmp = (os.path.isdir(path / name) for name in ("cur", "new", "tmp"))  # noqa: PTH112
    return cur or (new and (tmp or path.name.startswith(".")))


def _holds_maildir_files(path: Path) -> bool:
    return path.name in ("cur", "new") and path.is_dir() and _is_maildir(path.parent)


def _is_housekeeping(path: Path) -> bool:
    return path.name == "tmp" or _CONTROL.fullmatch(path.name) is not None


def _may_hold_mail(path: Path, in_maildir: bool) -> bool:
    if _CONTROL.fullmatch(path.name) or (in_maildir and path.name in ("cur", "new", "tmp")):
        return False
    return not path.name.startswith(".") or _is_maildir(path) or (in_maildir and _is_closed(path))


def _is_closed(path: Path) -> bool:
    """It may be a subfolder, so it must be reported and not passed over."""
    return path.is_dir() and not os.access(path, os.R_OK | os.X_OK)


def _regular(path: Path) -> Path:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file")  # Opening a FIFO would wait for ever.
    return path


def _by_number(path: Path) -> tuple[str, str]:
    """Put 9.eml before 10.eml."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name
