"""filterd undo"""

import argparse
from collections import Counter

from filterd.app import erasure
from filterd.cli import common, lessons
from filterd.config import Config
from filterd.errors import InputError
from filterd.learning.selection import Selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    lessons.add_selection(parser)
    common.add_yes(parser)


def run(args: argparse.Namespace, config: Config) -> int:
    chosen = lessons.selection(args, config)
    if chosen == Selection() or "" in (chosen.reporter, chosen.batch, chosen.identity):
        raise InputError(
            "say which lessons, with --reporter, --source, --label, --import, --message or --since"
        )
    with common.engine(config) as engine:
        keys, groups, returning = [], Counter[tuple[str, str, str]](), 0
        for lesson in chosen.find(engine.db, replaced_too=True):
            keys.append(lesson.key)
            is_current = chosen.has(lesson, lesson.now)
            groups[
                lesson.now.source,
                lesson.reporter or "-",
                lesson.now.label if is_current else "(since relabelled)",
            ] += 1
            returning += is_current and bool(chosen.leaves(lesson))
        if not keys:
            common.say("no lesson matches")
            return 0
        common.print_table(
            ("source", "reporter", "class", "lessons"), ((*g, n) for g, n in sorted(groups.items()))
        )
        restored = f"; {returning:,} will go back to an earlier label" if returning else ""
        print(f"This takes back {common.plural(len(keys), 'lesson')}{restored}.")
        if not common.confirmed(args):
            return 1
        print(f"took back {common.plural(erasure.undo(engine, chosen, keys), 'lesson')}")
    return 0
