"""The figures in words and tables, the same for the terminal and for the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from filterd.corpus import printable
from filterd.evaluation.figures import Confusion, Figures, Filtering, Mistake


class Headline(NamedTuple):
    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: tuple[int, ...] = (0,)  # The columns that are text. The others are numbers.
    marked: int | None = None  # A row to draw the eye to.


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def headlines(figures: Figures) -> list[Headline]:
    lines = []
    if filtering := figures.filtering:
        area, matrix = filtering.one_minus_roca, filtering.at_tag.matrix
        interval = "no interval" if area.low is None else f"95% interval {area.low:.4f} to {area.high:.4f}"
        lines.append(Headline("(1-ROCA)%", f"{area.percent:.4f}", f"{interval}; lower is better"))
        for name, side in ("Ham tagged", "ham"), ("Spam tagged", "spam"):
            tagged, total = matrix[side]["spam"], sum(matrix[side].values())
            detail = f"{tagged:,} of {total:,}, at the tag threshold of {filtering.tag_at:g}"
            lines.append(Headline(name, percent(tagged / total), detail))
        missed = percent(filtering.spam_missed_at_1_in_1000_ham)
        lines.append(Headline("Spam missed", missed, "if the threshold were set to lose 0.1% of ham"))
        lines.append(
            Headline("Accuracy at 0", percent(filtering.at_zero.accuracy), "taking any score above 0 as spam")
        )
    if categories := figures.categories:
        detail = f"among {len(categories.classes)} classes"
        lines.append(Headline("Category right", percent(categories.accuracy), detail))
    return lines


def confusions(filtering: Filtering) -> list[Table]:
    return [
        _confusion("At 0 (spam if the score is above 0)", filtering.at_zero),
        _confusion(f"At the tag threshold (spam from {filtering.tag_at:g} up)", filtering.at_tag),
    ]


def _confusion(title: str, confusion: Confusion) -> Table:
    rows = [
        [
            name,
            *(f"{n:,}" for n in confusion.matrix[name].values()),
            percent(own.precision),
            percent(own.recall),
        ]
        for name, own in confusion.classes.items()
    ]
    head = ["Really", *(f"Taken as {name}" for name in confusion.classes), "Precision", "Recall"]
    return Table(f"{title}: accuracy {percent(confusion.accuracy)}", head, rows)


def categories(confusion: Confusion) -> Table:
    rows = []
    for name, own in confusion.classes.items():
        times, other = max((n, guess) for guess, n in confusion.matrix[name].items() if guess != name)
        mixed_up = f"{printable(other)} ({times:,})" if times else "-"
        rows.append(
            [printable(name), f"{own.messages:,}", percent(own.precision), percent(own.recall), mixed_up]
        )
    head = ["Class", "Messages", "Precision", "Recall", "Most often mistaken for"]
    return Table(f"By category: accuracy {percent(confusion.accuracy)}", head, rows, words=(0, 4))


def thresholds(filtering: Filtering) -> Table:
    ham, spam = (own.messages for own in filtering.at_zero.classes.values())
    rows = [
        [
            f"{cost.threshold:g}" + (" (now)" if cost.threshold == filtering.tag_at else ""),
            f"{cost.ham_tagged:,}",
            percent(cost.ham_tagged / ham),
            f"{cost.spam_missed:,}",
            percent(cost.spam_missed / spam),
        ]
        for cost in filtering.thresholds
    ]
    now = [cost.threshold for cost in filtering.thresholds].index(filtering.tag_at)
    head = ["Tag at", "Ham tagged", "of ham", "Spam missed", "of spam"]
    return Table("What each threshold would cost", head, rows, marked=now)


def scripts(filtering: Filtering) -> Table:
    tag = f"{filtering.tag_at:g}"
    head = ["Script", "Ham", "Ham > 0", f"Ham >= {tag}", "Spam", "Spam <= 0", f"Spam < {tag}"]
    rows = []
    for name, own in filtering.scripts.items():
        ham = own.ham, own.ham_above_zero, own.ham_tagged
        spam = own.spam, own.spam_not_above_zero, own.spam_not_tagged
        rows.append([name, *(f"{n:,}" for n in ham + spam)])
    note = "Messages, and how many scored on the wrong side of 0 and of the tag threshold."
    return Table("Errors by script", head, rows, note)


def mistakes(filtering: Filtering, most: int | None = None) -> list[Table]:
    sides = (
        ("Ham that scored highest", filtering.worst_ham),
        ("Spam that scored lowest", filtering.worst_spam),
    )
    return [_mistakes(title, worst[:most]) for title, worst in sides if worst]


def _mistakes(title: str, worst: list[Mistake]) -> Table:
    rows = [[f"{m.score:+.2f}", f"{m.number:,}", m.name, m.title] for m in worst]
    return Table(title, ["Score", "No.", "Message", "Subject or first words"], rows, words=(2, 3))
