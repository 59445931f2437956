"""A message's content, sorted by whether its reader sees it."""

from dataclasses import dataclass, field

from filterd.mail import calendars, direction, html, mime
from filterd.mail.mime import Role
from filterd.mail.part_labels import Kind

MAX_PAGES = 200  # Each costs a tree, however short it is.


@dataclass(slots=True)
class Body:
    shown: list[str] = field(default_factory=list)  # Each part's text.
    offered: list[str] = field(default_factory=list)  # Attachments and invitations.
    hidden: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # Alternatives to what is shown.
    pages: list[html.Page] = field(default_factory=list)  # Shown or offered.


def read(message: mime.Message) -> Body:
    body, pages = Body(), 0
    texts = {Role.SHOWN: body.shown, Role.OFFERED: body.offered, Role.PASSED_OVER: body.passed_over}
    for part in message.parts:
        if not part.text:
            continue
        text, markup = part.text, ""
        if part.kind is Kind.CALENDAR:
            text, markup = calendars.read(text)
        elif part.kind is Kind.HTML and (pages := pages + 1) <= MAX_PAGES:
            text, markup = "", text
        text = direction.as_shown(text)
        if markup:
            page = html.render(markup)
            text = f"{text} {page.visible}" if text else page.visible
            body.hidden.append(page.hidden)
            if part.role is not Role.PASSED_OVER:
                body.pages.append(page)
        if text and not text.isspace():
            texts[part.role].append(text)
    return body
