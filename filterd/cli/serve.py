"""filterd serve"""

import argparse

from filterd.app.held.holding import require_a_relay
from filterd.cli.main import add_settings, settings_of
from filterd.config import Config
from filterd.daemon.supervisor import serve
from filterd.doctor.examination import examine

LISTENERS = ("listen", "feedback_listen", "http_listen", "spamd_listen", "milter_listen", "console_listen")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_daemon_settings(parser)
    parser.add_argument(
        "--print-link", action="store_true", help="print a one-time link to the console on standard output"
    )


def add_daemon_settings(parser: argparse.ArgumentParser) -> None:
    flags = {"relay": "NEXT_HOP"} | dict.fromkeys(LISTENERS, "HOST:PORT|unix:PATH")
    add_settings(parser, flags | {"workers": "N", "reject_at": "SCORE", "hold_at": "SCORE", "observe": ""})


def run(args: argparse.Namespace, config: Config) -> int:
    def reread() -> Config:
        require_a_relay(new := settings_of(args), config.relay)
        return new

    require_a_relay(config, config.relay)
    serve(config, reread, lambda: examine(config, None), args.print_link)
    return 0
