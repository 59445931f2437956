import pytest

from filterd.mail import html
from filterd.mail.html import cascade, kept
from tests.support import disguises

LARGE = "<p>" + " " * 40_000 + "</p>" + "<br>" * 100


@pytest.mark.parametrize("padding", ["", LARGE], ids=["small", "large"])
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("vi<b>ag</b><!-- x -->r<font color=red>a</font>", "viagra"),
        ("<table><tr><TD>one<td>two</table>three<BR/>four<p>five", "one two three four five"),
        ("<style>p {color: red}</style><script>if (a<b) x()</script>a&amp;b", "a&b"),
        ("<a title=\"a > b\" href=/x?a=b checked\nid = 'c'>link</a>", "link"),
        ('vi<span style="display:none">xx</span>agra<p hidden>no</p>', "viagra"),
    ],
)
def test_the_text_is_what_a_reader_sees(source, words, padding):
    assert html.render(source + padding).visible.split() == words.split()


def test_hidden_text_is_kept_apart_and_read_once():
    page = html.render('<div hidden style="display:none">a <p hidden>b</p></div>c')
    assert (page.visible.split(), sorted(page.hidden.split())) == (["c"], ["a", "b"])


def test_what_only_some_programs_show_is_kept_with_the_hidden_text():
    page = html.render(
        '<style>p::before{content:"one"}</style><p><img alt=two><input value=three><!--[if mso]>four<![endif]-->'
    )
    assert (page.visible.split(), set(page.hidden.split())) == ([], {"one", "two", "three", "four"})


def test_a_page_of_many_stretches_reads_as_one():
    row = '<tr><td style="color:#fff">a<b style="color:#000">{}</b><td><!-- <p> -->c<i title="<p>">d</i>'
    page = html.render("<table>" + "".join(map(row.format, range(3000))) + "</table>end")
    assert "".join(page.visible.split()) == "".join(f"{number}cd" for number in range(3000)) + "end"
    assert "".join(page.hidden.split()) == "a" * 3000


def test_every_kind_of_space_parts_words_once():
    for space in filter(str.isspace, map(chr, range(0x3001))):
        assert html.render(f"{space}a{space}b {space}\r\n{space}c{space}").visible == "a b c", repr(space)
    assert html.render("a \u2003 b\xa0 " * 20_000).visible == " ".join("ab" * 20_000)


def test_line_ends_make_no_difference():
    source = "<pre>\n€ a\nb</pre><p hidden>c\n\nd</p><a href='//e.example/\nf'>g\nh</a>"
    assert html.render(source.replace("\n", "\r\n")) == html.render(source.replace("\n", "\r"))
    assert html.render(source.replace("\n", "\r\n")) == html.render(source)


@pytest.mark.parametrize("room", [0, 2000])
def test_a_page_reads_the_same_whatever_is_kept_from_others(room, monkeypatch):
    sources = [markup.replace("@", "words") for markup in (disguises.HIDING | disguises.SHOWING).values()]
    pages = [*map(html.render, sources)]
    monkeypatch.setattr(kept, "KEPT_EACH", room)
    cascade.styles.clear()
    cascade.outcomes.clear()
    assert [*map(html.render, reversed(sources))] == pages[::-1]
