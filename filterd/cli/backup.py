"""filterd backup"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from filterd.app import ADMINISTRATOR, App
from filterd.cli import common
from filterd.config import Config
from filterd.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="where to write it, or - for standard output")


def run(args: argparse.Namespace, config: Config) -> int:
    file = Path(args.file)
    if file.is_dir():
        raise InputError(f"{file} is a folder; name a file in it")
    with common.app(config) as app:
        if args.file == "-":
            app.maintenance.backup(ADMINISTRATOR, sys.stdout.buffer)
        elif file.exists() and not file.is_file():
            with file.open("wb") as pipe:
                app.maintenance.backup(ADMINISTRATOR, pipe)
        else:
            _replace(app, file.resolve())
            print(f"wrote {file} ({file.stat().st_size:,} bytes)")
    return 0


def _replace(app: App, file: Path) -> None:
    """An earlier backup of that name stays whole until the new one is."""
    try:
        descriptor, name = tempfile.mkstemp(dir=file.parent, prefix=f".{file.name}.")
    except OSError as error:
        raise InputError(f"cannot write in {file.parent}: {error.strerror}") from None
    try:
        with os.fdopen(descriptor, "wb") as draft:
            app.maintenance.backup(ADMINISTRATOR, draft)
            draft.flush()
            os.fsync(descriptor)
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)
