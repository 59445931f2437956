"""filterd pause"""

import argparse

from filterd.cli import common
from filterd.config import Config
from filterd.store import maintenance


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace, config: Config) -> int:
    pausing = args.command == "pause"
    with common.store(config) as db:
        maintenance.set_paused(db, pausing)
    print("paused: mail passes untagged, and users' reports wait" if pausing else "resumed")
    return 0
