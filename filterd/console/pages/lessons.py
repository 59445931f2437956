"""What was learned: a user's reports, the totals by reporter and by import, and taking lessons back."""

import re
import time

from starlette.responses import Response

from filterd.app import LessonQuery
from filterd.console.visit import PAGE_SIZE, Visit
from filterd.errors import InputError

CHOICES = ("user", "source", "import", "message", "label", "since")


def reports(visit: Visit) -> Response:
    user, cursor = visit.person(), visit.field("before") or None
    page = visit.app.lesson_review.reports(visit.actor, user, cursor, PAGE_SIZE) if user else None
    return visit.render("reports", user=user, page=page)


def totals(visit: Visit) -> Response:
    found, sought = visit.app.lesson_review.totals(visit.actor), visit.field("find").lower()
    by_import = visit.field("by") == "import"
    rows = [row for row in (found.imports if by_import else found.reporters) if sought in "\t".join(row[0])]
    if not re.fullmatch("[0-9]{0,9}", before := visit.field("before")):
        raise InputError("that is not a place in the list")
    start = int(before or 0)
    return visit.render(
        "lessons",
        by_import=by_import,
        rows=rows[start : start + PAGE_SIZE],
        next=start + PAGE_SIZE if start + PAGE_SIZE < len(rows) else None,
        is_whole=found.is_whole,
    )


def preview(visit: Visit) -> Response:
    now = time.time()
    plan = visit.app.lessons.plan_undo(visit.actor, _query(visit, now))
    rows = sorted(plan.counts.items(), key=lambda row: -row[1])
    chosen = {name: visit.field(name) for name in CHOICES} | {"shown": repr(now)}
    return visit.render("undo", plan=plan, rows=rows[:PAGE_SIZE], more=len(rows[PAGE_SIZE:]), chosen=chosen)


def undo(visit: Visit) -> Response:
    """What has been learned since the preview stays."""
    if not re.fullmatch(r"[0-9]{1,11}(?:\.[0-9]+)?", shown := visit.field("shown")):
        raise InputError("look at the preview first")
    query = _query(visit, float(shown))
    count = visit.app.lessons.undo(visit.actor, visit.app.lessons.plan_undo(visit.actor, query))
    visit.note("undo", query.reporter or "", f"{count} {query.import_id or query.source or ''}".strip())
    return visit.redirect(visit.back("/reports"), "undone")


def _query(visit: Visit, until: float) -> LessonQuery:
    query = LessonQuery(
        reporter=visit.person() or None,
        source=visit.field("source") or None,
        label=visit.field("label") or None,
        import_id=visit.field("import") or None,
        message=visit.field("message") or None,
        since=visit.moment("since"),
        until=until,
    )
    if not (query.reporter or query.source or query.import_id):
        raise InputError("say whose lessons to take back")
    return query
