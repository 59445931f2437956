"""Who did what."""

from starlette.responses import Response

from filterd.console.visit import PAGE_SIZE, Visit


def search(visit: Visit) -> Response:
    by_users, cursor = visit.field("by") == "users", visit.field("before") or None
    page = visit.app.audit.search(visit.actor, by_users, visit.field("user"), cursor, PAGE_SIZE)
    return visit.render("log", page=page, by_users=by_users)
