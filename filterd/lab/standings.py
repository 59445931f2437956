"""A comparison as a table, and as a page."""

from collections.abc import Sequence

from filterd.evaluation.report import charts, page
from filterd.evaluation.roc import Area
from filterd.evaluation.tables import Headline, Table, percent
from filterd.lab.comparison import Entry, Result

_CURVES = 4  # Of rivals, in one chart. More would be a tangle.


def table(results: Sequence[Result]) -> Table:
    head = ["Classifier", "Accuracy", "Precision", "Recall", "(1-ROCA)%", "95% interval", "Seconds"]
    rows = [
        [
            result.name + (f" (sampled: learned {result.learned:,})" if result.sampled else ""),
            *map(percent, (result.accuracy, result.precision, result.recall)),
            *_area(result.one_minus_roca),
            f"{result.seconds:.2f}",
        ]
        for result in results
    ]
    note = "Seconds are for learning and judging, without reading the mail."
    return Table("Results on the held-out messages", head, rows, note, marked=0)


def report(intro: Sequence[str], entries: Sequence[Entry]) -> str:
    """The first entry is filterd's."""
    ours, *others = results = [result for result, _ in entries]
    best = max(others, key=lambda result: result.accuracy)
    headlines = [
        Headline("filterd's accuracy", percent(ours.accuracy), "on the held-out messages"),
        Headline("Best rival's accuracy", percent(best.accuracy), best.name),
    ]
    curves = []
    if ranked := [(result.name, roc) for result, roc in entries if roc]:
        own, rest = ranked[0], sorted(ranked[1:], key=lambda pair: pair[1].area().percent)
        headlines.append(Headline("filterd's (1-ROCA)%", _area(own[1].area())[0], "lower is better"))
        headlines.append(Headline("Best rival's (1-ROCA)%", _area(rest[0][1].area())[0], rest[0][0]))
        curves = [charts.roc(dict([own, *rest[at : at + _CURVES]])) for at in range(0, len(rest), _CURVES)]
    blocks = [page.headlines(headlines), page.table(table(results), wide=True), *curves]
    return page.page("filterd and its rivals", intro, blocks)


def _area(area: Area | None) -> tuple[str, str]:
    if area is None:
        return "-", "-"
    return f"{area.percent:.4f}", "-" if area.low is None else f"{area.low:.3f} to {area.high:.3f}"
