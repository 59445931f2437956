"""The mailboxes that the settings name."""

from filterd.config import Config
from filterd.errors import InputError
from filterd.mailboxes import maildir_pattern
from filterd.mailboxes.mailbox import Account
from filterd.net import tls


def accounts(config: Config) -> list[Account]:
    if config.maildirs and config.imap:
        raise InputError("give either maildirs or imap, not both")
    if config.maildirs:
        return maildir_pattern.accounts(config.maildirs)
    if not config.imap:
        raise InputError("say where the mailboxes are, with --maildirs PATTERN or --imap URL")
    from filterd.mailboxes import imap  # The daemon has no use for the library.

    server = imap.Server.parse(config.imap)
    if not config.imap_password:
        raise InputError("the IMAP login needs a password; set FILTERD_IMAP_PASSWORD")
    context = tls.for_client(config.imap_ca, "imap_ca")
    return imap.accounts(server, config.imap_password, context, _users(config))


def _users(config: Config) -> list[str] | None:
    if not config.imap_users:
        return None
    try:
        lines = config.imap_users.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not UTF-8 text"
        raise InputError(f"cannot read imap_users {config.imap_users}: {cause}") from None
    if not (users := [name for line in lines if (name := line.strip()) and not name.startswith("#")]):
        raise InputError(f"imap_users {config.imap_users} names no user")
    return list(dict.fromkeys(users))
