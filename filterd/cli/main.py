"""Parse the command line, load the settings, run one command, and explain any mistake in one line."""

import argparse
import dataclasses
import gc
import importlib
import os
import sys
from typing import NoReturn

from filterd import __version__
from filterd.cli.encoding import use_utf8
from filterd.config import Config, load
from filterd.errors import FilterdError, InputError

# Each command is the module of that name, imported only when it is the one to run.
COMMANDS = {
    "serve": "run the filter",
    "train": "learn from mail that you have sorted",
    "sync": "learn from what users do in their mailboxes",
    "forget": "take back what was learned from a message",
    "check": "score messages",
    "explain": "show the tokens behind a score",
    "evaluate": "measure accuracy on your own mail, without touching the store",
    "compare": "measure other classifiers beside filterd, on your own mail",
    "topics": "group a Junk folder into campaigns",
    "status": "show the store and what the model has learned",
    "doctor": "check the whole set-up, and say how to mend it",
    "history": "search recent verdicts",
    "held": "list held mail",
    "release": "deliver a held message, and learn it as ham",
    "digest": "mail each user a list of their newly held mail",
    "lessons": "list what was learned, from whom and when",
    "undo": "take back a selection of lessons",
    "allow": "always let a sender through",
    "block": "always treat a sender's mail as spam",
    "lists": "show who is allowed and blocked",
    "erase": "remove a user's lessons, history and held mail",
    "pause": "pass all mail untagged, on every host",
    "resume": "end a pause",
    "verify": "check the tables against the lessons",
    "backup": "write the lessons, lists and held mail to a file",
    "restore": "replace the model with a backup",
    "reset": "start again with an empty model",
    "budget": "change the store's memory budget",
    "adopt": "make this config's model settings the store's",
    "console": "print a one-time link that logs an administrator in to the console",
    "password": "make a login for the console's staff, or for the feedback listener",
}
COMMON = {"redis": "URL", "state_dir": "DIR", "tag_at": "SCORE"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def add_settings(parser: argparse.ArgumentParser, metavars: dict[str, str]) -> None:
    """Give settings a flag each. One with no metavar is a switch."""
    fields = {field.name: field.metadata for field in dataclasses.fields(Config)}
    for name, metavar in metavars.items():
        about, default = fields[name]["about"], fields[name]["default"]
        flag, about = "--" + name.replace("_", "-"), f"{about} Default: {default}." if default else about
        if metavar:
            parser.add_argument(flag, dest=f"set_{name}", metavar=metavar, help=about)
        else:
            parser.add_argument(flag, dest=f"set_{name}", action="store_const", const=True, help=about)


def settings_of(args: argparse.Namespace) -> Config:
    flags = {
        name.removeprefix("set_"): value for name, value in vars(args).items() if name.startswith("set_")
    }
    return load(args.config, **flags)


def run(argv: list[str]) -> int:
    top = Parser(prog="filterd", description="A Naive Bayes spam filter for mail pipelines.")
    top.add_argument("--version", action="version", version=f"filterd {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, about in COMMANDS.items():
        parser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        if argv[:1] == [name]:
            command = importlib.import_module(f"filterd.cli.{name}")
            command.add_arguments(parser)
            parser.add_argument(
                "--config", metavar="FILE", help="Default: /etc/filterd/filterd.toml, if there."
            )
            add_settings(parser, COMMON)
    args = top.parse_args(argv or ["--help"])
    return int(command.run(args, settings_of(args)))


def main() -> NoReturn:
    use_utf8()
    # Our arrays are far too small for BLAS threads, and starting them is slow.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage.
    gc.set_threshold(50_000)
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except (FilterdError, OSError) as error:
        print(f"filterd: {error}", file=sys.stderr)
        status = 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        status = 130
    gc.freeze()  # Or leaving would take a last look at them all.
    sys.exit(status)
