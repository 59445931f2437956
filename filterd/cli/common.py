"""What several commands share: opening the store, naming a time, asking first, printing."""

import argparse
import os
import pwd
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from unicodedata import east_asian_width

from filterd import corpus
from filterd.app import ADMINISTRATOR, App
from filterd.app.access.audit import COMMAND, Who
from filterd.cli.sources import Sources
from filterd.config import Config, values
from filterd.errors import InputError

USER = "ADDRESS|@DOMAIN"
PATH_HELP = "a message, an mbox, a Maildir, a folder of messages, or - for standard input"
TIME_HELP = "a local time such as 2027-01-31T09:00, or an age such as 2h or 3d"


def say(text: str) -> None:
    print(f"filterd: {corpus.printable(text)}", file=sys.stderr)


@contextmanager
def app(config: Config, warn: bool = True) -> Iterator[App]:
    """`warn` is off for the commands that show or end the store's alarms themselves."""
    say(f"store: {App.describe_store(config)}")
    with App.open(config) as opened:
        for alarm in opened.overview.alarms(ADMINISTRATOR) if warn else ():
            say(f"warning: {alarm}")
        yield opened


def note(opened: App, action: str, user: str = "", detail: object = "") -> None:
    """Put what a command has changed in the console's log of who did what."""
    account = str(os.getuid())
    with suppress(KeyError):  # A container may have no name for it.
        account = pwd.getpwuid(os.getuid()).pw_name
    opened.audit.note(Who(os.environ.get("SUDO_USER") or account, COMMAND), action, user, str(detail))


def listed(paths: Sequence[str]) -> Sources:
    sources = Sources()
    for path in paths:
        sources.items += corpus.messages(path, problem=sources.problem, note=sources.note)
    return sources


def readable(items: Iterable[corpus.Item], sources: Sources) -> Iterator[tuple[corpus.Item, bytes]]:
    """One that cannot be read is named, and the rest go on."""
    for item in items:
        try:
            raw = item.read()
            if not raw or raw.isspace():
                raise InputError(f"{item.name}: the message is empty")
        except InputError as error:
            sources.problem(str(error))
        else:
            yield item, raw


def moment(text: str) -> float:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        pass
    try:
        if text[-1:].isalpha():
            return time.time() - values.seconds(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected {TIME_HELP}, not {text!r}")


def add_time_range(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--since", type=moment, metavar="TIME", help=TIME_HELP)
    parser.add_argument("--until", type=moment, metavar="TIME", help="the same; the time itself is left out")


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def add_yes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", "-y", action="store_true", help="go ahead without asking")


def confirmed(args: argparse.Namespace) -> bool:
    if args.yes:
        return True
    if sys.stdin.isatty():
        print("Go ahead? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return True
    say("nothing was changed" + ("" if sys.stdin.isatty() else "; add --yes to go ahead"))
    return False


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [heading, *([corpus.printable(str(cell)) for cell in row] for row in rows)]
    widths = [min(40, max(map(_width, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def _width(text: str) -> int:
    """On a terminal, where a Chinese character takes two columns."""
    return len(text) if text.isascii() else len(text) + sum(east_asian_width(char) in "WF" for char in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
