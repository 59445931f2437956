"""filterd console"""

import argparse

from filterd.app import ADMINISTRATOR
from filterd.app.access.sessions import link_to
from filterd.cli import common
from filterd.cli.main import add_settings
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, {"console_listen": "HOST:PORT"})


def run(args: argparse.Namespace, config: Config) -> int:
    start = link_to(config.console_url, config.console_listen, "")
    with common.app(config) as app:
        print(start + app.sessions.new_link(ADMINISTRATOR))
        common.note(app, "link")
    common.say("this link logs an administrator in, once, within an hour")
    return 0
