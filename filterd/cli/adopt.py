"""filterd adopt"""

import argparse

from filterd import corpus
from filterd.cli import common
from filterd.config import Config
from filterd.learning.terms import Terms
from filterd.store.head import read_head


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    terms = Terms(config)
    with common.store(config) as db:
        if differences := terms.model_differences(read_head(db)):
            print(*map(corpus.printable, differences), sep="\n")
            print("Stored lessons keep their tokens and weights. Every host will need the new settings.")
            if not common.confirmed(args):
                return 1
        terms.adopt(db)
    print("the store has this config's model settings")
    return 0
