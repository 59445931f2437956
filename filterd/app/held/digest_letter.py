"""Write a digest, in plain text and in HTML. What came from the held mail is only ever text in it."""

import email.policy
import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from email.message import EmailMessage
from email.utils import formatdate
from html import escape
from typing import NamedTuple

from filterd.mail import stamp
from filterd.store.held import Held

LONGEST_TEXT = 200

WORDS = {
    "en": {
        "name": "Spam filter",
        "one": "1 message was held as likely spam",
        "several": "{count} messages were held as likely spam",
        "intro": "If you want one of them, release it. Otherwise do nothing, and it will be deleted.",
        "from": "From: ",
        "subject": "Subject: ",
        "none": "(none)",
        "times": "Received {received}, kept until {expires}",
        "release": "Release",
        "more": "There are {count} more, which look even more like spam.",
        "all": "See all your held mail",
        "private": "These links open your held mail without a password, so do not forward this message.",
        "colon": ": ",
    },
    "zh": {
        "name": "垃圾邮件过滤器",
        "one": "1 封疑似垃圾邮件已被暂扣",
        "several": "{count} 封疑似垃圾邮件已被暂扣",
        "intro": "如果其中有您需要的邮件，请将其放行。其余邮件无需处理，到期后会自动删除。",
        "from": "发件人：",
        "subject": "主题：",
        "none": "（无）",
        "times": "{received} 收到，保留至 {expires}",
        "release": "放行",
        "more": "另有 {count} 封邮件更像垃圾邮件，未在此列出。",
        "all": "查看您的全部暂扣邮件",
        "private": "通过这些链接无需密码即可查看您的暂扣邮件，请勿转发本邮件。",
        "colon": "： ",
    },
}

# Mail programs make a link of whatever looks like a URL, a host name or an address, in plain text too.
_MAKES_A_LINK = re.compile(
    r"\.(?=[^\W\d_])|(?<=[\w-])\.(?=\d+[.a-zA-Z-])|[。．｡](?=[a-zA-Z])|(?<=[a-zA-Z0-9]):(?=//)"
    r"|(?<=[a-zA-Z]):(?=\S)|@(?=\S)|\\(?=\\)"
)


class Line(NamedTuple):
    held: Held
    link: str


def inert(text: str) -> str:
    """One line with nothing to click on, and no control character that could reorder or hide the rest.

    >>> inert("Pay at https://evil.example/x, only 4.50")
    'Pay at https[:]//evil[.]example/x, only 4.50'
    """
    shown = (char for char in " ".join(text.split()) if not unicodedata.category(char).startswith("C"))
    return _MAKES_A_LINK.sub(r"[\g<0>]", "".join(shown)[:LONGEST_TEXT])


def message_id(held_id: str, domain: str) -> str:
    return f"<digest.{held_id}@{domain}>"


def is_digest(raw: bytes) -> bool:
    return bool(re.match(rb"\s*<digest\.[0-9a-f]{32}", stamp.field(raw, "Message-ID")))


def write(
    language: str, author: str, to: str, message_id: str, lines: Sequence[Line], count: int, list_link: str
) -> bytes:
    """`count` is of all that are new, of which `lines` may be only some."""
    words = WORDS[language]
    title = words["one" if count == 1 else "several"].format(count=count)
    text, html = [title, words["intro"]], [f"<h2>{title}</h2>", f"<p>{words['intro']}</p>"]
    for one, link in lines:
        facts = _facts(one, words)
        text.append("\n".join([*facts, words["release"] + words["colon"] + link]))
        html.append(f"<hr><p>{'<br>'.join(map(escape, facts))}<br>{_anchor(link, words['release'])}</p>")
    html.append("<hr>")
    if count > len(lines):
        text.append(more := words["more"].format(count=count - len(lines)))
        html.append(f"<p>{more}</p>")
    text += words["all"] + words["colon"] + list_link, words["private"]
    html += f"<p>{_anchor(list_link, words['all'])}</p>", f"<p><small>{words['private']}</small></p>"

    letter = EmailMessage(email.policy.SMTP)
    letter["From"], letter["Subject"] = f"{words['name']} <{author}>", title
    letter["Date"], letter["Message-ID"] = formatdate(localtime=True), message_id
    letter["Auto-Submitted"] = "auto-generated"  # RFC 3834, so that no vacation notice answers it
    letter.set_content("\n\n".join(text) + "\n", cte="quoted-printable")
    page = "\n".join([f'<!DOCTYPE html>\n<html lang="{language}"><body>', *html, "</body></html>\n"])
    letter.add_alternative(page, subtype="html", cte="quoted-printable")
    # The library would decode an encoded-word in the address, which a sender can choose.
    return f"To: <{to}>\r\n".encode() + letter.as_bytes()


def _facts(one: Held, words: dict[str, str]) -> list[str]:
    address = inert(one.author or one.sender) or words["none"]
    received, expires = (datetime.fromtimestamp(seconds) for seconds in (one.time, one.expires))
    return [
        # The address comes first, so that a name cannot pose as it.
        words["from"] + address + (f" ({inert(one.author_name)})" if one.author_name else ""),
        words["subject"] + (inert(one.subject) or words["none"]),
        words["times"].format(received=f"{received:%Y-%m-%d %H:%M}", expires=f"{expires:%Y-%m-%d}"),
    ]


def _anchor(link: str, label: str) -> str:
    return f'<a href="{escape(link)}">{label}</a>'
