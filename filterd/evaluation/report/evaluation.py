"""What `filterd evaluate` puts on the page."""

from collections.abc import Iterable, Iterator

from filterd.evaluation import tables
from filterd.evaluation.figures import SIDES, Confusion, Figures, roc_of
from filterd.evaluation.report import charts, page
from filterd.evaluation.report.page import Html
from filterd.evaluation.report.svg import Mark
from filterd.evaluation.run import Run


def report(intro: Iterable[str], run: Run, figures: Figures) -> str:
    return page.page("filterd evaluation", intro, _blocks(run, figures))


def _blocks(run: Run, figures: Figures) -> Iterator[Html]:
    learning = charts.learning(run.stages, held_out=run.learned_first is not None)
    yield page.headlines(tables.headlines(figures))
    if filtering := figures.filtering:
        roc = roc_of(run.outcomes)
        marks = [_point("at 0", filtering.at_zero), _point(f"tag at {filtering.tag_at:g}", filtering.at_tag)]
        if marks[0][1:] == marks[1][1:]:
            marks = [marks[0]._replace(name=f"at 0 and at {filtering.tag_at:g}")]
        sizes = {name: [o.size for o in run.outcomes if SIDES[o.spam] == name] for name in SIDES}
        yield from (charts.roc({"filterd": roc}, marks), learning)
        yield from (charts.scores(roc, filtering.tag_at), charts.lengths(sizes))
        for table in *tables.confusions(filtering), tables.thresholds(filtering), tables.scripts(filtering):
            yield page.table(table)
        yield from (page.table(table, wide=True) for table in tables.mistakes(filtering))
    else:
        yield from (learning, charts.lengths({"all classes": [outcome.size for outcome in run.outcomes]}))
    if figures.categories:
        yield page.table(tables.categories(figures.categories), wide=True)


def _point(name: str, confusion: Confusion) -> Mark:
    ham_lost, spam_missed = (100 * (1 - (confusion.classes[side].recall or 0)) for side in SIDES)
    return Mark(name, ham_lost, spam_missed)
