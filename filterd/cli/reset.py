"""filterd reset"""

import argparse

from filterd.cli import common
from filterd.config import Config
from filterd.store import maintenance
from filterd.store.head import read_head


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    with common.store(config) as db:
        lessons = common.plural(sum(read_head(db).by_share("count").values()), "lesson")
        print(f"This discards {lessons}, and every running daemon drops its copy of the model.")
        if not common.confirmed(args):
            return 1
        maintenance.reset(db)
    print("the model is empty")
    return 0
