"""The report's charts."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from filterd.evaluation.report.page import Html, section
from filterd.evaluation.report.svg import Axis, Line, Mark, chart, round_step
from filterd.evaluation.roc import Floats, Roc
from filterd.evaluation.run import Stage

_BINS = 60


def roc(curves: Mapping[str, Roc], marks: Sequence[Mark] = ()) -> Html:
    """A curve for each filter. Log scales, because a good filter's would otherwise hug the axes."""
    lines = []
    for colour, (name, own) in enumerate(curves.items()):
        lost, missed = own.curve()
        lines.append(Line(f"{name}, (1-ROCA)% {own.area().percent:.4f}", 100 * lost, 100 * missed, colour))
    x = _percent_axis("Ham lost", 50 / max(len(own.ham) for own in curves.values()))
    y = _percent_axis("Spam missed", 50 / max(len(own.spam) for own in curves.values()))
    note = (
        "Each point is one threshold. Nearer the lower left is better; no errors at all is drawn on the axis."
    )
    return section("ROC curve", chart(x, y, lines, marks), note)


def learning(stages: Sequence[Stage], *, held_out: bool) -> Html:
    ranked = [(stage.messages, stage.one_minus_roca) for stage in stages if stage.one_minus_roca is not None]
    name = "Wrong at 0" if ranked else "Wrong category"
    lines = [Line(name, [stage.messages for stage in stages], [stage.mistakes for stage in stages], 2)]
    if ranked:
        lines.append(Line("1-ROCA", [count for count, _ in ranked], [area for _, area in ranked], 0))
    least = min((value for line in lines for value in np.asarray(line.y) if value), default=1)
    first, last = (stages[0].messages, stages[-1].messages) if stages else (1, 1)
    x = Axis("Messages learned" if held_out else "Messages seen", first, max(last, first + 1), log=True)
    note = (
        "Held-out messages, judged again as the model learns the others."
        if held_out
        else "Over all the messages up to that point, so the untrained start weighs less and less."
    )
    return section("Learning curve", chart(x, _percent_axis("Errors", least), lines), note)


def scores(roc: Roc, tag_at: float) -> Html:
    # Textbook scores have tails so long that they would squeeze all the rest into one bar.
    low, high = np.quantile(np.concatenate([roc.ham, roc.spam]), [0.005, 0.995])
    low, high = min(low, -1), max(high, tag_at + 1)
    step = round_step((high - low) / (1.5 * _BINS))
    edges = step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
    marks = [Mark("0", 0), Mark(f"tag at {tag_at:g}", tag_at)]
    body = _histogram(Axis("Score", edges[0], edges[-1]), edges, {"ham": roc.ham, "spam": roc.spam}, marks)
    note = (
        "The log scale shows the few messages where the classes overlap. The end bars hold all beyond them."
    )
    return section("Scores", body, note)


def lengths(sizes: Mapping[str, Sequence[int]]) -> Html:
    low = max(min(min(own) for own in sizes.values()), 1) / 1.2
    high = max(max(own) for own in sizes.values()) * 1.2 + 1
    x = Axis("Size of the message", low, high, log=True, label=_bytes)
    body = _histogram(x, np.geomspace(low, high, _BINS * 2 // 3), sizes)
    return section("Lengths", body, "Whole messages, with their headers and attachments.")


def _histogram(x: Axis, edges: Floats, groups: Mapping[str, ArrayLike], marks: Sequence[Mark] = ()) -> Html:
    lines = []
    most = 10
    for colour, (name, values) in enumerate(groups.items()):
        counts, _ = np.histogram(np.clip(np.asarray(values), edges[0], edges[-1]), edges)
        most = max(most, counts.max())
        lines.append(Line(name, edges.repeat(2), np.pad(counts.repeat(2), 1), colour, filled=True))
    return chart(x, Axis("Messages", 0.6, 1.3 * most, log=True), lines, marks)


def _percent_axis(title: str, least: float) -> Axis:
    return Axis(title, 10.0 ** min(math.floor(math.log10(least)), 0), 100, log=True, label="{:g}%".format)


def _bytes(size: float) -> str:
    for unit, name in (1e6, "MB"), (1e3, "kB"):
        if size >= unit:
            return f"{size / unit:g} {name}"
    return f"{size:g} B"
