"""filterd budget"""

import argparse

from filterd.app import ADMINISTRATOR
from filterd.cli import common
from filterd.config import Config, values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "such as 500MB. Default: the config's budget, or else the store's"
    parser.add_argument("size", metavar="SIZE", nargs="?", type=values.size, help=about)
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config) as app:
        resize = app.maintenance.plan_budget(ADMINISTRATOR, args.size)
        if resize.losses:
            print(f"A budget of {values.size_as_text(resize.after)} evicts lessons for good:")
            rows = [(s.source, s.label, f"{s.lessons:,}", f"about {lost:,}") for s, lost in resize.losses]
            common.print_table(("source", "class", "lessons", "would go"), rows)
            if not common.confirmed(args):
                return 1
        evicted = app.maintenance.set_budget(ADMINISTRATOR, resize)
        common.note(app, "budget", detail=values.size_as_text(resize.after))
    print(f"the budget is {values.size_as_text(resize.after)}; evicted {common.plural(evicted, 'lesson')}")
    if config.budget not in (None, resize.after):
        common.say("the config names another budget; change it there too")
    return 0
