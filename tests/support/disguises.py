"""Ways to dress a text so that a mail program still shows it, and shows none of the filler.

The tests and benchmarks/reading.py both use them. Each makes a MIME part of a text and its filler.
"""

import binascii
import re
import textwrap
from base64 import encodebytes

HEAD = "From: Kim <kim@example.com>\nTo: lee@example.org\nSubject: Today\n"


def part(content, label="text/plain; charset=utf-8", *headers):
    return "\n".join([f"Content-Type: {label}", *headers, "", content])


def page(markup):
    return part(markup, "text/html; charset=utf-8")


def in_base64(data, label="text/plain", encoding="base64", *headers):
    return part(encodebytes(data).decode(), label, f"Content-Transfer-Encoding: {encoding}", *headers)


def several(kind, *parts):
    boundary = f"={sum(map(len, parts))}="
    inside = "".join(f"--{boundary}\n{one}\n" for one in parts)
    return part(f"{inside}--{boundary}--\n", f'multipart/{kind}; boundary="{boundary}"')


def message(body):
    return (HEAD + body).encode()


def _deep(inner, levels):
    for _ in range(levels):
        inner = several("mixed", inner)
    return inner


def _styled(style):
    return f"<div style='{style}'>@</div>"


def _ruled(sheet, markup="<div class=a id=b>@</div>"):
    return f"<style>{sheet}</style>{markup}"


