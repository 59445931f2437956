"""Reproduce the figures in docs/lab.md, by running the commands themselves.

    python benchmarks/lab.py CORPORA [--only compare topics em]

CORPORA holds the folders spamassassin and enron1, each with an `index`, and the tables sms-spam.csv and
zh-categories.tsv.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from filterd import corpus
from filterd.evaluation.roc import Roc

LABELLED, UNLABELLED, DRAWS = 20, 3000, range(5)
CAMPAIGNS = ("IL:Gambling", "FR:Phishing(Bank)", "IL:Fake_ID_and_invoice")


def filterd(state: Path, *arguments: object) -> tuple[str, float]:
    """What the command printed, and its seconds. The store is a new one, whatever this host has set."""
    command = [sys.executable, "-m", "filterd", *arguments, "--config", os.devnull, "--state-dir", state]
    settings = {name: value for name, value in os.environ.items() if not name.startswith("FILTERD_")}
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=settings)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, time.perf_counter() - started


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def compare(corpora: Path, scratch: Path) -> None:
    inputs = {"sms-spam.csv": "--table", "spamassassin/index": "--index", "zh-categories.tsv": "--table"}
    runs = [filterd(scratch, "compare", flag, corpora / name, "--json") for name, flag in inputs.items()]
    heading("Classifier", *(name.partition("/")[0] for name in inputs))
    for results in zip(*(json.loads(out)["results"] for out, _ in runs), strict=True):
        row(results[0]["name"], *map(_cell, results))
    row("The whole command", *(f"{seconds:.0f} s" for _, seconds in runs))


def _cell(result: dict) -> str:
    area = f" / {result['one_minus_roca']['percent']:.3f}" if result["one_minus_roca"] else ""
    return f"{result['accuracy']:.2%}{area}" + (" (sampled)" if result["sampled"] else "")


def topics(corpora: Path, scratch: Path) -> None:
    table = str(corpora / "zh-categories.tsv")
    labels = {item.name: item.label for item in corpus.table(table, problem=print, note=print)}
    sizes = Counter(labels.values())
    heading("Method", "Class", "Campaigns", "Purity", "Share of the class", "First words", "Seconds")
    for method in "lsa", "plsa", "lda":
        out, seconds = filterd(scratch / "topics", "topics", "--table", table, "--method", method, "--json")
        groups = [(Counter(map(labels.get, c["messages"])), c) for c in json.loads(out)["campaigns"]]
        for label in CAMPAIGNS:
            own = [(held[label], c) for held, c in groups if 2 * held[label] > c["size"]]
            right, size = sum(count for count, _ in own), sum(c["size"] for _, c in own)
            shares = f"{right / (size or 1):.0%}", f"{right / sizes[label]:.0%}"
            row(
                method,
                label,
                len(own),
                *shares,
                " ".join(own[0][1]["words"][:4] if own else "-"),
                f"{seconds:.0f}",
            )


def em(corpora: Path, scratch: Path) -> None:
    heading("Corpus", "Model", "(1-ROCA)%", "Each draw", "Ham tagged", "Spam tagged", "Seconds")
    for name, only_ham in ("spamassassin", False), ("enron1", False), ("spamassassin", True):
        items = corpus.index(str(corpora / name / "index"), problem=print, note=print)
        draws = [_draw(items, seed, scratch / f"{name}-{only_ham}-{seed}", only_ham) for seed in DRAWS]
        for model, figures in zip(("Labels alone", "With EM"), zip(*draws, strict=True), strict=True):
            areas, ham, spam, seconds = zip(*figures, strict=True)
            each = ", ".join(f"{area:.2f}" for area in areas)
            tagged = f"{mean(ham):.2%}", f"{mean(spam):.1%}"
            title = f"{name}, no spam among the unlabelled" if only_ham else name
            row(title, model, f"{mean(areas):.2f}", each, *tagged, f"{mean(seconds):.1f}")


def _draw(items: Sequence[corpus.Item], seed: int, folder: Path, only_ham: bool) -> list[tuple[float, ...]]:
    """The figures of two stores, one with the labels alone and one with EM, on mail that neither saw."""
    mixed = random.Random(seed).sample(items, len(items))
    labelled, unlabelled, rest = (
        mixed[:LABELLED],
        mixed[LABELLED:][:UNLABELLED],
        mixed[LABELLED + UNLABELLED :],
    )
    pile = [item.name for item in unlabelled if item.label == "ham" or not only_ham]
    flags = [word for item in labelled for word in (f"--{item.label}", item.name)]
    figures = []
    for state, more in (folder / "alone", []), (folder / "em", ["--unlabelled", *pile]):
        _, seconds = filterd(state, "train", *flags, *more)
        out, _ = filterd(state, "check", "--json", *(item.name for item in rest))
        judged = list(zip(rest, map(json.loads, out.splitlines()), strict=True))
        sides = [[found for item, found in judged if item.label == side] for side in ("ham", "spam")]
        area = Roc(*([found["score"] for found in side] for side in sides)).area().percent
        figures.append(
            (area, *(mean(found["verdict"] == "spam" for found in side) for side in sides), seconds)
        )
    return figures


def main() -> None:
    sections = {section.__name__: section for section in (compare, topics, em)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            sections[name](args.corpora, Path(scratch))


if __name__ == "__main__":
    main()
