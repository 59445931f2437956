"""filterd allow"""

import argparse
import sys

from filterd import corpus
from filterd.app import ADMINISTRATOR
from filterd.app.lists import SITE, parse_sender
from filterd.cli import common
from filterd.config import Config
from filterd.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "or - to read them from standard input, one on each line"
    parser.add_argument("senders", nargs="+", metavar=common.USER, help=about)
    parser.add_argument(
        "--user", metavar=common.USER, help="for this user or domain. Default: the whole site"
    )
    parser.add_argument("--remove", action="store_true", help="take them off the list")


def run(args: argparse.Namespace, config: Config) -> int:
    kind, senders = args.command, _from_input() if args.senders == ["-"] else args.senders
    if args.user == "":
        raise InputError("--user is empty; leave it out to mean the whole site")
    owner, whose = args.user or SITE, corpus.printable(args.user or "the whole site")
    with common.app(config) as app:
        if args.remove:
            removed = app.lists.remove_all(ADMINISTRATOR, senders, owner, kind)
            common.note(app, "unlist", owner, senders[0] if len(senders) == 1 else removed)
            print(f"removed {common.plural(removed, 'sender')} from the {kind} list of {whose}")
            return 0
        entries = app.lists.add_all(ADMINISTRATOR, kind, senders, owner)
        common.note(app, kind, owner, entries[0].sender if len(entries) == 1 else len(entries))
    named = (
        corpus.printable(entries[0].sender) if len(entries) == 1 else common.plural(len(entries), "sender")
    )
    print(f"{kind}ed {named} for {whose}")
    if kind == "allow" and not config.authserv_ids:
        common.say("anyone can forge a sender, so this only lowers the score until you set authserv_ids")
    return 0


def _from_input() -> list[str]:
    senders = []
    for number, line in enumerate(sys.stdin.buffer.read().decode("utf-8-sig", "replace").splitlines(), 1):
        if (line := line.strip().rstrip(",;")) and not line.startswith("#"):
            try:
                senders.append(parse_sender(line[1:-1] if line[0] == line[-1] == '"' else line))
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
    if not senders:
        raise InputError("standard input names no sender")
    return senders
