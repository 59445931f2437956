"""The users' mailboxes, as Maildirs or over IMAP, behind the one interface in mailbox.py."""
