"""filterd doctor"""

import argparse
from collections import Counter

from filterd import corpus
from filterd.cli import common, serve
from filterd.config import Config, values
from filterd.doctor.examination import examine


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--send-to",
        type=values.address,
        metavar="ADDRESS",
        help="also send the GTUBE test message through the proxy, to be delivered to this address",
    )
    serve.add_daemon_settings(parser)  # A daemon that was started with flags is examined with the same.


def run(args: argparse.Namespace, config: Config) -> int:
    levels = Counter[str]()
    for topic, (level, text, remedy) in examine(config, args.send_to):
        levels[level] += 1
        print(corpus.printable(f"{level:9}{topic:10}{text}"), flush=True)
        if remedy:
            print(corpus.printable(f"{'':19}{remedy}"))
    print(f"\n{common.plural(levels['FAULT'], 'fault')}, {common.plural(levels['warning'], 'warning')}")
    return 1 if levels["FAULT"] else 0
