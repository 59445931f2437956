"""filterd adopt"""

import argparse

from filterd import corpus
from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config, warn=False) as app:
        if differences := app.maintenance.model_differences(ADMINISTRATOR):
            print(*map(corpus.printable, differences), sep="\n")
            print("Stored lessons keep their tokens and weights. Every host will need the new settings.")
            if not common.confirmed(args):
                return 1
        app.maintenance.adopt_model_settings(ADMINISTRATOR)
        common.note(app, "adopt")
    print("the store has this config's model settings")
    return 0
