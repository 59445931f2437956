"""The flags that name labelled mail, shared by the commands that learn from it."""

import argparse
import sys
from dataclasses import dataclass, field
from pathlib import Path

from filterd import corpus
from filterd.corpus import Item
from filterd.errors import InputError


@dataclass
class Sources:
    """The messages that were found, and how many could not be."""

    items: list[Item] = field(default_factory=list)
    problems: int = 0

    def problem(self, text: str) -> None:
        self.problems += 1
        self.note(text)

    def note(self, text: str) -> None:
        print(f"filterd: {corpus.printable(text)}", file=sys.stderr)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "labelled mail",
        "A PATH is a message, an mbox, a Maildir, a folder of messages, or - for standard input.",
    )
    for label, meaning in ("spam", "unwanted mail"), ("ham", "wanted mail; Junk and Trash are left out"):
        group.add_argument(f"--{label}", metavar="PATH", nargs="+", action="extend", default=[], help=meaning)
    for flag, meaning in (
        ("--index", "lines of `spam|ham PATH`, relative to the file"),
        ("--table", "CSV or TSV with a label and a text in each row"),
    ):
        group.add_argument(flag, metavar="FILE", action="append", default=[], help=meaning)


def paths(args: argparse.Namespace) -> list[str]:
    return [*args.index, *args.table, *args.spam, *args.ham]


def load(args: argparse.Namespace) -> Sources:
    """List what the flags name: indexes, tables, spam, then ham, each in its own order."""
    if not paths(args):
        raise InputError("name some mail with --spam, --ham, --index or --table")
    if paths(args).count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    sources = Sources()
    for read, files in (corpus.index, args.index), (corpus.table, args.table):
        for file in files:
            sources.items += read(file, problem=sources.problem, note=sources.note)
    sources.items += _mailboxes(args, sources)
    return sources


def _mailboxes(args: argparse.Namespace, sources: Sources) -> list[Item]:
    """Where paths overlap, as in `--ham mail --spam mail/bad`, the narrower one gives the label."""
    found: dict[str, tuple[int, Item]] = {}
    for label, named in ("spam", args.spam), ("ham", args.ham):
        for path in named:
            items = corpus.messages(path, label, problem=sources.problem, note=sources.note)
            if not items:
                continue
            written, real = Path(path), Path(path).resolve()
            prefix = str(written) if written.parts else ""
            depth = len(real.parts)
            for item in items:
                key = f"{real}/{item.name.removeprefix(prefix).lstrip('/')}".rstrip("/")
                other_depth, other = found.get(key, (-1, item))
                if depth > other_depth:
                    found[key] = depth, item
                elif depth == other_depth and other.label != label:
                    raise InputError(f"{path} is given both as spam and as ham")
    return [item for _, item in found.values()]
