"""The readers of a message's content, as functions of bytes, with inputs to start from. See parsers.py."""

from filterd.mail import calendars, charsets, links
from filterd.policy.keywords import Wording
from filterd.tokens import Tokenizer
from tests.support import disguises

_tokenizer = Tokenizer()
_TEXT = "Claim a prize at http://win.example"


def content(raw):
    Wording(raw).has_any(("prize",))
    [reading] = _tokenizer.read([raw])
    if unseen := reading.features.portions.unseen:
        unseen.features([unseen])


def page(data):
    content(b"Content-Type: text/html; charset=utf-8\n\n" + data)


def style(data):
    page(b"<style>%b</style><div class=a id=b><p style='%b'>a<b style='%b'>b</b></div>" % (data, data, data))


def link(data):
    text = data.decode(errors="replace")
    links.of_target(text, text), links.named_by(text), links.in_text(text, 9)


def invitation(data):
    calendars.read(data.decode(errors="replace"))


def charset(data):
    label, _, text = data.partition(b"\n")
    charsets.to_text(text, label).encode()


def _short(texts):
    return [text.encode() for text in texts if len(text) < 2000]


_MARKUP = [*disguises.HIDING.values(), *disguises.SHOWING.values()]
READERS = {
    "content": (
        content,
        _short(disguises.HEAD + dress(_TEXT, "minutes") for dress in disguises.OTHERS.values()),
    ),
    "page": (
        page,
        _short([*_MARKUP, '<base href=//a.b><a href=c><img src=d alt=e></a><form><input value="f">']),
    ),
    "style": (
        style,
        _short(
            [
                *(name for name in disguises.HIDING | disguises.SHOWING if ":" in name),
                *(markup[7:].partition("</")[0] for markup in _MARKUP if markup.startswith("<style>")),
                "color:oklch(99% 0 none);background:hwb(1 2% 3%/.5);transform:matrix(1,0,0,1,0,0) scale(2,3)",
            ]
        ),
    ),
    "link": (
        link,
        _short(["https://a:b@пример.рф:81/c", "//[::1]", "http://0x7f.1", "www.a%41.co.uk/b", "xn--a.b"]),
    ),
    "invitation": (
        invitation,
        [
            b'BEGIN:VEVENT\r\nORGANIZER;CN="a:b":mailto:c\r\nSUMMARY;ENCODING=QUOTED-PRINTABLE:a=41\\,\r\n b\r\n'
            b"X-ALT-DESC;FMTTYPE=text/html:<p>a\\n"
        ],
    ),
    "charset": (
        charset,
        [
            b"\n<meta charset=big5>\xa7\x41",
            b"utf-7\n+2AA-",
            b"utf-32\n\xff\xfe\0\0a\0\0\0",
            b"\n\x1b$B$\x22\x1b(B",
        ],
    ),
}
