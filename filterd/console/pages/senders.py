"""The senders that a user, a domain or the site always allows or blocks."""

from starlette.responses import Response

from filterd.app import lists
from filterd.console.visit import PAGE_SIZE, Visit
from filterd.errors import InputError


def search(visit: Visit) -> Response:
    page = visit.app.lists.search(
        visit.actor, visit.person() or None, visit.field("before") or None, PAGE_SIZE
    )
    return visit.render("senders", page=page)


def add(visit: Visit) -> Response:
    try:
        lists.parse_sender(sender := visit.field("sender"))
    except InputError:
        return visit.redirect(visit.back("/senders"), "bad-sender")
    entry = visit.app.lists.add(visit.actor, visit.field("kind"), sender, visit.person())
    visit.note(entry.kind, entry.owner, entry.sender)
    return visit.redirect(visit.back("/senders"), f"listed-{entry.kind}")


def remove(visit: Visit) -> Response:
    sender, owner = visit.field("sender"), visit.person()
    if visit.app.lists.remove(visit.actor, sender, owner):
        visit.note("unlist", owner, sender)
    return visit.redirect(visit.back("/senders"), "unlisted")
