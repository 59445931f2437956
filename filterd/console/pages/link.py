"""Where a digest's links lead. They need no login, and reach nothing but the held mail that they name."""

from functools import partial

from starlette.responses import Response

from filterd.app import Actor
from filterd.app.access.actors import NotAllowed
from filterd.app.access.audit import DIGEST_LINK, Who
from filterd.app.held.held_mail import HeldQuery, NotHeld
from filterd.console.pages import held
from filterd.console.pages.mail import cursor
from filterd.console.visit import PAGE_SIZE, Visit


def ask(visit: Visit) -> Response:
    """Link scanners follow links, so this only asks."""
    link = visit.app.links.verify(visit.path_part("token"))
    actor = Actor.user(link.user)
    if not link.held_id:
        page = visit.app.held.search(actor, HeldQuery(), cursor(visit), PAGE_SIZE)
        return visit.render("link_list", user=link.user, page=page)
    try:
        return visit.render("link", one=visit.app.held.get(actor, link.held_id))
    except NotHeld:
        return visit.render("link", one=None)


def release(visit: Visit) -> Response:
    link = visit.app.links.verify(visit.path_part("token"))
    held_id = visit.field("id") or link.held_id or ""
    if link.held_id not in (None, held_id):
        raise NotAllowed("the link is for another message")
    note = partial(visit.app.audit.note, Who(link.user, DIGEST_LINK, visit.client))
    return visit.redirect(visit.path, held.deliver(visit, Actor.user(link.user), held_id, note))
