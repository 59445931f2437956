"""Reproduce the figures in docs/accuracy.md.

    python benchmarks/accuracy.py CORPORA [--only SECTION ...] [--cache DIR]

CORPORA holds the folders spamassassin, enron1, enron2, enron3 and zh-sms, each with an `index`, and the
tables sms-spam.csv and zh-categories.tsv. bogofilter is run beside filterd if it is installed.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import geometric_mean, mean

from filterd import corpus
from filterd.bayes import Model, Personal, PersonalLesson, Settings
from filterd.config import Config
from filterd.evaluation.roc import Roc
from filterd.mail import stamp
from filterd.tokens import Tokenizer
from filterd.tokens.fields import Features

ENGLISH = ("spamassassin", "enron1", "enron2", "enron3")
TAG_AT = Config().tag_at
WARM_UP = 500
TAUGHT = 3000
SEEDS = range(5)

Scores = list[tuple[str, float]]
Lesson = tuple[str, Features]


@dataclass(frozen=True)
class Feedback:
    title: str
    wrong_every: int = 0
    errors_only_after: int = 0

    @property
    def flags(self) -> list[str]:
        given = {"--wrong-every": self.wrong_every, "--errors-only-after": self.errors_only_after}
        return [f"{flag}={value}" for flag, value in given.items() if value]


FULL = Feedback("Every message reported")
FEEDBACK = (FULL, Feedback("1 report in 33 wrong", 33), Feedback("Only mistakes reported", 0, WARM_UP))


def evaluate(*arguments: object) -> str:
    command = [sys.executable, "-m", "filterd", "evaluate", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def read_scores(path: Path) -> Scores:
    return [(label, float(score)) for label, score in map(str.split, path.read_text().splitlines())]


@cache
def filterd_scores(folder: Path, feedback: Feedback) -> Scores:
    with tempfile.NamedTemporaryFile() as out:
        evaluate("--index", folder / "index", "--scores", out.name, *feedback.flags)
        return read_scores(Path(out.name))


def bogofilter_scores(folder: Path, feedback: Feedback, kept: Path) -> Scores:
    path = kept / "".join([folder.name, *feedback.flags, ".bogofilter"])
    if not path.exists():
        path.write_text("".join(f"{label} {score}\n" for label, score in run_bogofilter(folder, feedback)))
    return read_scores(path)


def run_bogofilter(folder: Path, feedback: Feedback) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as words:
        command = ["bogofilter", "-C", "-d", words]
        for number, (label, raw) in enumerate(messages(folder), 1):
            answer = subprocess.run([*command, "-TT"], input=raw, capture_output=True).stdout
            score = float(answer) - 0.52 if answer else 0.0  # 0.52 is its "no evidence".
            yield label, score
            wrong = bool(feedback.wrong_every) and number % feedback.wrong_every == 0
            as_spam = (label == "spam") != wrong
            if not 0 < feedback.errors_only_after < number or (score > 0) != as_spam:
                subprocess.run([*command, "-s" if as_spam else "-n"], input=raw, capture_output=True)


def messages(folder: Path) -> list[tuple[str, bytes]]:
    items = corpus.index(str(folder / "index"), problem=sys.exit, note=print)
    return [(str(item.label), item.read()) for item in items]


@cache
def lessons(folder: Path) -> list[Lesson]:
    tokenizer = Tokenizer()
    return [(label, tokenizer.features(raw)) for label, raw in messages(folder)]


def taught(some: Iterable[Lesson]) -> Model:
    model = Model(Settings())
    for label, features in some:
        model.add(label, features, model.weigh(label, features))
    return model


def judged(model: Model, some: Iterable[Lesson], personal: Personal | None = None) -> Scores:
    return [(label, model.score(features, personal)) for label, features in some]


def one_minus_roca(scores: Scores) -> float:
    ham, spam = ([score for label, score in scores if label == side] for side in ("ham", "spam"))
    return Roc(ham, spam).area().percent


def tagged(scores: Scores, side: str) -> float:
    return 100 * mean(score >= TAG_AT for label, score in scores if label == side)


def rates(scores: Scores) -> str:
    return f"ham tagged {tagged(scores, 'ham'):.3f}%, spam tagged {tagged(scores, 'spam'):.1f}%"


def row(title: str, figures: Sequence[float], digits: int = 3) -> None:
    print(f"  {title:12}", *(f"{figure:8.{digits}f}" for figure in [*figures, geometric_mean(figures)]))


def ranking(corpora: Path, kept: Path) -> None:
    print("(1-ROCA)% on", ", ".join(ENGLISH), "and their geometric mean")
    for feedback in FEEDBACK:
        print(feedback.title)
        ours = [one_minus_roca(filterd_scores(corpora / name, feedback)) for name in ENGLISH]
        row("filterd", ours)
        if shutil.which("bogofilter"):
            theirs = [one_minus_roca(bogofilter_scores(corpora / name, feedback, kept)) for name in ENGLISH]
            row("bogofilter", theirs)
            row("ratio", [their / our for their, our in zip(theirs, ours, strict=True)], 1)
    print(f"zh-sms: {one_minus_roca(filterd_scores(corpora / 'zh-sms', FULL)):.3f}")


def threshold(corpora: Path) -> None:
    late = {name: filterd_scores(corpora / name, FULL)[WARM_UP:] for name in ENGLISH}
    for name, scores in {**late, "all four": [pair for own in late.values() for pair in own]}.items():
        print(f"After the first {WARM_UP} of {name}: {rates(scores)}")


def few_lessons(corpora: Path) -> None:
    for hams, spams in ((10, 10), (5, 500), (500, 5)):
        runs = []
        for name in ENGLISH:
            for seed in SEEDS:
                shuffled = random.Random(seed).sample(every := lessons(corpora / name), len(every))
                wanted = {"ham": hams, "spam": spams}
                learn: list[Lesson] = []
                rest: list[Lesson] = []
                for lesson in shuffled:
                    wanted[lesson[0]] -= 1
                    (learn if wanted[lesson[0]] >= 0 else rest).append(lesson)
                runs.append(judged(taught(learn), rest))
        worst = max(tagged(scores, "ham") for scores in runs)
        pooled = [pair for scores in runs for pair in scores]
        print(
            f"{hams} ham and {spams} spam: {rates(pooled)}; ham in the worst of {len(runs)} draws {worst:.2f}%"
        )


def order(corpora: Path) -> None:
    every = lessons(corpora / "spamassassin")
    learn, rest = every[:TAUGHT], every[TAUGHT:]
    ham, spam = ([lesson for lesson in learn if lesson[0] == side] for side in ("ham", "spam"))
    for title, ordered in {"as they came": learn, "ham first": ham + spam, "spam first": spam + ham}.items():
        print(f"{TAUGHT} of spamassassin, {title}: {rates(judged(taught(ordered), rest))}")


def language(corpora: Path) -> None:
    chinese = lessons(corpora / "zh-sms")
    ham, spam = ([lesson for lesson in chinese if lesson[0] == side] for side in ("ham", "spam"))
    for name in ENGLISH[:2]:
        for hams in (0, 5, 50):
            learn = lessons(corpora / name)[:TAUGHT] + spam[:1000] + ham[:hams]
            random.Random(0).shuffle(learn)
            scores = judged(taught(learn), ham[hams:] + spam[1000:])
            print(f"{name} with 1000 Chinese spam and {hams} Chinese ham: Chinese {rates(scores)}")


def personal(corpora: Path) -> None:
    every = lessons(corpora / "spamassassin")
    senders = [stamp.field(raw, "From") for _, raw in messages(corpora / "spamassassin")]
    model = taught(every[:TAUGHT])
    reports, rest = range(TAUGHT, TAUGHT + 1500), range(TAUGHT + 1500, len(every))
    for count, truth, label in (
        (0, "ham", "spam"),
        (25, "ham", "spam"),
        (25, "spam", "ham"),
        (400, "spam", "spam"),
    ):
        user, own = Personal(), [at for at in reports if every[at][0] == truth][:count]
        for at in own:
            user.add(PersonalLesson(label, every[at][1], model.personal_weight(label, every[at][1], user)))
        reported = {senders[at] for at in own}
        others = judged(model, (every[at] for at in rest if senders[at] not in reported), user)
        print(
            f"After {count} {truth} reported as {label}, the user's mail from other senders: {rates(others)}"
        )


def tables(corpora: Path) -> None:
    for name, keys in {
        "sms-spam.csv": ("filtering", "at_zero"),
        "zh-categories.tsv": ("categories",),
    }.items():
        accuracies = []
        for seed in SEEDS:
            found = json.loads(evaluate("--table", corpora / name, "--holdout=0.2", "--seed", seed, "--json"))
            for key in keys:
                found = found[key]
            accuracies.append(found["accuracy"])
        print(f"{name}: accuracy {mean(accuracies):.4f}, from {min(accuracies):.4f} to {max(accuracies):.4f}")


def cost(corpora: Path) -> None:
    tokenizer, model = Tokenizer(), taught(lessons(corpora / "spamassassin")[:TAUGHT])
    tokenizer.preload()
    for name in ("spamassassin", "zh-sms", "modern-spam"):
        if (corpora / name).exists():
            mail = [raw for _, raw in messages(corpora / name)]
            for together in 1, 8:
                start = time.process_time()
                for at in range(0, len(mail), together):
                    model.judge([(one.features, None) for one in tokenizer.read(mail[at : at + together])])
                each = (time.process_time() - start) / len(mail)
                print(f"{name}, {together} at a time: {each * 1e6:.0f} µs to read and score a message")


def main() -> None:
    sections = {
        one.__name__: one for one in (threshold, few_lessons, order, language, personal, tables, cost)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=["ranking", *sections], default=["ranking", *sections])
    parser.add_argument(
        "--cache", type=Path, metavar="DIR", help="keep bogofilter's scores here between runs"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = arguments.cache or Path(scratch)
        kept.mkdir(parents=True, exist_ok=True)
        for name in arguments.only:
            if name == "ranking":
                ranking(arguments.corpora, kept)
            else:
                sections[name](arguments.corpora)


if __name__ == "__main__":
    main()
