"""Recent mail: searching it, why a message got its verdict, and correcting that."""

import re

from starlette.responses import Response

from filterd.app import HistoryQuery, Record, history
from filterd.app.held.held_mail import HeldQuery
from filterd.console.visit import PAGE_SIZE, Visit
from filterd.errors import InputError
from filterd.telemetry import log, metrics

SEARCH_SECONDS = 0.25  # A search that is not done by then shows what it has, and offers to go on.
HELD_WITHIN_SECONDS = 600  # of its record


def search(visit: Visit) -> Response:
    query = HistoryQuery(
        recipient=visit.person() or None,
        sender=visit.field("sender") or None,
        subject=visit.field("subject") or None,
        verdict=visit.field("verdict") or None,
        since=visit.moment("since"),
        until=visit.moment("until"),
    )
    page = visit.app.history.search(visit.actor, query, cursor(visit), PAGE_SIZE, SEARCH_SECONDS)
    is_cut_short = page.next and len(page.items) < PAGE_SIZE
    return visit.render(
        "mail",
        page=page,
        reached=history.time_of(page.next) if page.next and is_cut_short else None,
        held=0 if visit.is_staff else visit.app.held.count(visit.actor),
    )


def cursor(visit: Visit) -> str | None:
    if not re.fullmatch("(?:0[0-9a-f]{31})?", before := visit.field("before")):
        raise InputError("that is not a place in the list")
    return before or None


def show(visit: Visit) -> Response:
    record = visit.app.history.get(visit.actor, visit.path_part("id"))
    user = visit.field("user") if visit.field("user") in record.users else next(iter(record.users), "")
    return visit.render(
        "record",
        record=record,
        user=user,
        findings=history.findings(record),
        held_id=_held_id(visit, record, user),
        reported_as=user and visit.app.lesson_review.label(visit.actor, user, record.identity),
        can_teach=visit.app.history.has_features(record),
    )


def _held_id(visit: Visit, record: Record, user: str) -> str | None:
    if record.action != "hold" or not user:
        return None
    query = HeldQuery(user, since=record.time - 1, until=record.time + HELD_WITHIN_SECONDS)
    found = visit.app.held.search(visit.actor, query).items
    return next((one.id for one in found if one.record_id == record.id), None)


def report(visit: Visit) -> Response:
    record_id, user, label = visit.path_part("id"), visit.person(), visit.field("label")
    if label not in ("ham", "spam"):
        raise InputError("a message is reported as ham or as spam")
    result = visit.app.teaching.correct(visit.actor, record_id, label, user)
    metrics.feedback.inc(result)
    log.event("feedback", result=result, door="console", label=label, source="user", reporter=user)
    visit.note(f"report-{label}", user, record_id)
    return visit.redirect(visit.back("/mail"), f"reported-{label}")
