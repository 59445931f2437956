"""filterd password"""

import argparse
import getpass
import sys

from filterd.config import Config
from filterd.errors import InputError
from filterd.listeners.smtp import passwords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("login", metavar="ADDRESS", help="the user that reports will be credited to")


def run(args: argparse.Namespace, config: Config) -> int:
    password = (
        getpass.getpass().encode() if sys.stdin.isatty() else sys.stdin.buffer.readline().rstrip(b"\r\n")
    )
    if not password or args.login.split() != [args.login]:
        raise InputError("a login has no spaces, and its password cannot be empty")
    print(passwords.entry(args.login, password))
    return 0
