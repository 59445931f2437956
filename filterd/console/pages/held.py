"""Held mail: searching it, reading it, and releasing or deleting it."""

from collections.abc import Callable

from starlette.responses import Response

from filterd.app import Actor, StoreDown
from filterd.app.access.actors import Role
from filterd.app.held.held_mail import HeldQuery
from filterd.console.pages.mail import cursor
from filterd.console.visit import PAGE_SIZE, Visit
from filterd.errors import FilterdError, TemporaryError


def search(visit: Visit) -> Response:
    query = HeldQuery(
        recipient=visit.person() or None,
        sender=visit.field("sender") or None,
        subject=visit.field("subject") or None,
        since=visit.moment("since"),
        until=visit.moment("until"),
    )
    return visit.render("held", page=visit.app.held.search(visit.actor, query, cursor(visit), PAGE_SIZE))


def show(visit: Visit) -> Response:
    actor, held = visit.actor, visit.app.held
    one = held.get(actor, visit.path_part("id"))
    text = None if actor.role is Role.HELP_DESK else held.text(actor, one.id)
    return visit.render("held_message", one=one, text=text, tokens=one.tokens)


def release(visit: Visit) -> Response:
    done = deliver(visit, visit.actor, visit.path_part("id"), visit.note)
    return visit.redirect(visit.back("/held"), done)


def deliver(visit: Visit, actor: Actor, held_id: str, note: Callable[[str, str, str], None]) -> str:
    """Release it, and allow its sender if the form says so. Returns the notice for the next page."""
    try:
        one = visit.app.held.release(actor, held_id)
    except StoreDown:
        raise
    except TemporaryError:
        return "not-released"
    note("release", one.user, one.record_id)
    if not visit.field("allow"):
        return "released"
    try:
        entry = visit.app.lists.add(actor, "allow", one.author or one.sender, one.user)
    except FilterdError:
        return "released-not-allowed"
    note("allow", entry.owner, entry.sender)
    return "released-and-allowed"


def ask_to_discard(visit: Visit) -> Response:
    return visit.render("discard", one=visit.app.held.get(visit.actor, visit.path_part("id")))


def discard(visit: Visit) -> Response:
    one = visit.app.held.discard(visit.actor, visit.path_part("id"))
    visit.note("discard", one.user, one.record_id)
    return visit.redirect("/held", "discarded")
