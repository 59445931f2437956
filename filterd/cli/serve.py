"""filterd serve"""

import argparse

from filterd.cli.main import add_settings, settings_of
from filterd.config import Config
from filterd.daemon.supervisor import serve

LISTENERS = ("listen", "feedback_listen", "http_listen", "spamd_listen", "milter_listen")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = {"relay": "NEXT_HOP"} | dict.fromkeys(LISTENERS, "HOST:PORT|unix:PATH")
    add_settings(parser, flags | {"workers": "N", "reject_at": "SCORE", "observe": ""})


def run(args: argparse.Namespace, config: Config) -> int:
    serve(config, lambda: settings_of(args))
    return 0
