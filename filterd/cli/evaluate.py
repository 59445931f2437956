"""filterd evaluate: measure accuracy on labelled mail, with a model that lives only in memory."""

import argparse
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

from filterd.cli import measuring, progress, sources
from filterd.config import Config
from filterd.corpus import Item, by_date
from filterd.errors import InputError
from filterd.evaluation import run as runs
from filterd.evaluation import terminal
from filterd.evaluation.classes import Classes, classes_of
from filterd.evaluation.figures import SIDES, Figures, figures
from filterd.evaluation.learner import Learner
from filterd.evaluation.replay import Feedback, Replay, split
from filterd.evaluation.report.evaluation import report
from filterd.evaluation.roc import Roc


def add_arguments(parser: argparse.ArgumentParser) -> None:
    sources.add_arguments(parser)
    add = parser.add_argument_group("method", "By default each message is judged, then learned.").add_argument
    for flag, least, about in (
        ("--delay", 0, "learn each message only after N more have been judged"),
        ("--wrong-every", 1, "report messages N, 2N, ... with the wrong label"),
        ("--errors-only-after", 0, "after N messages, report only mistakes"),
        ("--seed", 0, "choose another random split for --holdout (default: 0)"),
    ):
        add(flag, type=measuring.whole_number(least), metavar="N", help=about)
    add(
        "--holdout",
        type=measuring.share,
        metavar="F",
        help="judge only this share, such as 0.2, after learning the rest",
    )
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the figures as JSON")
    add("--scores", type=Path, metavar="OUT", help="write `spam|ham SCORE` for each message judged")
    add("--report", type=Path, metavar="FILE.html", help="write one self-contained page with charts")


def run(args: argparse.Namespace, config: Config) -> int:
    measuring.check_flags(args)
    found = sources.load(args)
    items = by_date(progress.bar(found.items, "Dating")) if args.spam or args.ham else found.items
    classes = classes_of(items, config)
    if not classes.sided:
        if args.scores:
            raise InputError(
                "--scores needs both spam and ham; give the labels sides with `classes` in the config"
            )
        found.note("the labels do not include both spam and ham, so only categories are measured")

    feedback = Feedback(args.delay or 0, args.wrong_every, args.errors_only_after)
    replay = Replay(Learner(config), classes, feedback, found.problem)
    if args.holdout:
        learn, held = split(items, args.holdout, args.seed or 0)
        result = runs.holdout(replay, learn, held, progress.bar, curve=bool(args.report))
    else:
        if _unmixed(items, classes):
            found.note(
                "nearly all of one class comes before the other, which distorts a replay; try --holdout 0.2"
            )
        result = runs.online(replay, items, progress.bar, curve=bool(args.report))

    summary = figures(result.outcomes, classes, config.tag_at)
    method = _method(args, result, summary, found.problems)
    if args.scores:
        measuring.write(args.scores, "".join(f"{SIDES[o.spam]} {o.score!r}\n" for o in result.outcomes))
    if args.report:
        measuring.write(args.report, report([measuring.subject(args, config), method], result, summary))
    if args.json:
        print(json.dumps({"method": method, "problems": found.problems, **dataclasses.asdict(summary)}))
    else:
        print(terminal.text(method, summary))
    return 1 if found.problems else 0


def _unmixed(items: Sequence[Item], classes: Classes) -> bool:
    """Whether a message's place in the run all but gives its class away."""
    if not classes.sided or len(items) < 20:
        return False
    ham, spam = (
        [n for n, item in enumerate(items) if (item.label in classes.spam) == side] for side in (0, 1)
    )
    return not 5 < Roc(ham, spam).area().percent < 95


def _method(args: argparse.Namespace, result: runs.Run, summary: Figures, problems: int) -> str:
    if args.holdout:
        held = f"judged {summary.messages:,} held out at random (seed {args.seed or 0})"
        sentences = [f"Learned {result.learned_first:,} messages, then {held}."]
    else:
        order = "by date" if args.spam or args.ham else "in the order given"
        sentences = [f"Replayed {summary.messages:,} messages {order}: each was judged, then reported."]
    if args.delay:
        sentences.append(f"Reports came {args.delay:,} messages late.")
    if args.wrong_every:
        sentences.append(f"One report in {args.wrong_every:,} was wrong.")
    if args.errors_only_after is not None:
        sentences.append(f"After {args.errors_only_after:,} messages only mistakes were reported.")
    if summary.unscored:
        sentences.append(f"Scored 0 because the model was still untrained: {summary.unscored:,}.")
    if summary.repeats:
        sentences.append(f"Copies of a message already learned: {summary.repeats:,}.")
    if problems:
        sentences.append(f"Files or rows that could not be read: {problems:,}.")
    return " ".join(sentences)
