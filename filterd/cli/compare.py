"""filterd compare: train filterd and other classifiers on one split of labelled mail."""

import argparse
import dataclasses
import json
from pathlib import Path

from tqdm import tqdm

from filterd.cli import measuring, progress, sources
from filterd.config import Config
from filterd.evaluation import terminal
from filterd.evaluation.classes import classes_of
from filterd.evaluation.learner import Learner
from filterd.evaluation.replay import Feedback, Replay, split


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    add = parser.add_argument_group("method").add_argument
    add("--holdout", type=measuring.share, default=0.2, metavar="F", help="the share to judge (default: 0.2)")
    add_sampling(parser)
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the figures as JSON")
    add("--report", type=Path, metavar="FILE.html", help="write one self-contained page with charts")
    parser.set_defaults(delay=None, scores=None)  # Flags of `evaluate`, whose checks these share.


def add_sampling(parser: argparse.ArgumentParser) -> None:
    for flag, least, default, about in (
        ("--limit", 10, 20_000, "of more messages than this, take a random sample"),
        ("--seed", 0, 0, "make other random choices"),
    ):
        about += f" (default: {default})"
        parser.add_argument(
            flag, type=measuring.whole_number(least), default=default, metavar="N", help=about
        )


def run(args: argparse.Namespace, config: Config) -> int:
    from filterd.lab import comparison, matrix, standings

    measuring.check_flags(args)
    found = sources.load(args)
    classes = classes_of(found.items, config)
    items = [found.items[at] for at in matrix.sample([i.label for i in found.items], args.limit, args.seed)]
    learner, occurrences = Learner(config), matrix.Occurrences(config)
    replay = Replay(learner, classes, Feedback(), found.problem)
    learn, held = (
        comparison.examples(replay.read(progress.bar(part, "Reading")), occurrences)
        for part in split(items, args.holdout, args.seed)
    )
    contest = comparison.Comparison(learn, held, classes)
    entries = [contest.ours(learner)]
    entries += tqdm(contest.theirs(args.seed), "Comparing", unit=" rivals", disable=None, leave=False)
    results = [result for result, _ in entries]

    method = f"Took a sample of {len(items):,} from {len(found.items):,}. " if items != found.items else ""
    method += (
        f"Learned {len(learn):,} messages, then judged {len(held):,} held out at random (seed {args.seed}). "
    )
    if classes.by_category:
        method += f"Accuracy is among {len(classes.names)} classes; precision and recall are their means."
    else:
        method += "Precision and recall are of spam. filterd takes any score above 0 as spam."
    if args.report:
        measuring.write(args.report, standings.report([measuring.subject(args, config), method], entries))
    if args.json:
        rows = [dataclasses.asdict(result) for result in results]
        print(json.dumps({"method": method, "problems": found.problems, "results": rows}))
    else:
        print(terminal.paragraph(method), terminal.grid(standings.table(results)), sep="\n\n")
    return 1 if found.problems else 0
