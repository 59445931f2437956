"""filterd pause"""

import argparse

from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace, config: Config) -> int:
    pausing = args.command == "pause"
    with common.app(config) as app:
        app.maintenance.set_paused(ADMINISTRATOR, pausing)
        common.note(app, args.command)
    print("paused: mail passes untagged, and users' reports wait" if pausing else "resumed")
    return 0
