"""The flags that say where the users' mailboxes are, for `sync` and `train`."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from filterd.app import Pass
from filterd.cli import common, progress
from filterd.cli.main import add_settings
from filterd.config import Config

T = TypeVar("T")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, {"maildirs": "PATTERN", "imap": "URL", "imap_users": "FILE", "imap_ca": "FILE"})


def are_named(args: argparse.Namespace) -> bool:
    return args.set_maildirs is not None or args.set_imap is not None


def chosen(args: argparse.Namespace, config: Config) -> Config:
    """A flag for one kind of mailbox sets aside what the config says of the other."""
    return replace(config, maildirs=args.set_maildirs, imap=args.set_imap) if are_named(args) else config


def bar(accounts: Sequence[T]) -> Iterable[T]:
    return progress.bar(accounts, "Reading", " mailboxes")


def count(number: int) -> str:
    return f"{number:,} mailbox{'' if number == 1 else 'es'}"


def exit_status(run: Pass) -> int:
    if run.unreadable:
        common.say(f"{len(run.unreadable):,} of {count(run.mailboxes)} could not be read")
    return 1 if run.unreadable else 0
