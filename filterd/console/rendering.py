"""The templates, and how they write times, numbers and text from mail."""

import re
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

# Controls, and the marks that reverse the text after them so that "fdp.exe" reads as "exe.pdf".
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: object) -> Markup:
    """Text from mail, which cannot even turn the words around it."""
    return Markup("<bdi>{}</bdi>").format(_UNSEEN.sub("", str(text)))


def when(seconds: float) -> Markup:
    moment = datetime.fromtimestamp(seconds).astimezone()
    exact = moment.isoformat(timespec="seconds")
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(exact, f"{moment:%Y-%m-%d %H:%M}")


def wording(word: str) -> str:
    """A token has "¶" where a text starts or ends."""
    return re.sub("^¶ (.*)", r"\1 …", re.sub("(.*) ¶$", r"… \1", word))


def points(score: float) -> str:
    return f"{score:+.2f}".replace("-", "−")


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters |= {
    "plain": plain,
    "when": when,
    "wording": wording,
    "points": points,
    "number": "{:,}".format,
}


def compile_templates() -> None:
    """So that no visitor waits for it."""
    for name in templates.list_templates():
        templates.get_template(name)
