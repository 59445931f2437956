"""filterd topics: group spam into campaigns, and say how much of each the model catches."""

import argparse
import dataclasses
import json
from typing import TYPE_CHECKING

from filterd import corpus
from filterd.app import ADMINISTRATOR, Verdict
from filterd.cli import common, measuring, progress
from filterd.cli.compare import add_sampling
from filterd.config import Config
from filterd.errors import InputError
from filterd.evaluation import describe

if TYPE_CHECKING:
    from filterd.lab.campaigns import Campaign


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="*", help=common.PATH_HELP)
    add("--table", metavar="FILE", action="append", default=[], help="CSV or TSV; its labels are ignored")
    add("--method", choices=("lsa", "plsa", "lda"), default="lsa", help="default: lsa")
    add(
        "--topics",
        type=measuring.whole_number(1),
        default=20,
        metavar="N",
        help="most campaigns (default: 20)",
    )
    add_sampling(parser)
    add("--json", action="store_true", help="print the campaigns as JSON, with their messages")


def run(args: argparse.Namespace, config: Config) -> int:
    from filterd.lab import campaigns, matrix

    if not args.paths and not args.table:
        raise InputError("name some mail, such as a Junk folder, or a --table")
    found = common.listed(args.paths)
    for file in args.table:
        found.items += corpus.table(file, problem=found.problem, note=found.note)
    if not found.items:
        raise InputError("found no message to group")
    items = [found.items[at] for at in matrix.sample([None] * len(found.items), args.limit, args.seed)]
    if len(items) < len(found.items):
        common.say(f"took a sample of {len(items):,} from {len(found.items):,}")

    wording, documents = campaigns.Wording(config), []
    with common.app(config) as app:
        app.load_model()
        if not (scoring := app.is_trained and not app.is_paused):
            common.say("the model is untrained or paused, so there is no share caught")
        for item, raw in common.readable(progress.bar(items, "Reading"), found):
            checked = app.filtering.check(ADMINISTRATOR, raw)
            caught = checked.verdict is Verdict.SPAM if scoring else None
            documents.append(
                campaigns.Document(item.name, describe.title(checked.raw), wording(checked.raw), caught)
            )
    groups = campaigns.campaigns(documents, args.method, args.topics, args.seed)
    ungrouped = len(documents) - sum(group.size for group in groups)
    if args.json:
        counts = {"messages": len(documents), "ungrouped": ungrouped, "problems": found.problems}
        print(json.dumps({"method": args.method, **counts, "campaigns": [*map(dataclasses.asdict, groups)]}))
    else:
        print(f"{common.plural(len(groups), 'campaign')} in {len(documents):,} messages, by {args.method}.")
        if ungrouped:
            print(f"Left out for sharing no word with the rest: {ungrouped:,}.")
        for number, group in enumerate(groups, 1):
            _show(number, group, len(documents))
    return 1 if found.problems else 0


def _show(number: int, campaign: "Campaign", total: int) -> None:
    caught = "" if campaign.caught is None else f", {campaign.caught:.1%} caught"
    print(f"\n{number}. {common.plural(campaign.size, 'message')} ({campaign.size / total:.1%}){caught}")
    for line in " ".join(campaign.words), *(f"> {subject}" for subject in campaign.subjects):
        print(f"   {corpus.printable(line)}")
