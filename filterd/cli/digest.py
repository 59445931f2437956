"""filterd digest"""

import argparse

from filterd.app import ADMINISTRATOR
from filterd.app.held.digests import Outcome
from filterd.cli import common
from filterd.cli.main import add_settings
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, {"relay": "NEXT_HOP"})


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config) as app:
        outcomes = app.digests.send(ADMINISTRATOR)
    print(f"sent {common.plural(outcomes[Outcome.SENT], 'digest')}")
    if strangers := outcomes[Outcome.NOT_OURS]:
        common.say(f'left out {common.plural(strangers, "recipient")} outside "domains", or with no mailbox')
    if failed := outcomes[Outcome.FAILED]:
        common.say(f"the next hop refused {common.plural(failed, 'digest')}; the next run tries again")
    return int(failed > 0)
