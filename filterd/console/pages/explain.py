"""Score a pasted message. Nothing is kept or learned."""

from starlette.responses import Response

from filterd.console.visit import Visit
from filterd.errors import InputError

TOKENS = 20


def form(visit: Visit) -> Response:
    return visit.render("explain", checked=None, text="")


def explain(visit: Visit) -> Response:
    if not (text := visit.form.get("message", "").lstrip()):
        raise InputError("the message is empty")
    visit.app.load_model()
    envelope = visit.field("user") or None, visit.field("sender"), visit.field("client")
    checked = visit.app.filtering.check(visit.actor, text.encode(), *envelope)
    tokens = [token for token in checked.tokens(TOKENS) if round(token[1], 2)]
    return visit.render("explain", checked=checked, tokens=tokens, text=text)
