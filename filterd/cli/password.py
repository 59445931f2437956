"""filterd password"""

import argparse
import getpass
import sys

from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config
from filterd.errors import InputError
from filterd.listeners.smtp import passwords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "without an option, the user that reports on the feedback listener will be credited to"
    parser.add_argument("login", metavar="LOGIN", nargs="?", help=about)
    staff = parser.add_argument_group("logins for the console").add_mutually_exclusive_group()
    staff.add_argument("--administrator", action="store_true", help="make or change an administrator's")
    staff.add_argument(
        "--help-desk",
        nargs="+",
        action="extend",
        metavar="DOMAIN",
        help="the same, for these domains' help desk",
    )
    staff.add_argument("--remove", action="store_true", help="remove it, and end its sessions")
    staff.add_argument("--list", action="store_true", help="show them all")


def run(args: argparse.Namespace, config: Config) -> int:
    if args.list:
        with common.app(config) as app:
            staff = app.logins.staff(ADMINISTRATOR).items()
        common.print_table(("login", "role", "domains"), ((k, v.role, " ".join(v.names)) for k, v in staff))
    elif args.login is None:
        raise InputError("name the login first, as in `filterd password ann --help-desk example.org`")
    elif args.remove:
        with common.app(config) as app:
            login = app.logins.remove_staff(ADMINISTRATOR, args.login)
            common.note(app, "remove-login", detail=login)
        print(f"removed {login}")
    elif args.administrator or args.help_desk:
        password = _password(twice=True).decode(errors="surrogateescape")
        with common.app(config) as app:
            login = app.logins.set_staff(ADMINISTRATOR, args.login, password, args.help_desk or [])
            common.note(app, "set-login", detail=login)
        print(
            f"{login} can log in to the console as {'the help desk' if args.help_desk else 'an administrator'}"
        )
    elif (secret := _password()) and args.login.split() == [args.login]:
        print(passwords.entry(args.login, secret))
    else:
        raise InputError("a login has no spaces, and its password cannot be empty")
    return 0


def _password(twice: bool = False) -> bytes:
    if not sys.stdin.isatty():
        return sys.stdin.buffer.readline().rstrip(b"\r\n")
    password = getpass.getpass()
    if twice and getpass.getpass("The same again: ") != password:
        raise InputError("the two passwords differ")
    return password.encode()
