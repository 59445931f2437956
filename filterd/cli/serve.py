"""filterd serve"""

import argparse

from filterd.app.holding import require_a_relay
from filterd.cli.main import add_settings, settings_of
from filterd.config import Config
from filterd.daemon.supervisor import serve

LISTENERS = ("listen", "feedback_listen", "http_listen", "spamd_listen", "milter_listen")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags = {"relay": "NEXT_HOP"} | dict.fromkeys(LISTENERS, "HOST:PORT|unix:PATH")
    add_settings(parser, flags | {"workers": "N", "reject_at": "SCORE", "hold_at": "SCORE", "observe": ""})


def run(args: argparse.Namespace, config: Config) -> int:
    def reread() -> Config:
        require_a_relay(new := settings_of(args), config.relay)
        return new

    require_a_relay(config, config.relay)
    serve(config, reread)
    return 0
