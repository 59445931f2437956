import pytest

from filterd.mail import body, html, mime, readable
from tests.support.disguises import message, page, part, several

TOO_COSTLY = page("<p>unlaid</p><style>" + "p " * 1000 + "{top:0}</style>")
ATTACHED = part("<p>attached", "text/html", "Content-Disposition: attachment; filename=a.html")


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (several("alternative", part("decoy"), page("<p>Hello <i hidden>no</i>you")), "Hello you"),
        (several("mixed", part("one"), page("<p>two")), "one\n\ntwo"),
        (several("mixed", part("one"), ATTACHED), "one\n\n[a.html]"),
        (ATTACHED, "attached\n\n[a.html]"),
        (several("alternative", part("plain"), page("<img src=a>")), "plain"),
        (TOO_COSTLY, "unlaid"),
    ],
)
def test_the_text_is_what_a_mail_program_shows(content, text):
    assert readable.text(message(content)) == text


def test_no_more_pages_are_laid_out_than_for_scoring(monkeypatch):
    raw = message(several("mixed", *[page("<p>a")] * (body.MAX_PAGES + 50)))
    assert sum(one.media_type == "text/html" for one in mime.parse(raw).parts) > body.MAX_PAGES
    rendered, render = [], html.render
    monkeypatch.setattr(html, "render", lambda source: rendered.append(source) or render(source))
    readable.text(raw)
    assert len(rendered) == body.MAX_PAGES
