"""filterd check"""

import argparse
import json

from filterd import corpus
from filterd.app import ADMINISTRATOR, App, Checked
from filterd.cli import common
from filterd.cli.main import add_settings
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help=common.PATH_HELP)
    parser.add_argument("--json", action="store_true", help="a JSON line per message")
    add_envelope(parser)


def add_envelope(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--user", metavar=common.USER, help="score it as mail to this recipient")
    parser.add_argument("--sender", default="", metavar="ADDRESS", help="the envelope sender, for site rules")
    parser.add_argument("--client", default="", metavar="IP", help="the sending host, for site rules")
    add_settings(parser, {"reject_at": "SCORE"})


def run(args: argparse.Namespace, config: Config) -> int:
    found = common.listed(args.paths)
    with common.app(config) as app:
        load_model(app)
        for item, raw in common.readable(found.items, found):
            checked = app.filtering.check(ADMINISTRATOR, raw, args.user, args.sender, args.client)
            print(
                json.dumps({"path": item.name, **checked.summary()})
                if args.json
                else line(item.name, checked)
            )
    return 1 if found.problems else 0


def load_model(app: App) -> None:
    app.load_model()
    if app.is_paused:
        common.say("paused: mail is unscored until `filterd resume`")
    elif not app.is_trained:
        common.say("the model is untrained: teach it ham and spam with `filterd train`")


def line(name: str, checked: Checked) -> str:
    notes = [*filter(None, [checked.category]), *checked.rules]
    return corpus.printable(
        f"{checked.verdict:8} {checked.score:7.2f}  {name}{''.join(f'  [{n}]' for n in notes)}"
    )
