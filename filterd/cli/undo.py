"""filterd undo"""

import argparse

from filterd.app import ADMINISTRATOR
from filterd.cli import common, lessons
from filterd.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lessons.add_selection(parser)
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    with common.app(config) as app:
        plan = app.lessons.plan_undo(ADMINISTRATOR, lessons.query_of(args))
        if not plan.keys:
            common.say("no lesson matches")
            return 0
        rows = [
            (source, reporter or "-", label or "(since relabelled)", count)
            for (source, reporter, label), count in plan.counts.items()
        ]
        common.print_table(("source", "reporter", "class", "lessons"), sorted(rows))
        restored = f"; {plan.returning:,} will go back to an earlier label" if plan.returning else ""
        print(f"This takes back {common.plural(len(plan.keys), 'lesson')}{restored}.")
        if not common.confirmed(args):
            return 1
        count = app.lessons.undo(ADMINISTRATOR, plan)
        common.note(app, "undo", plan.query.reporter or "", f"{count} {plan.query.import_id or ''}".strip())
    print(f"took back {common.plural(count, 'lesson')}")
    return 0
