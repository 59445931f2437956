"""filterd sync"""

import argparse

from filterd.app import ADMINISTRATOR, Pass
from filterd.cli import common, mailboxes
from filterd.cli.main import add_settings
from filterd.config import Config

REPORTS = {"junked": "moved to Junk", "rescued": "rescued from Junk"}
EVIDENCE = {"kept": "read and kept", "answered": "answered", "sent": "sent", "left_in_junk": "left in Junk"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mailboxes.add_arguments(parser)
    add_settings(parser, {"sweep": ""})
    parser.add_argument("--undo-sweep", metavar="ID", help="move back what the pass with this ID swept")
    parser.add_argument("--dry-run", action="store_true", help="count what would be done, and change nothing")


def run(args: argparse.Namespace, config: Config) -> int:
    done = Pass(args.dry_run, common.say)
    with common.app(mailboxes.chosen(args, config)) as app:
        if args.undo_sweep is not None:
            app.sync.undo_sweep(ADMINISTRATOR, done, args.undo_sweep)
            moved = common.plural(done.counts["returned"], "message")
            print(f"{'would move' if done.is_dry else 'moved'} {moved} back to the inbox")
            return mailboxes.exit_status(done)
        try:
            app.sync.run(ADMINISTRATOR, done, config.sweep, mailboxes.bar)
        finally:
            if done.mailboxes:
                _tell(done, config.sweep)
        if not app.is_trained and not done.is_dry:
            common.say("the model is still untrained: it needs both ham and spam")
    return mailboxes.exit_status(done)


def _tell(done: Pass, sweep: bool) -> None:
    print(f"looked at {common.plural(done.messages, 'message')} in {mailboxes.count(done.mailboxes)}")
    if done.is_paused:
        print("filterd is paused; the first pass after `filterd resume` learns what happens meanwhile")
        return
    verb, has_learned = "would learn" if done.is_dry else "learned", False
    for kind, names in ("reports", REPORTS), ("evidence", EVIDENCE):
        if parts := [f"{done.counts[name]:,} {words}" for name, words in names.items() if done.counts[name]]:
            print(f"{verb} as {kind}: {', '.join(parts)}")
            has_learned = True
    if not has_learned:
        print(f"{verb} nothing new")
    elif not done.is_dry:
        print(f"to take it back: filterd undo --import {done.id}")
    if sweep:
        print(
            f"{'would sweep' if done.is_dry else 'swept'} {common.plural(done.counts['swept'], 'message')} to Junk"
        )
    if done.counts["swept"] and not done.is_dry:
        print(f"to move them back: filterd sync --undo-sweep {done.id}")