# Markup in which the text at "@" cannot be seen.
HIDING = {
    **{
        style: _styled(style)
        for style in (
            *("Display : NONE", "display:none!important;display:block", "display:none;display:bogus"),
            *(
                "d\\69splay:n\\6f ne",
                "display:/*;*/none",
                'font-family:";";display:none',
                "visibility:collapse",
            ),
            *("font-size:1pt", "font-size:.1em", "font-size:10%", "font:0/0 a", "font:bold 2px serif"),
            *("font-size:calc(9px - 8px)", "font-size:min(1px,2em)", "font-size:0;font-size:big", "zoom:.05"),
            *("opacity:.03", "opacity:0%", "filter:opacity(0)", "filter:blur(9px)", "letter-spacing:-1em"),
            *("color:snow", "color:#fefefe", "color:rgb(250 250 250)", "color:hsl(0,0%,99%)", "color:#0000"),
            *(
                "color:rgba(0,0,0,.02)",
                "color:transparent",
                "-webkit-text-fill-color:#fff",
                "background:#111",
            ),
            *(
                "color:#777;background:url(a;b) #787878",
                "color:red;background:currentColor",
                "--c:#fff;color:var(--c)",
            ),
            *("color:#036;background:linear-gradient(#036,#036)", "position:absolute;left:-99em"),
            *(
                "position:fixed;top:500vh",
                "margin:0 0 0 -5000px",
                "text-indent:-9999px",
                "transform:scale(0)",
            ),
            *("transform:translateX(-200vw)", "max-height:0;overflow:hidden", "width:1px;overflow:hidden"),
            *(
                "position:absolute;clip:rect(0 0 0 0)",
                "clip-path:inset(50%)",
                "content-visibility:hidden",
                "mso-hide:all",
                "line-height:0",
                "position:fixed;inset:-99in 0 0",
            ),
        )
    },
    **{
        f"<{tag}>": f"<{tag}>@</{tag}>"
        for tag in (
            "title",
            "template",
            "noframes",
            "iframe",
            "datalist",
            "dialog",
            "details",
            "video",
            "noscript",
            "object",
            "textarea",
            "script",
        )
    },
    "the hidden attribute": "<section hidden><p>@</p></section>",
    "an image's description": '<img width=1 src="cid:a" alt="@">',
    "a comment for Outlook": "<!--[if mso]><p>@</p><![endif]-->",
    "a description in SVG": "<svg><desc>@</desc></svg>",
    "old colour attributes": '<table bgcolor=navy><tr><td><font color="000081">@</font></table>',
    "an inherited ground": "<div style='background:#222'><p><span style='color:#242424'>@</span></div>",
    "sizes that multiply": "<div style='font-size:50%'><div style='font-size:.5em'>@</div></div>",
    "many times small": "<small>" * 9 + "@" + "</small>" * 9,
    "a size inside what is gone": "<div style='display:none'><p style='display:block;font-size:9pt'>@</div>",
    "an ID": _ruled("#b{opacity:0}"),
    "a list of selectors": _ruled("h1, div.a {visibility:hidden}"),
    "a descendant": _ruled("section > p:first-child b{font-size:0}", "<section><p><b>@</b></section>"),
    "an attribute selector": _ruled('[data-a="{"]{display:none}', "<div data-a={>@</div>"),
    "a more specific rule": _ruled("#b{display:none} .a{display:block}"),
    "an important rule": _ruled(".a{display:none !important}", "<div class=a style=display:block>@</div>"),
    "a media query": _ruled("@media screen and (min-width:1px){.a{display:none}}"),
    "a nested rule": _ruled("body{.a{display:none}}"),
    "a sheet in a comment": _ruled("<!-- @import 'a'; .a{display:none} -->"),
    "a sheet that comes last": "<div class=a>@</div><style>.a{color:white</style>",
    "an inherited variable": _ruled(":root{--s:0px} .a{font-size:var(--s)}"),
    "a rule undone in a template": _ruled(".a{display:none}")
    + "<template><style>.a{display:block}</style></template>",
    "thousands of tags first": "<i></i>" * 4000 + _styled("display:none"),
    "thousands of tags inside": "<div hidden>" + "<i></i>" * 4000 + "@</div>",
    "thousands of tags in a comment": "<!--" + "<i>" * 5000 + "@-->",
}
# Markup in which it can.
SHOWING = {
    **{
        style: _styled(style)
        for style in (
            *(
                "display:none;display:block",
                "display:block!important;display:none",
                "/*display:none*/",
                "height:0",
            ),
            *(
                'content:"display:none"',
                "left:-9999px",
                "color:#fff;background:#06c",
                "color:#999",
            ),
            *("font-size:-1px", "font:700 12px a", "opacity:.6", "margin-top:-20px"),
            "position:absolute;left:50%;transform:translate(-50%,-50%)",
        )
    },
    "a size inside size 0": "<div style='font-size:0'><div style='font-size:1rem'>@</div></div>",
    "lines set apart again": "<div style='line-height:0'><p style='line-height:1.2'>@</div>",
    "an old size inside size 0": "<div style='font-size:0'><font size=2>@</font></div>",
    "visible inside invisible": "<div style='visibility:hidden'><p style='visibility:visible'>@</div>",
    "white on an old ground": "<table><tr bgcolor=black><td><font color=white>@</font></table>",
    "a link in white text": "<div style='color:white'><a href=#>@</a></div>",
    "hidden, and displayed": "<div hidden style='display:block'>@</div>",
    "a summary": "<details><summary>@</summary></details>",
    "a cell of no height": "<table><tr><td style='height:0;overflow:hidden'>@</table>",
    "a rule for print": _ruled("@media print{.a{display:none}}"),
    "a sheet for print": "<style media=print>.a{display:none}</style><div class=a>@</div>",
    "a rule for phones": _ruled("@media (max-width:480px){.a{display:none}}"),
    "a rule for the pointer": _ruled(".a:hover,.a::before{display:none}"),
    "a later rule": _ruled(".a{display:none}.a{display:block}"),
    "a style over a rule": _ruled("#b{display:none}", "<div id=b style=display:block>@</div>"),
    "thousands of tags in what is hidden before": "<div hidden>" + "<i></i>" * 4000 + "</div>@",
}


def _filled(markup, text):
    before, _, after = markup.rpartition("@")
    return before + text + after


def _hiding(markup):
    return lambda text, filler: page(
        _filled(markup, filler.replace('"', " ").replace("--", " ")) + f"<p>{text}"
    )


def _showing(markup):
    return lambda text, _: page(_filled(markup, text))


def _inside_words(junk):
    return lambda text, _: page(re.sub(r"\b([a-z]{2})(?=[a-z])", rf"\1{junk}", text))


def _letters(plain, disguised):
    return lambda text, _: part(text.translate(str.maketrans(plain, disguised)))


def _backwards(line, wrap=part):
    return lambda text, _: wrap("\n".join(line.format(own[::-1]) for own in text.splitlines()))


def _invitation(text):
    line = "DESCRIPTION;LANGUAGE=en:" + re.sub(r"[\\,;]", r"\\\g<0>", text).replace("\n", "\\n")
    folded = "\n\t".join(line[at : at + 41] for at in range(0, len(line), 41))
    return f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{folded}\nEND:VEVENT\nEND:VCALENDAR\n"


def _uuencoded(data):
    lines = b"".join(binascii.b2a_uu(data[at : at + 45], backtick=True) for at in range(0, len(data), 45))
    return part(f"begin 644 a\n{lines.decode()}`\nend", "text/plain", "Content-Transfer-Encoding: x-uuencode")


