"""filterd reset"""

import argparse

from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config, warn=False) as app:
        lessons = common.plural(app.maintenance.count_lessons(ADMINISTRATOR), "lesson")
        print(f"This discards {lessons}, and every running daemon drops its copy of the model.")
        if not common.confirmed(args):
            return 1
        app.maintenance.reset(ADMINISTRATOR)
        common.note(app, "reset")
    print("the model is empty")
    return 0
