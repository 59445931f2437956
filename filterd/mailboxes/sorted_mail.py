"""The mail of a mailbox that is fit for a first training: its Junk, and what its user has read and kept."""

from collections.abc import Callable, Iterator

from filterd.mail.folder_roles import Role
from filterd.mailboxes.mailbox import Folder, Mailbox, MailboxError, State

# Sent mail and drafts never pass the filter, and would teach it to trust a forged own address.
_LEFT_OUT = Role.TRASH, Role.SENT, Role.DRAFTS


def labelled(
    mailbox: Mailbox, since: float, largest: int, problem: Callable[[str], None]
) -> Iterator[tuple[str, Folder, str]]:
    """Labels, folders and keys. A lesson's weight depends on what came before, so the classes come mixed."""
    found: dict[str, list[tuple[Folder, str]]] = {"ham": [], "spam": []}
    for folder in mailbox.folders():
        if folder.role in _LEFT_OUT:
            continue
        is_junk = folder.role is Role.JUNK
        wanted = {State.READ, State.ANSWERED} | ({State.UNREAD} if is_junk else set())
        try:
            keys = [key for key, state in mailbox.listing(folder).items() if state in wanted]
            outlines = mailbox.outlines(folder, keys)
        except MailboxError as error:
            problem(str(error))
            continue
        found["spam" if is_junk else "ham"] += [
            (folder, key)
            for key, (arrived, size) in sorted(outlines.items(), key=lambda one: (one[1].arrived, one[0]))
            if arrived >= since and 0 < size <= largest
        ]
    places = [
        ((at + 0.5) / len(own), label, *one) for label, own in found.items() for at, one in enumerate(own)
    ]
    return ((label, folder, key) for _, label, folder, key in sorted(places, key=lambda place: place[0]))
