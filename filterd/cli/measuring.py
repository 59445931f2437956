"""What `evaluate`, `compare` and `topics` share: reading their flags, and writing results."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from filterd.cli import sources
from filterd.config import Config
from filterd.corpus import printable
from filterd.errors import InputError


def whole_number(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
        return int(text)

    return read


def share(text: str) -> float:
    try:
        share = float(text)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.2")
    return share


def check_flags(args: argparse.Namespace) -> None:
    """Find mistakes now, not at the end of a long run."""
    if args.holdout and args.delay:
        raise InputError("--delay has no meaning with --holdout, which learns everything first")
    if args.seed is not None and not args.holdout:
        raise InputError("--seed needs --holdout; a replay has no chance in it")
    taken = {Path(path).resolve() for path in sources.paths(args)}
    for path in filter(None, (args.scores, args.report)):
        if path.resolve() in taken:
            raise InputError(f"{path}: named twice; writing to it would destroy what is there")
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file to write")
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"{path}: no permission to write it")
        taken.add(path.resolve())


def subject(args: argparse.Namespace, config: Config) -> str:
    paths = sources.paths(args)
    named = ", ".join(paths[:4]) + (f" and {len(paths) - 4:,} more" if len(paths) > 4 else "")
    return printable(f"Mail from {named}. Model: {config.events}, {config.training} training.")


def write(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
