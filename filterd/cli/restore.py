"""filterd restore"""

import argparse
import sys
from pathlib import Path

from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config, values
from filterd.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a backup, or - for standard input")
    parser.add_argument(
        "--replace", "--force", action="store_true", help="discard the lessons that the store holds"
    )


def run(args: argparse.Namespace, config: Config) -> int:
    try:
        file = sys.stdin.buffer if args.file == "-" else Path(args.file).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {args.file}: {error.strerror}") from None
    with file, common.app(config, warn=False) as app:
        name = "standard input" if args.file == "-" else args.file
        count, raised = app.maintenance.restore(ADMINISTRATOR, file, name, args.replace)
        common.note(app, "restore")
    print(f"restored {common.plural(count, 'lesson')}")
    if raised:
        print(
            f"raised the budget to {values.size_as_text(raised)} to hold them; `filterd budget SIZE` lowers it"
        )
    return 0