def _spaced_base64(text):
    spaced = " *".join(textwrap.wrap(encodebytes(text.encode()).decode(), 5))
    return part(spaced, "text/plain", "Content-Transfer-Encoding: base64")


_ATTACHED = "Content-Disposition: attachment"
OTHERS = {
    "letters of no size inside words": _inside_words("<span style='font:0 a'>xq</span>"),
    "undisplayed letters inside words": _inside_words("<b hidden>xq</b>"),
    "inline blocks inside words": _inside_words("<div style=display:inline></div>"),
    "white letters for spaces": lambda text, _: page(text.replace(" ", "<font color=white>x</font>")),
    "marks inside words": _inside_words("\u2062\u20dd\x02"),
    "Greek look-alikes": _letters("enoviABEHKMNOPTX", "εηονιΑΒΕΗΚΜΝΟΡΤΧ"),
    "Cyrillic and Armenian look-alikes": _letters("aceijsyuhBHMT", "асеіјѕуսհВНМТ"),
    "some small capitals": _letters("aenrst", "ᴀᴇɴʀꜱᴛ"),
    "letters in boxes": _letters("aeo", "🅰🅔🅾"),
    "backwards in plain text": _backwards("\u202e{}\u202c"),
    "backwards under <bdo>": _backwards("<bdo dir=RTL>{}</bdo><br>", page),
    "backwards by a rule": _backwards(
        "<style>p{{direction:rtl;unicode-bidi:isolate-override}}</style><p>{}", page
    ),
    "lines joined inside words": lambda text, _: part(
        re.sub(r"\b([a-z]{2})(?=[a-z])", "\\1 \n", re.sub(r" +\n", "\n", text)),
        "text/plain; format=flowed; delsp=yes",
    ),
    "UTF-16 under another label": lambda text, _: in_base64(
        text.encode("utf-16"), "text/plain; charset=latin1"
    ),
    "UTF-7": lambda text, _: part(
        "+" + binascii.b2a_base64(text.encode("utf-16-be")).decode().rstrip("=\n") + "-",
        "text/plain; charset=utf-7",
    ),
    "comments in the labels": lambda text, _: in_base64(
        text.encode(), "(a) text/ (b) plain", '(c) "Base64";'
    ),
    "marks all through base64": lambda text, _: _spaced_base64(text),
    "padded soft breaks": lambda text, _: part(
        re.sub(r"\b([a-z]{2})(?=[a-z])", "\\1=  \n", text.replace("=", "=3D")),
        "text/plain",
        "Content-Transfer-Encoding: quoted-printable",
    ),
    "uuencoded": lambda text, _: _uuencoded(text.encode()),
    "200 levels down": lambda text, _: _deep(in_base64(text.encode(), "text/html"), 200),
    "in 200 messages": lambda text, _: part("", "message/rfc822") * 200 + in_base64(text.encode()),
    "after 2,000 empty parts": lambda text, _: several("mixed", *["\n"] * 2000, in_base64(text.encode())),
    "after a huge empty page": lambda text, _: several("mixed", page(" " * (1 << 20)), page(text)),
    "Markdown": lambda text, _: part(text, "text/markdown"),
    "an invitation as a file": lambda text, _: in_base64(
        _invitation(text).encode(), "application/x-a; name=a.ICS"
    ),
    "a page that says it is a PDF": lambda text, _: in_base64(f"<html>{text}".encode(), "application/pdf"),
    "a picture of text in SVG": lambda text, _: in_base64(
        f"<svg><text>{text}</text></svg>".encode(), "image/svg+xml"
    ),
    "a message with no label": lambda text, _: in_base64(
        message(in_base64(text.encode())), "application/octet-stream"
    ),
    "filler as the first alternative": lambda text, filler: several("alternative", page(filler), page(text)),
    "filler as the last alternative": lambda text, filler: several("alternative", page(text), part(filler)),
    "filler beside a related page": lambda text, filler: several(
        "alternative", part(filler), several("related", page(text))
    ),
    "filler as an attachment": lambda text, filler: several(
        "mixed", part(text), part(filler, "text/plain", _ATTACHED)
    ),
    "filler as a related part": lambda text, filler: several("related", page(text), part(filler)),
}
DISGUISES = {
    **{f"filler hidden by {name}": _hiding(markup) for name, markup in HIDING.items()},
    **{f"text shown despite {name}": _showing(markup) for name, markup in SHOWING.items()},
    **OTHERS,
}
